"""The REST door: POST /api/v1/<operation>, and GET too for those that only read."""

import json
from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict
from starlette.requests import ClientDisconnect

from claimboard.api.calls import as_refusal, authenticate, refused
from claimboard.api.schemas import self_contained
from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.calls.operations import Operation
from claimboard.board.catalog import OPERATIONS
from claimboard.board.service import Board

PREFIX = "/api/v1"


class RefusalBody(BaseModel):
    """A call that was not carried out. Some codes add fields."""

    model_config = ConfigDict(extra="allow")

    error: str
    message: str
    hint: str


def add_routes(app: FastAPI, board: Board) -> None:
    for operation in OPERATIONS.values():
        schema = self_contained(operation.takes)
        body = {
            "requestBody": {
                "required": "required" in schema,
                "content": {"application/json": {"schema": schema}},
            }
        }
        parameters = [
            {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": field}
            for name, field in schema["properties"].items()
        ]
        methods: dict[str, Any] = {"POST": body}
        if not operation.writes:
            methods["GET"] = {"parameters": parameters}
        for method, arguments in methods.items():
            app.add_api_route(
                f"{PREFIX}/{operation.name}",
                _endpoint(board, operation),
                methods=[method],
                operation_id=operation.name if method == "POST" else f"{operation.name}_by_get",
                summary=operation.name,
                description=operation.description,
                tags=[f"For {operation.who}"],
                response_model=operation.gives,
                responses={"default": {"model": RefusalBody, "description": "A refusal"}},
                openapi_extra={**arguments, "security": [{"bearer": []}]},
            )


def unrouted(request: Request) -> Refusal:
    """Explains an address under /api that has no route for this method."""
    name = request.url.path.removeprefix(f"{PREFIX}/")
    if name in OPERATIONS:
        return Refusal("method_not_allowed", f"{name} does not take {request.method}.", "Send it as a POST.")
    guess = get_close_matches(name[:100], OPERATIONS, n=1)
    hint = f"Did you mean {PREFIX}/{guess[0]}?" if guess else "/openapi.json lists the operations."
    return Refusal("not_found", "There is no such operation.", hint)


def _endpoint(board: Board, operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            caller = await authenticate(board, request)
            result = await board.call(caller, operation.name, await arguments_of(request))
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return refused(as_refusal(error, operation.name))
        return answered(result)

    return endpoint


def answered(result: BaseModel) -> Response:
    return Response(
        result.model_dump_json(), headers={"Cache-Control": "no-store"}, media_type="application/json"
    )


async def arguments_of(request: Request) -> Any:
    query = request.query_params
    if request.method == "GET":
        if repeated := [name for name in query if len(query.getlist(name)) > 1]:
            raise invalid(repeated[0], "is given more than once")
        return dict(query)
    if query:
        raise invalid(next(iter(query)), "is in the address", "A POST takes its arguments as a JSON body.")
    try:
        return json.loads(await request.body() or b"{}")
    except (ValueError, RecursionError) as error:
        raise invalid("body", f"is not JSON ({error})", "Send one JSON object, in UTF-8.") from None
