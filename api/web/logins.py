"""The page on which a person confirms the code that `claimboard login` shows."""

from fastapi import APIRouter, Response

from claimboard.api.addresses import peer_of
from claimboard.api.web.errors import in_plain_words
from claimboard.api.web.forms import Posted
from claimboard.api.web.visit import Visiting
from claimboard.board.authentication import logins
from claimboard.board.basics.refusals import Refusal

router = APIRouter(prefix="/connect/terminal")


@router.get("")
async def ask(visit: Visiting, code: str = "") -> Response:
    try:
        login = await visit.read(logins.find, code) if code else None
    except Refusal as refusal:
        return await visit.show("login.html", code=code, problem=in_plain_words(refusal))
    workspace = (await visit.call("whoami")).workspace
    return await visit.show("login.html", login=login, workspace=workspace, here=peer_of(visit.request))


@router.post("")
async def decide(visit: Visiting, code: str = "", decision: Posted = "") -> Response:
    await visit.call("decide_login", code=code, confirm=decision == "confirm")
    return await ask(visit, code)
