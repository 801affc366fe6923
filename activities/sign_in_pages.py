"""Tells whether a redirect led to a sign-in page, which answers 200 whatever was asked for."""

import re

import httpx2

from claimboard.activities.fetching import Fetched

# Whole parts of an address, so that a page such as /blog/login-tips is none.
IN_HOST = re.compile(r"^(accounts|auth|login|signin|sso)\.")
IN_PATH = re.compile(
    r"[/#](?:wp-|service)?(log[-_]?[io]n|sign[-_]?[io]n|sso|saml2?|oauth2?|authorize|sessions?/new)(?=[/.;?#]|$)"
    r"|^/(auth)(?=[/?#]|$)"
)
OF_SIGN_IN_PROTOCOLS = {"client_id", "samlrequest"}
WAY_BACK = re.compile(r"next|continue|(return|redirect|callback)_?(to|url|uri)?")
PASSWORD_FIELD = re.compile(r"""<input\s[^<>]*\btype\s*=\s*["']?password\b""", re.IGNORECASE)


def led_to_sign_in(asked: httpx2.URL, answer: Fetched) -> bool:
    """What the address that was asked for already shows does not count: a check may be of the sign-in page itself."""
    if not answer.redirects:
        return False
    expected = _signs(asked)
    if _signs(answer.url) - expected:
        return True
    is_another_page = answer.url.path.rstrip("/") != asked.path.rstrip("/")
    return is_another_page and not expected and bool(PASSWORD_FIELD.search(answer.text))


def _signs(url: httpx2.URL) -> set[str]:
    parameters = {name.lower() for name in url.params}
    return {
        *IN_HOST.findall(url.host),
        *map("".join, IN_PATH.findall(f"{url.path}#{url.fragment}".lower())),
        *(name for name in parameters if name in OF_SIGN_IN_PROTOCOLS or WAY_BACK.fullmatch(name)),
    }
