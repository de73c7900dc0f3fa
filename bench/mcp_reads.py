"""Time reads through the MCP server: `python -m bench.mcp_reads STUDIO AGENT WORD`.

It adds notes to the Studio, so give it one made by `python -m bench.run --keep DIR`.
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

ROUNDS = 100
TARGET_MS = 30


async def call(client: Client, tool: str, given: dict[str, Any]) -> Any:
    result = await client.call_tool(tool, given)
    assert not result.is_error, result.content
    return result.structured_content


async def timed(client: Client, tool: str, given: dict[str, Any]) -> float:
    start = time.perf_counter()
    await call(client, tool, given)
    return (time.perf_counter() - start) * 1000


async def measure(studio: str, agent: str, word: str) -> None:
    arguments = [f"{studio}/.tropo/tools/serve_mcp.py", "--as", agent]
    server = StdioServerParameters(command=sys.executable, args=arguments)
    async with Client(server) as client, Client(server) as other:
        await client.list_tools()
        print(f"first read: {await timed(client, 'query', {'type': 'task'}):.1f} ms")
        task = (await call(client, "query", {"type": "task"}))["entries"][0]["uid"]
        note = (await call(client, "create", {"type": "note", "title": "Scratch"}))["uid"]

        async def hand_edit() -> None:
            with Path(f"{studio}/vault/files/{note}.md").open("a") as file:
                file.write("By hand.\n")

        edit = {"uid": note, "append": "By a tool."}
        changes: dict[str, Callable[[], Awaitable[Any]]] = {
            "unchanged": lambda: asyncio.sleep(0),
            "after a hand edit": hand_edit,
            "after its own write": lambda: call(client, "edit", edit),
            "after another's write": lambda: call(other, "edit", edit),
        }
        reads: list[tuple[str, dict[str, Any]]] = [
            ("show", {"uid": task}),
            ("query", {"type": "task"}),
            ("query", {"words": word}),
            ("query_events", {}),
            ("check_messages", {}),
            ("next_task", {}),
            ("board", {}),
        ]
        for tool, given in reads:
            for state, change in changes.items():
                times = []
                for _ in range(ROUNDS):
                    await change()
                    times.append(await timed(client, tool, given))
                median = statistics.median(times)
                print(
                    f"{tool} {given}, {state}: median {median:.1f} ms,"
                    f" 95% within {statistics.quantiles(times, n=20)[-1]:.1f},"
                    f" slowest {max(times):.1f}{'  MISSED' if median > TARGET_MS else ''}"
                )


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:]))
