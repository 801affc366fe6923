"""Reads the setting SMTP_URL."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

FORM = "must look like smtp://user:password@host:587 or smtps://…, with the password percent-encoded"
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    username: str | None
    password: str | None = field(repr=False)
    tls: str  # implicit, starttls or off
    ca_file: str | None

    @classmethod
    def parse(cls, url: str) -> "MailServer":
        """Mail leaves this machine unencrypted only if the URL says so. No error repeats any part of the URL."""
        try:
            parts = urlsplit(url.strip())
            port = parts.port
        except ValueError:
            raise ValueError(FORM) from None
        if (
            parts.scheme not in ("smtp", "smtps")
            or not parts.hostname
            or parts.path.strip("/")
            or parts.fragment
        ):
            raise ValueError(FORM)
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        if parts.scheme == "smtps" or port == 465:
            usual = "implicit"
        else:
            usual = "off" if parts.hostname in THIS_MACHINE else "starttls"
        tls = options.pop("tls", usual).lower()
        ca_file = options.pop("ca", None)
        ports = {"implicit": 465, "starttls": 587, "off": 25}
        if options or tls not in ports:
            raise ValueError("takes only the options tls (starttls, implicit or off) and ca (a file)")
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(parts.hostname, port or ports[tls], username, password, tls, ca_file)
