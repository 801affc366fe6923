"""One request by a signed-in person, with what a page does most: call, read and show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Request, Response

from api.web.rendering import render
from api.web.session import Person, board_of
from board.refusals import invalid
from board.service import Board
from board.transaction import Caller, Tx

ResultT = TypeVar("ResultT")


@dataclass
class Visit:
    request: Request
    caller: Caller
    board: Board

    async def call(self, operation: str, /, **arguments: Any) -> Any:
        return await self.board.call(self.caller, operation, arguments)

    async def read(self, rule: Callable[..., ResultT], /, *arguments: Any) -> ResultT:
        def apply(tx: Tx) -> ResultT:
            return rule(tx, *arguments)

        return await self.board.read(self.caller, apply)

    async def show(self, template: str, /, **context: Any) -> Response:
        return await render(self.request, template, me=self.caller, settings=self.board.settings, **context)


async def _visit(request: Request, caller: Person) -> Visit:
    if "\x00" in unquote(str(request.url)):  # PostgreSQL could not even look for it.
        raise invalid("address", "must not contain a NUL character")
    return Visit(request, caller, board_of(request))


Visiting = Annotated[Visit, Depends(_visit)]
