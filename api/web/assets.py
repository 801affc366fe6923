"""The style sheets, scripts and icons, and the files that make the app installable."""

import hashlib
import mimetypes
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

router = APIRouter(include_in_schema=False)

_FILES = {path.name: path.read_bytes() for path in (Path(__file__).parent / "static").iterdir()}


@cache
def asset(name: str) -> str:
    """An address that changes with the file, so that browsers may keep it for good."""
    return f"/static/{name}?v={hashlib.sha256(_FILES[name]).hexdigest()[:10]}"


@router.get("/static/{name}")
async def static_file(name: str, v: str = "") -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    caching = "public, max-age=31536000, immutable" if v else "no-cache"
    return Response(
        _FILES[name], media_type=mimetypes.guess_type(name)[0], headers={"Cache-Control": caching}
    )


@router.get("/service-worker.js")
async def service_worker() -> Response:
    """Served from the root, because a worker controls only the addresses below its own."""
    return await static_file("service-worker.js")
