"""Carries out a plan with the official Python client. node/plan.ts describes the input and output."""

import json
import sys
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

MODERN = "2026-07-28"


class Handlers:
    """Agrees to every question, and notes what the server sends unasked."""

    def __init__(self) -> None:
        self.questions: list[str] = []
        self.updated = ""
        self.has_updated = anyio.Event()

    async def agree(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        self.questions.append(params.message)
        return types.ElicitResult(action="accept", content={"confirm": True})

    async def on_message(self, message: object) -> None:
        if isinstance(message, types.ResourceUpdatedNotification):
            self.updated = message.params.uri
            self.has_updated.set()


def as_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def call(client: Client, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"result": as_json(await client.call_tool(name, arguments))}
    except MCPError as error:
        return {"errorCode": error.code}


async def read(client: Client, uri: str) -> dict[str, Any]:
    try:
        return {"contents": as_json(await client.read_resource(uri))["contents"]}
    except MCPError as error:
        return {"errorCode": error.code}


async def list_all(get_page: Callable[..., Awaitable[BaseModel]], member: str, key: str) -> list[str]:
    names: list[str] = []
    cursor = None
    while True:
        page = as_json(await get_page(cursor=cursor))
        names += [entry[key] for entry in page[member]]
        cursor = page.get("nextCursor")
        if cursor is None:
            return names


async def follow(client: Client, handlers: Handlers, uri: str, file: str) -> str:
    if client.protocol_version == MODERN:
        async with client.listen(resource_subscriptions=[uri]) as stream:
            Path(file).write_text("more\n")
            return str(getattr(await anext(stream), "uri", None))
    # The client warns of these methods, which are all that the earlier revisions have.
    with warnings.catch_warnings(action="ignore"):
        await client.subscribe_resource(uri)
        Path(file).write_text("more\n")
        await handlers.has_updated.wait()
        await client.unsubscribe_resource(uri)
    return handlers.updated


async def use_offers(client: Client, handlers: Handlers, offers: dict[str, Any]) -> dict[str, Any]:
    prompt = as_json(await client.get_prompt(**offers["prompt"]))
    reference = types.ResourceTemplateReference(**offers["completion"]["ref"])
    return {
        "prompts": await list_all(client.list_prompts, "prompts", "name"),
        "resources": await list_all(client.list_resources, "resources", "uri"),
        "templates": await list_all(client.list_resource_templates, "resourceTemplates", "uriTemplate"),
        "promptText": prompt["messages"][0]["content"]["text"],
        "reads": [await read(client, uri) for uri in offers["reads"]],
        "completions": (await client.complete(reference, offers["completion"]["argument"])).completion.values,
        "updated": await follow(client, handlers, **offers["followed"]),
    }


@asynccontextmanager
async def over_http(transport: str, url: str, token: str) -> AsyncIterator[Any]:
    headers = {"Authorization": f"Bearer {token}"}
    if transport == "sse":
        async with sse_client(url, headers) as streams:
            yield streams
    else:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None) as http,
            streamable_http_client(url, http_client=http) as streams,
        ):
            yield streams


async def main() -> None:
    plan = json.loads(sys.argv[1])
    mode = {"handshake": "legacy", "modern": plan["revision"], "auto": "auto"}[plan["opening"]]
    handlers, server = Handlers(), plan["server"]
    async with Client(
        StdioServerParameters(**server) if "command" in server else over_http(**server),
        mode=mode,
        elicitation_callback=handlers.agree,
        message_handler=handlers.on_message,
    ) as client:
        transcript = {
            "revision": client.protocol_version,
            "tools": await list_all(client.list_tools, "tools", "name"),
            "outcomes": [await call(client, each["name"], each["arguments"]) for each in plan["calls"]],
            "questions": handlers.questions,
            "offers": await use_offers(client, handlers, plan["offers"]),
        }
    json.dump(transcript, sys.stdout)


if __name__ == "__main__":
    anyio.run(main)
