"""Hiding secrets in what a runner sends, since the board keeps that for good and shows it to others."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

HIDDEN = b"[hidden]"
SHORTEST = 6  # Anything shorter is more likely an ordinary word or number.
LONGEST = 2**17  # Linux passes no longer variable.

SECRET_WORD = (
    r"(?:(?<![A-Z])(?:KEYS?|PASS|PAT|AUTH|DSN)|_PWD|APIKEY|TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)"
    r"|CREDENTIALS?|COOKIE|WEBHOOK|AUTHORIZATION)"
)
ABOUT_A_SECRET = "FILE|PATH|DIR|NAME|USER|TYPE|METHOD|MODE|PROVIDER|ALGORITHM|HOST"
SECRET_NAME = re.compile(rf"(?<!GIT_CONFIG_){SECRET_WORD}(?![A-Z])(?!.*_(?:{ABOUT_A_SECRET})$)")
# Code is full of such names in small letters, so they count only in a line of `set -x`, or as an option.
SMALL_NAME = r"(?:(?m:^)\++ (?:export |local )?\w{0,64}|--(?:[a-z]++-)?)(?:password|token|secret|api[_-]key)"
ASSIGNED = rf"""=(?!=|[\w.]++[(\[]['"])(?:'([^'\n]++)'|"([^"$\n]++)"|([^\s'"$]{{{SHORTEST},}}))"""
# The password in a variable that holds an address or a connection string, where it may well be unescaped.
PASSWORDS = (re.compile(r"://[^\s/:@]*:(\S+)@"), re.compile(r"(?i)(?:password|pwd)=([^\s;&]+)"))
BOARD_TOKEN = r"(?:cb[a-z]?|lease)_[0-9a-f]{40}"
# Where a shape has a group, only that is hidden. None may backtrack far, for the text is anybody's.
SHAPES = (
    BOARD_TOKEN,
    r"sk-(?<![A-Za-z0-9]sk-)(?=[\w-]{0,99}[A-Z0-9])[\w-]{20,}",  # Anthropic, OpenAI and their like
    r"(?:gh[pousr]|npm|hf|gsk)_[A-Za-z0-9]{30,}",  # GitHub, npm, Hugging Face, Groq
    r"(?:github_pat_|glpat-|pypi-AgE|whsec_)[\w+/=-]{20,}",  # GitHub, GitLab, PyPI, webhooks
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"x(?:ox[abeprs]|app)-\d[\w-]{10,}",  # Slack
    r"hooks\.slack\.com/services/([\w/]{20,})",
    r"A[KS]IA[A-Z0-9]{16}",  # AWS
    r"(?:AIza|ya29\.)[\w-]{30,}",  # Google
    r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # A JSON web token
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!----))++)-----END",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s([A-Za-z0-9+/=\r\n]{40,})",  # The beginning of one
    r"""://[^\s/:@\[]*+:(?!\d{2,5}[?,"']|\$\{)([^\s/]+)@""",  # The password in an address, and not its port
    r"(?i:authorization: (?:bearer|basic|token) |api-key: )([\w+/=.~-]{8,})",
    SECRET_WORD + ASSIGNED,  # As `set -x` shows a variable
    SMALL_NAME + ASSIGNED,
)
KEY_LINE = re.compile(rb"(?<!\n)([A-Za-z0-9+/=]{20,})")


class Mask:
    def __init__(self, variables: Iterable[tuple[str, str]]) -> None:
        """Hides the secrets among these names and values, and whatever has the shape of a token."""
        secrets = {secret for name, value in variables for secret in _secrets_in(name, value)}
        spellings = {each for secret in secrets if len(secret) >= SHORTEST for each in _spellings(secret)}
        self._values = [os.fsencode(each) for each in spellings]

    def hide(self, text: bytes, start: int = 0, end: int | None = None) -> str:
        """Gives `text[start:end]`. A secret that either end cuts through is hidden as well."""
        return self.hide_in_bytes(text, start, end).decode(errors="replace")

    def finds_a_value(self, content: bytes) -> bool:
        """Whether one of the variables' own secrets is in there."""
        return any(value in content for value in self._values)

    def hide_in_bytes(self, text: bytes, start: int = 0, end: int | None = None) -> bytes:
        end = len(text) if end is None else end
        parts: list[bytes] = []
        at = start
        for first, last in sorted(self._spans(text)):
            if last > at and first < end:
                if first >= at or not parts:
                    parts += [text[at:first], HIDDEN]
                at = last
        return b"".join([*parts, text[at:end]])

    def hide_within_lines(self, patch: bytes) -> bytes:
        """Keeps every line and its sign. Of a secret that spans lines, only what looks like a key is hidden."""
        spans = []
        for first, last in self._spans(patch):
            if b"\n" in patch[first:last]:
                spans += [found.span(1) for found in KEY_LINE.finditer(patch, first, last)]
            else:
                spans.append((first + (patch[first - 1] == ord("\n")), last))
        parts, at = [], 0
        for first, last in sorted(spans):
            if first >= at:
                parts += [patch[at:first], HIDDEN]
            at = max(at, last)
        return b"".join([*parts, patch[at:]])

    def _spans(self, text: bytes) -> Iterator[tuple[int, int]]:
        """Each is looked for by itself, so that one that overlaps another is still found whole."""
        for pattern in (*map(re.escape, self._values), *map(str.encode, SHAPES)):
            for found in re.finditer(pattern, text):
                yield found.span(found.lastindex or 0)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    names_a_file = value.startswith("/") and os.access(value, os.F_OK)
    if SECRET_NAME.search(name.upper()) and not names_a_file:
        yield from (value, *map(str.strip, value.splitlines()))
    for pattern in PASSWORDS:
        for password in pattern.findall(value):
            yield from (password, unquote(password))


def _spellings(secret: str) -> set[str]:
    """As it is, as shells quote it, and as it is put into JSON, an address or a header."""
    return {
        secret,
        secret.replace("'", "'\\''"),
        json.dumps(secret)[1:-1],
        quote(os.fsencode(secret), safe=""),
        base64.b64encode(os.fsencode(secret)).decode().rstrip("="),
    }
