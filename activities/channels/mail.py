"""E-mail, through the server that SMTP_URL names. Whoever runs Claimboard chose it, so it needs no guard."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from urllib.parse import urlsplit

import aiosmtplib

from claimboard.activities.channels import SEND_SECONDS, Undelivered
from claimboard.board.basics.settings import Settings
from claimboard.board.basics.smtp_url import MailServer
from claimboard.board.notifications import wording
from claimboard.board.notifications.attempts import Batch
from claimboard.board.storage.ids import digest


async def send(settings: Settings, batch: Batch) -> str:
    async with _session(settings) as (server, smtp):
        await smtp.send_message(_compose(settings, server, batch), recipients=[str(batch.email)])
    return "The mail server took it."


async def check(settings: Settings) -> None:
    """Connects and signs in, but sends nothing."""
    async with _session(settings):
        pass


@asynccontextmanager
async def _session(settings: Settings) -> AsyncIterator[tuple[MailServer, aiosmtplib.SMTP]]:
    if not settings.smtp_url:
        raise Undelivered("The worker was started without CLAIMBOARD_SMTP_URL.")
    server = MailServer.parse(settings.smtp_url)
    smtp = aiosmtplib.SMTP(
        hostname=server.host,
        port=server.port,
        username=server.username,
        password=server.password,
        use_tls=server.tls == "implicit",
        start_tls=server.tls == "starttls",
        cert_bundle=server.ca_file,
    )
    try:
        async with asyncio.timeout(SEND_SECONDS):
            await smtp.connect()
            yield server, smtp
            with suppress(aiosmtplib.SMTPException):  # The mail has been taken by now.
                await smtp.quit()
    except (aiosmtplib.SMTPException, OSError) as error:
        raise Undelivered(_explain(error)) from None
    finally:
        smtp.close()


def _compose(settings: Settings, server: MailServer, batch: Batch) -> EmailMessage:
    subject, text = wording.digest(batch.parcels, batch.workspace, settings.base_url)
    sender = settings.mail_from or f"Claimboard <{_usual_sender(settings, server)}>"
    # The same digest, sent again after a crash, has the same id, by which mail programs drop the copy.
    id = digest(f"{batch.receiver.id} {[parcel.id for parcel in batch.parcels]}")[:32]
    message = EmailMessage()
    message["From"] = sender
    message["To"] = batch.email
    message["Subject"] = subject
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{id}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text)
    return message


def _usual_sender(settings: Settings, server: MailServer) -> str:
    """Most providers take mail only from the address that signed in."""
    if server.username and "@" in server.username:
        return server.username
    host = urlsplit(settings.public_url or "").hostname
    return f"claimboard@{host if host and ':' not in host else 'localhost'}"


def _explain(error: Exception) -> str:
    """In our own words: the mail server's may repeat the account's name, which is not for every person to see."""
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        return f"The mail server refused the address ({error.recipients[0].code})."
    if isinstance(error, aiosmtplib.SMTPAuthenticationError):
        return "The mail server refused the name or password in CLAIMBOARD_SMTP_URL."
    if isinstance(error, aiosmtplib.SMTPSenderRefused):
        return (
            f"The mail server refused the sender ({error.code}). Check CLAIMBOARD_MAIL_FROM and the sign-in."
        )
    if isinstance(error, aiosmtplib.SMTPResponseException):
        return f"The mail server answered {error.code}."
    if isinstance(error, ssl.SSLError) or isinstance(error.__cause__, ssl.SSLError):
        return (
            "TLS with the mail server failed. Check its certificate, and tls and ca in CLAIMBOARD_SMTP_URL."
        )
    if isinstance(error, FileNotFoundError):
        return "The file that ca names in CLAIMBOARD_SMTP_URL is missing."
    if isinstance(error, OSError):
        return "The mail server could not be reached, or did not answer in time."
    return "The mail server lacks STARTTLS or sign-in. If that is intended, say so in CLAIMBOARD_SMTP_URL (?tls=off)."
