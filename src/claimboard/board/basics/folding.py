"""Turns text into what the full-text index holds, and a query into what is looked for there.

Both databases are given these words, and so find the same things. A change here needs a migration that folds every
entry again.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

MAX_WORD = 60
MOST_WANTED = 30
# These bound the time for which one entry holds the write lock. Prose of the greatest length stays well within both.
MOST_WORDS = 10_000
MAX_EXPANDED = 350_000  # Taken apart, a Korean syllable is three characters, and one ligature eighteen.

# Marks that writers put in or leave out at will: accents, Hebrew and Syriac points, Arabic vowels and tatweel,
# the nukta, and variation selectors. All other marks, such as Indic vowel signs, spell their word.
OPTIONAL_MARK = re.compile(
    "[\u0300-\u074a\u0898-\u08ff\u093c\u0a3c\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe2f\U000e0100-\U000e01ef]"
)
TATWEEL = "\u0640"
# Strokes and ligatures that Unicode does not take apart, Hebrew's final letters, and Arabic's variant spellings.
PLAIN_LETTERS = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ħ": "h",
    "\u0131": "i",
    "æ": "ae",
    "œ": "oe",
    **dict(zip("\u05da\u05dd\u05df\u05e3\u05e5", "\u05db\u05de\u05e0\u05e4\u05e6", strict=True)),
    **dict(zip("\u0671\u0649\u06cc\u06a9\u0629", "\u0627\u064a\u064a\u0643\u0647", strict=True)),
}
EMOJI = re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]")
# Scripts in which a word need not follow a space: Chinese characters and Hangul; Thai, Lao, Burmese, Khmer and kana.
LARGE_SCRIPTS = "\u3005-\u3007\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff"
SMALL_SCRIPTS = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u31ff"
RUN = re.compile(f"([{LARGE_SCRIPTS}{SMALL_SCRIPTS}]+)")
# One letter of a small script is in nearly every text, so the index holds pairs of them.
PIECE = re.compile(f"(?=([{SMALL_SCRIPTS}]{{2}}|.))")


class Entry(NamedTuple):
    words: str  # Each once, with the pieces of the runs. These are indexed.
    runs: str  # The text that is written without spaces, which shows the order of its pieces.


class Query(NamedTuple):
    starts: list[str]  # Each must begin one of an entry's words.
    phrases: list[str]  # Each must be somewhere in its runs.


@lru_cache(maxsize=1)  # A long entry is compared before it is written.
def entry(text: str) -> Entry:
    words, runs = _split(text)
    return Entry(" ".join(_distinct(words, runs)[:MOST_WORDS]), " ".join(runs))


def query(text: str) -> Query:
    words, runs = _split(text)
    phrases = [run[:MAX_WORD] for run in runs[:MOST_WANTED]]
    return Query(_distinct(words, phrases)[:MOST_WANTED], phrases)


def _distinct(words: list[str], runs: list[str]) -> list[str]:
    return list(dict.fromkeys([*words, *(piece for run in runs for piece in PIECE.findall(run))]))


def _split(text: str) -> tuple[list[str], list[str]]:
    """The words, and the runs of text without spaces. They hold only letters, marks, numbers and emoji."""
    apart = unicodedata.normalize("NFKD", text)[:MAX_EXPANDED].casefold()
    plain = unicodedata.normalize("NFC", apart.translate({ord(each): _plain(each) for each in set(apart)}))
    parts = RUN.split(plain)
    return [word[:MAX_WORD] for word in " ".join(parts[::2]).split()], parts[1::2]


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or character == TATWEEL or (category[0] == "M" and OPTIONAL_MARK.match(character)):
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if EMOJI.match(character):
        return f" {character} "
    return PLAIN_LETTERS.get(character, character) if category[0] in "LMN" else " "
