"""The routes that carry whole files: POST /api/v1/import and GET /api/v1/export."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from claimboard.api.calls import as_refusal, authenticate, refused
from claimboard.api.child_process import in_child_process
from claimboard.api.rest import PREFIX, RefusalBody
from claimboard.api.schemas import self_contained
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Input, parse
from claimboard.board.policy import rights
from claimboard.board.service import Board
from claimboard.board.storage.transaction import Caller
from claimboard.board.transfer.exporting.writing import Format, write_export
from claimboard.board.transfer.importing import staging
from claimboard.board.transfer.importing.files import FileOptions, is_packed, plan_import
from claimboard.board.transfer.importing.plans import Report
from claimboard.board.transfer.importing.staging import Progress

JSONL = "application/x-ndjson"
MEDIA_TYPES = {"jsonl": JSONL, "csv": "text/csv"}
# A file below this size is read in less time than a process takes to start.
SMALL_FILE = 50_000
NO_STORE = {"Cache-Control": "no-store"}
FILE_BODY = {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}}

Endpoint = Callable[[Request], Awaitable[Response]]


class ExportOptions(Input):
    format: Format = "jsonl"


def router(board: Board) -> APIRouter:
    # Each large transfer takes a core and much memory, so the others wait their turn.
    turns = asyncio.Semaphore(2)

    async def import_file(request: Request, caller: Caller) -> Response:
        """Import the file that is the request's body, up to 100 MiB, all or nothing. A workspace's export may be
        compressed with gzip. The answer is JSONL: lines of `done` and `total` batches, and then the report that
        import_tasks gives."""
        query = {**request.query_params, "columns": request.query_params.getlist("columns")}
        options, data = parse(FileOptions, query), await request.body()
        async with turns:
            if len(data) < SMALL_FILE and not is_packed(data):
                plan = await asyncio.to_thread(plan_import, board, caller, data, options)
            else:
                plan = await in_child_process(board, plan_import, caller, data, options)
        steps = staging.carry_out(board, caller, plan)
        # Up to its first step the import can still be refused, with a fitting status.
        return StreamingResponse(_lines(await anext(steps), steps), headers=NO_STORE, media_type=JSONL)

    async def export(request: Request, caller: Caller) -> Response:
        """The whole workspace, without secrets, as JSONL; or its tasks as CSV."""
        format = parse(ExportOptions, dict(request.query_params)).format
        # Through a file, so that a slow download holds no snapshot open. Its name is gone once it is open.
        with NamedTemporaryFile() as temporary:
            async with turns:
                await in_child_process(board, write_export, caller, format, path := Path(temporary.name))
            file, size = path.open("rb"), path.stat().st_size
        headers = {
            "Content-Length": str(size),
            "Content-Disposition": f"attachment; filename=claimboard.{format}",
        }
        return StreamingResponse(_chunks(file), headers=NO_STORE | headers, media_type=MEDIA_TYPES[format])

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watching = asyncio.create_task(_watch_imports(board))
        yield
        watching.cancel()

    routes = APIRouter(lifespan=lifespan)
    _add_route(routes, "POST", "import", _for_people(board, import_file), FileOptions, requestBody=FILE_BODY)
    _add_route(routes, "GET", "export", _for_people(board, export), ExportOptions)
    return routes


def _add_route(
    routes: APIRouter, method: str, name: str, endpoint: Endpoint, options: type[Input], **openapi: Any
) -> None:
    fields = self_contained(options)["properties"]
    parameters = [{"name": field, "in": "query", "schema": schema} for field, schema in fields.items()]
    routes.add_api_route(
        f"{PREFIX}/{name}",
        endpoint,
        methods=[method],
        operation_id=name,
        summary=name,
        description=" ".join((endpoint.__doc__ or "").split()),
        tags=["For people"],
        response_class=Response,
        responses={
            200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}},
            "default": {"model": RefusalBody, "description": "A refusal"},
        },
        openapi_extra={**openapi, "parameters": parameters, "security": [{"bearer": []}]},
    )


def _for_people(board: Board, serve: Callable[[Request, Caller], Awaitable[Response]]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            caller = await authenticate(board, request)
            rights.require_to_transfer(caller)
            return await serve(request, caller)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return refused(as_refusal(error, serve.__name__))

    endpoint.__doc__ = serve.__doc__
    return endpoint


async def _lines(first: Progress | Report, rest: AsyncIterator[Progress | Report]) -> AsyncIterator[bytes]:
    yield to_json(first, by_alias=True) + b"\n"
    try:
        async for step in rest:
            yield to_json(step, by_alias=True) + b"\n"
    except Exception as error:
        code = as_refusal(error, "import").code
        delayed = Refusal(
            code, "The import was accepted, but is held up.", "The server finishes it by itself."
        )
        yield to_json(delayed.as_json()) + b"\n"


async def _chunks(file: IO[Any]) -> AsyncIterator[bytes]:
    with file:
        while chunk := await asyncio.to_thread(file.read, 2**18):
            yield chunk


async def _watch_imports(board: Board) -> None:
    while True:
        try:
            await staging.settle_unattended(board)
        except Exception as error:
            as_refusal(error, "import")  # Logs it. The next round tries again.
        await asyncio.sleep(staging.UNATTENDED_SECONDS)
