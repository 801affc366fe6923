"""The receivers that the owner adds for the whole workspace: webhooks and Apprise targets."""

import base64
import json
import re
import secrets
from difflib import get_close_matches
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from claimboard.board.basics.addresses import Reach
from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import Name, Output, Write, as_list
from claimboard.board.calls.operations import operation
from claimboard.board.core import event_types, events, queueing
from claimboard.board.core.event_types import EVENT_TYPES
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.notifications import Receiver
from claimboard.board.storage.transaction import Tx

MOST_OF_A_KIND = 20
# These Apprise services act on the server's own desktop, devices or logs.
LOCAL_SERVICES = {
    *("blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "swiftdialog", "syslog", "windows")
}

Address = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


def host_within_reach(tx: Tx, field: str, url: str) -> str:
    """Refuses at once what can be seen never to work. A name is vetted each time that it is called."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (KeyError, ValueError):
        port = None
    if not port or not re.fullmatch(r"(?i:https?)://\S+", url) or not url.isprintable() or not parts.hostname:
        raise invalid(field, "must be an http or https address, such as https://example.com/hook")
    try:
        address = ip_address(parts.hostname)
    except ValueError:
        return parts.hostname
    if not Reach(tx.settings.fetch_allow).includes(parts.hostname, address, port):
        hint = "Use a public address, or start the server with this one in CLAIMBOARD_FETCH_ALLOW."
        raise invalid(field, f"{address} is not a public address", hint)
    return parts.hostname


def _known_pattern(pattern: str) -> str:
    if pattern in ("*", *EVENT_TYPES, *(f"{type.partition('.')[0]}.*" for type in EVENT_TYPES)):
        return pattern
    guesses = get_close_matches(pattern, EVENT_TYPES, n=1)
    raise ValueError(f"is not a type of event{f' (did you mean {guesses[0]}?)' if guesses else ''}")


Pattern = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=100),
    AfterValidator(_known_pattern),
]


class CreateWebhook(Write):
    url: Address
    events: Annotated[list[Pattern], BeforeValidator(as_list)] = Field(
        ["*"], max_length=200, description="Types such as task.moved, or families such as task.*"
    )
    label: Name | None = None


class NewWebhook(Output):
    webhook_id: str
    secret: str


@operation(Who.OWNER)
def create_webhook(tx: Tx, args: CreateWebhook) -> NewWebhook:
    """Have events posted to an address, signed as Standard Webhooks describes. The secret is shown this once."""
    host = host_within_reach(tx, "url", args.url)
    webhook = _add(
        tx,
        id=new_id("whk"),
        kind="webhook",
        label=args.label or host,
        url=args.url,
        secret=f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}",
        events=json.dumps(args.events or ["*"]),
    )
    return NewWebhook(webhook_id=webhook.id, secret=webhook.secret)


class CreateAppriseTarget(Write):
    url: Address = Field(description="Such as ntfys://ntfy.sh/topic, or a Slack or Discord webhook's address")
    label: Name | None = None


class NewTarget(Output):
    receiver_id: str
    label: str


@operation(Who.OWNER)
def create_apprise_target(tx: Tx, args: CreateAppriseTarget) -> NewTarget:
    """Announce what enters the Inbox on ntfy, Slack or another service. A test is sent at once. The URL holds
    secrets, so it is never shown again."""
    form = re.fullmatch(r"([a-z0-9]{1,32})://\S+", args.url, re.IGNORECASE | re.ASCII)
    if form is None:
        raise invalid("url", "must be one Apprise URL, such as ntfys://ntfy.sh/topic")
    service = form[1].lower()
    if service in LOCAL_SERVICES:
        raise invalid(
            "url", f"{service}:// would act on the server itself", "Choose a service on the network."
        )
    # Only a web address is known to have a host, and not a token, after its scheme.
    name = host_within_reach(tx, "url", args.url) if service in ("http", "https") else service
    target = _add(tx, id=new_id("apr"), kind="apprise", label=args.label or name, url=args.url)
    queueing.add(tx, target, None, event_types.TEST)
    return NewTarget(receiver_id=target.id, label=target.label)


def _add(tx: Tx, *, id: str, kind: str, **fields: str) -> Receiver:
    if len(queueing.receivers(tx, kind)) >= MOST_OF_A_KIND:
        message = f"A workspace may have {MOST_OF_A_KIND} receivers of the kind {kind}."
        raise Refusal("too_many_receivers", message, "Remove one with remove_receiver.")
    events.log(tx, "receiver.added", receiver_id=id, kind=kind)
    receiver: Receiver = tx.insert(Receiver, id=id, kind=kind, **fields)
    return receiver
