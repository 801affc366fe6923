"""The two routes that carry an attachment's bytes."""

import io
from typing import Any

from bench.scene import Scene
from bench.seeding import BUSY


async def upload(scene: Scene, content: bytes) -> Any:
    address = f"{scene.board.url}/api/v1/attachments?taskId={BUSY}&name=evidence"
    async with scene.board.http.post(address, data=io.BytesIO(content), headers=_as_agent(scene)) as response:
        response.raise_for_status()
        return await response.json()


async def download(scene: Scene, id: str) -> bytes:
    address = f"{scene.board.url}/api/v1/attachments/{id}"
    async with scene.board.http.get(address, headers=_as_agent(scene)) as response:
        response.raise_for_status()
        return await response.read()


def _as_agent(scene: Scene) -> dict[str, str]:
    return {"Authorization": f"Bearer {scene.agent.token}"}
