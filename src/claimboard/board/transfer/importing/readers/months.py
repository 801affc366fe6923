"""Turns a date in another language into English, by the names in Unicode's locale data."""

import re
from collections import defaultdict
from functools import cache

from claimboard.board.transfer.importing.drafts import one_line
from claimboard.board.transfer.importing.vocabulary import fold

# Jira's languages. Traditional Chinese names its months as simplified Chinese does.
_LOCALES = "en cs da de es es_MX et fi fr hu is it ja ko nb nl pl pt ro ru sk sv tr uk zh"
_ENGLISH = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_FROM_OLDER_JAVA = {"mrz": "Mar"}
_YEAR_FIRST = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_WORD = re.compile(r"(?i)\d\d?[月월]|\b[ap]\.\s?m\.|[^\W\d_]+\.?")
_BETWEEN_PARTS = {"de", "a", "as", "um", "uhr", "г"}  # noqa: RUF001


def in_english(date: str) -> str:
    """Words that are not known stay, so that the date is refused and not misread."""
    months, halves = _names()
    half_of_day = []

    def translate(match: re.Match[str]) -> str:
        word = fold(match[0])
        if word in months:
            return months[word]
        if word in _BETWEEN_PARTS:
            return ""
        if word in halves:
            half_of_day.append(halves[word])  # Some languages put it before the time.
            return ""
        return match[0]

    translated = _WORD.sub(translate, _YEAR_FIRST.sub(r"\1-\2-\3 ", one_line(date)))
    return " ".join([*translated.split(), *half_of_day])


@cache
def _names() -> tuple[dict[str, str], dict[str, str]]:
    """Of the months, and of the halves of the day."""
    from babel import Locale  # Here, since few files need it, and every start of the server would pay.

    months: defaultdict[str, set[str]] = defaultdict(set)
    halves: defaultdict[str, set[str]] = defaultdict(set)
    for locale in map(Locale.parse, _LOCALES.split()):
        for width in ("abbreviated", "wide"):
            for context in ("format", "stand-alone"):
                for number, name in locale.months[context][width].items():
                    months[fold(name)].add(_ENGLISH[number - 1])
            for half in ("am", "pm"):
                halves[fold(locale.day_periods["format"][width].get(half, half))].add(half)
    return _FROM_OLDER_JAVA | _unambiguous(months), _unambiguous(halves)


def _unambiguous(meanings: dict[str, set[str]]) -> dict[str, str]:
    return {word: min(each) for word, each in meanings.items() if len(each) == 1}
