"""A scripted agent that takes each ready task through the loop, with the official MCP client.

CLAIMBOARD_TOKEN=... python examples/agent.py
"""

import asyncio
import json
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

URL = os.environ.get("CLAIMBOARD_URL", "http://127.0.0.1:8700")


async def main() -> None:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {os.environ['CLAIMBOARD_TOKEN']}"}) as http,
        Client(streamable_http_client(f"{URL}/api/mcp", http_client=http)) as board,
    ):

        async def call(tool: str, **arguments: object) -> dict:
            """A tool's result, or its refusal, which has an `error` and a `hint`."""
            return json.loads((await board.call_tool(tool, arguments)).content[0].text)

        if not (await call("get_my_work"))["ready"]:
            await call("create_tasks", tasks=[{"title": "Count the words", "description": "one two three"}])

        while "error" not in (claim := await call("start_task")):
            task, lease = claim["task"], {"runId": claim["runId"], "leaseToken": claim["leaseToken"]}
            await call("report_progress", **lease, note="Counting")
            outcome = f"The description has {len(task['description'].split())} words."
            receipt = await call("complete_task", **lease, outcome=outcome)
            print(f"{task['key']} is {receipt['status']}: {outcome}")
        print(claim["message"])


asyncio.run(main())
