"""Carries out a plan with the official Python client. node/plan.ts describes the input and output."""

import json
import sys
from typing import Any

import anyio
from mcp import Client, MCPError, StdioServerParameters


async def call(client: Client, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        return {"errorCode": error.code}
    return {"result": result.model_dump(mode="json", by_alias=True, exclude_none=True)}


async def list_tools(client: Client) -> list[str]:
    names: list[str] = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        names += [tool.name for tool in page.tools]
        cursor = page.next_cursor
        if cursor is None:
            return names


async def main() -> None:
    plan = json.loads(sys.argv[1])
    mode = {"handshake": "legacy", "modern": plan["revision"], "auto": "auto"}[plan["opening"]]
    async with Client(StdioServerParameters(**plan["server"]), mode=mode) as client:
        transcript = {
            "revision": client.protocol_version,
            "tools": await list_tools(client),
            "outcomes": [await call(client, each["name"], each["arguments"]) for each in plan["calls"]],
        }
    json.dump(transcript, sys.stdout)


if __name__ == "__main__":
    anyio.run(main)
