"""The routes that carry attachments, and how a file is served so that no browser takes it for a page."""

from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from claimboard.api.calls import as_refusal, authenticate, board_of, refused
from claimboard.api.rest import RefusalBody, answered
from claimboard.api.schemas import self_contained
from claimboard.board.attachments.operations import Fetched
from claimboard.board.attachments.uploading import Upload
from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import parse
from claimboard.board.core.attachments import ANY_FILE, PICTURES, ROUTE, AttachmentView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.transaction import Caller

INERT = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
BEARER: dict[str, Any] = {"security": [{"bearer": []}]}
_UPLOAD = self_contained(Upload)

router = APIRouter(
    tags=[f"For {Who.ANYONE}"], responses={"default": {"model": RefusalBody, "description": "A refusal"}}
)


async def take_file(request: Request, caller: Caller) -> AttachmentView:
    """The body is the file, and the query says where it goes."""
    query = dict(request.query_params)
    parse(Upload, query)
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise invalid("body", "is a form", "Send the file itself, as with curl --data-binary @FILE.")
    attached: AttachmentView = await board_of(request).call(
        caller, "attach_file", query | {"content": await request.body()}
    )
    return attached


async def serve_file(request: Request, caller: Caller, id: str) -> Response:
    """A picture is shown. Anything else can only be saved."""
    fetched: Fetched = await board_of(request).call(caller, "fetch_attachment", {"attachmentId": id})
    about = fetched.attachment
    disposition = (
        f"{'inline' if about.is_picture else 'attachment'}; filename*=UTF-8''{quote(about.name, '')}"
    )
    return Response(
        fetched.content, headers=INERT | {"Content-Disposition": disposition}, media_type=about.media_type
    )


@router.post(
    ROUTE,
    operation_id="attach_file",
    summary="attach_file",
    response_model=AttachmentView,
    openapi_extra=BEARER
    | {
        "parameters": [
            {"name": name, "in": "query", "required": name in _UPLOAD["required"], "schema": schema}
            for name, schema in _UPLOAD["properties"].items()
        ],
        "requestBody": {"content": {ANY_FILE: {"schema": {"type": "string", "format": "binary"}}}},
    },
)
async def upload(request: Request) -> Response:
    """Attach the file that is the request's body, up to 10 MiB, to a task. A repeat gives the first attachment."""
    try:
        return answered(await take_file(request, await authenticate(board_of(request), request)))
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        return refused(as_refusal(error, "attach_file"))


@router.get(
    ROUTE + "/{id}",
    operation_id="fetch_attachment",
    summary="fetch_attachment",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in (ANY_FILE, *PICTURES)}}},
    openapi_extra=BEARER,
)
async def download(request: Request, id: str) -> Response:
    """An attachment's bytes."""
    try:
        return await serve_file(request, await authenticate(board_of(request), request), id)
    except Exception as error:
        return refused(as_refusal(error, "fetch_attachment"))
