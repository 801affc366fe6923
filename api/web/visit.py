"""One request by a signed-in person, with what a page does most: call, read and show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Request, Response

from claimboard.api.calls import board_of
from claimboard.api.web.rendering import render
from claimboard.api.web.session import Person
from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import Write
from claimboard.board.catalog import CALLS
from claimboard.board.policy import roles
from claimboard.board.service import Board
from claimboard.board.storage.ids import digest
from claimboard.board.storage.transaction import Caller

ResultT = TypeVar("ResultT")


@dataclass
class Visit:
    request: Request
    caller: Caller
    board: Board
    form_key: str  # Tells a form that is sent again from a new one. Empty if no form was posted.

    async def call(self, operation: str, /, **arguments: Any) -> Any:
        if self.form_key and issubclass(CALLS[operation].takes, Write):
            # With the arguments in it, a form that was changed before it was sent again is no repeat.
            arguments["idempotencyKey"] = digest(repr((self.form_key, operation, arguments)))
        return await self.board.call(self.caller, operation, arguments)

    async def read(self, rule: Callable[..., ResultT], /, *arguments: Any) -> ResultT:
        return await self.board.read(self.caller, lambda tx: rule(tx, *arguments))

    def may_call(self, operation: str) -> bool:
        """So that a page offers only what the policy will admit."""
        return roles.is_among(self.caller, CALLS[operation].who)

    async def show(self, template: str, /, **context: Any) -> Response:
        about: dict[str, Any] = {
            "me": self.caller,
            "may_call": self.may_call,
            "settings": self.board.settings,
        }
        return await render(self.request, template, **about, **context)


async def _visit(request: Request, caller: Person) -> Visit:
    if "\x00" in unquote(str(request.url)):  # PostgreSQL could not even look for it.
        raise invalid("address", "must not contain a NUL character")
    form_key = (await request.form()).get("form_key", "")
    return Visit(request, caller, board_of(request), str(form_key))


Visiting = Annotated[Visit, Depends(_visit)]
