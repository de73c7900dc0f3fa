"""The Model Context Protocol over stdio, through its official SDK."""

import gc
import json
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from common.verbs import worded
from crew.runner import Runner
from crew.worker import Request
from errors import Call, Fix
from serve.long_answers import READ_MORE, LongAnswers, as_json
from serve.mcp_worker import LIST_OFFERS
from store.events import Actor


async def serve(root: Path, actor: Actor, runner: Runner, seconds: int) -> None:
    """Until the client hangs up. `seconds` is the time limit of each call."""
    long_answers = LongAnswers()

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        answer = await runner.call_async(LIST_OFFERS, seconds)
        if answer.status:
            fix = Fix("Run ", Call("validate", by_person=True), ".")
            raise MCPError(types.INTERNAL_ERROR, f"The tools cannot be listed. {worded(fix)}")
        return types.ListToolsResult(tools=[types.Tool(**tool) for tool in answer.result["tools"]])

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        given = request.arguments or {}
        if request.name == READ_MORE["name"]:
            result = long_answers.more(given)
        else:
            answer = await runner.call_async(Request(request.name, given), seconds)
            if answer.result.get("is_unknown_tool"):
                raise MCPError(types.INVALID_PARAMS, answer.complaint)
            result = long_answers.bounded(answer.result)
        text = as_json(result)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=json.loads(text),
            is_error="error" in result,
        )

    server = Server(
        "tropo-studio",
        version=(root / ".tropo/VERSION").read_text().strip(),
        instructions=(
            f"The tools of a Tropo Studio. Every call acts as {actor.name}. A refusal gives its"
            " cause and a fix. A fix names commands: `edit UID --set K=V` is the tool edit with uid"
            " and set, and `memory add` is memory_add. Leave `make` commands to the principal."
        ),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    gc.freeze()  # or each full collection would walk the SDK's models, and hold up a call
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
