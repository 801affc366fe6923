"""Settings: one's own account, the members, the tokens and the attention limit."""

from typing import Any

from fastapi import APIRouter, Response

from claimboard.api.addresses import is_loopback, origin_of, peer_of
from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.signin import let_in
from claimboard.api.web.visit import Visiting
from claimboard.board.authentication import passwords
from claimboard.board.core import attention, members
from claimboard.board.pages import steering
from claimboard.board.storage.transaction import Tx

router = APIRouter(prefix="/settings")
ROWS_IN_A_LIST = 50


@router.get("")
async def account(visit: Visiting) -> Response:
    return await visit.show(
        "settings_account.html",
        account=await visit.call("get_account"),
        workspace=(await visit.call("whoami")).workspace,
        shortest=passwords.SHORTEST,
    )


@router.post("/account")
async def save_account(visit: Visiting, name: Posted = "", email: Posted = "") -> Response:
    await visit.call("update_account", name=name, email=email)
    return redirect("/settings", "Saved")


@router.post("/password")
async def change_password(visit: Visiting, current: Posted = "", password: Posted = "") -> Response:
    changed = await visit.call(
        "change_password", current=current, password=password, address=peer_of(visit.request)
    )
    return await let_in(visit.request, changed.session_key, "/settings", "Password changed")


@router.post("/sessions/end")
async def sign_out_elsewhere(visit: Visiting) -> Response:
    renewed = await visit.call("sign_out_elsewhere")
    return await let_in(visit.request, renewed.session_key, "/settings", "Signed out everywhere else")


@router.get("/members")
async def people(visit: Visiting, cursor: str = "") -> Response:
    return await _show_members(visit, cursor)


@router.post("/members/invite")
async def invite(visit: Visiting, name: Posted = "") -> Response:
    return await _show_link(visit, name, await visit.call("invite_person", name=name))


@router.post("/members/password")
async def make_password_link(visit: Visiting, id: Posted, name: Posted = "") -> Response:
    return await _show_link(visit, name, await visit.call("create_password_link", id=id))


@router.post("/members/withdraw")
async def withdraw(visit: Visiting, id: Posted) -> Response:
    await visit.call("withdraw_invitation", linkId=id)
    return redirect("/settings/members", "Invitation withdrawn")


@router.post("/members/remove")
async def remove(visit: Visiting, id: Posted) -> Response:
    removed = await visit.call("remove_person", id=id)
    agents = ", ".join(removed.agents_without_tokens)
    also = f", and {agents} can no longer act" if agents else ""
    return redirect("/settings/members", f"{removed.name} was removed{also}")


async def _show_link(visit: Visiting, name: str, link: Any) -> Response:
    """At the address that the owner is using, which others are likelier to reach than the listening one."""
    url = origin_of(visit.request) + link.url.removeprefix(visit.board.settings.base_url)
    return await _show_members(visit, "", link=link, link_url=url, link_for=name, only_here=is_loopback(url))


async def _show_members(visit: Visiting, cursor: str, **made: Any) -> Response:
    people = await visit.call("list_people", cursor=cursor, limit=ROWS_IN_A_LIST)
    invitations = (
        (await visit.call("list_invitations")).invitations if visit.may_call("list_invitations") else []
    )
    return await visit.show("settings_members.html", people=people, invitations=invitations, **made)


@router.get("/tokens")
async def tokens(visit: Visiting, cursor: str = "") -> Response:
    return await _show_tokens(visit, cursor)


@router.post("/tokens")
async def make_token(
    visit: Visiting, member: Posted = "", name: Posted = "", label: Posted = "", days: Posted = ""
) -> Response:
    if member == "new":
        made = await visit.call("create_agent", name=name)
        return await _show_tokens(visit, "", secret=made.token, secret_for=made.name)
    made = await visit.call("create_token", member=member, label=label.strip() or None, days=days or None)
    return await _show_tokens(
        visit, "", secret=made.token, secret_for=made.member_name, is_mine=made.member_kind == "person"
    )


@router.post("/tokens/revoke")
async def revoke(visit: Visiting, id: Posted) -> Response:
    revoked = await visit.call("revoke_token", tokenId=id)
    return redirect("/settings/tokens", "Disconnected" if revoked.kind == "oauth" else "Revoked")


async def _show_tokens(visit: Visiting, cursor: str, **made: Any) -> Response:
    return await visit.show(
        "settings_tokens.html",
        listed=await visit.call("list_tokens", cursor=cursor, limit=ROWS_IN_A_LIST),
        agents=await visit.read(members.choices, "agent"),
        **made,
    )


@router.get("/limits")
async def limits(visit: Visiting) -> Response:
    def read(tx: Tx) -> dict[str, Any]:
        return {"attention": attention.measure(tx), "workspace": tx.workspace}

    return await visit.show(
        "settings_limits.html",
        defaults=attention,
        controls=(await visit.call("list_controls")).controls,
        scopes=await visit.read(steering.scopes),
        **await visit.read(read),
    )


@router.post("/limits")
async def save_limits(visit: Visiting, items: Posted = "", minutes: Posted = "") -> Response:
    await visit.call("set_attention_limit", items=items.strip() or None, minutes=minutes.strip() or None)
    return redirect("/settings/limits", "Saved")
