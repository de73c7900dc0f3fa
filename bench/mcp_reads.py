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


async def measure(studio: str, agent: str, word: str) -> bool:
    """Whether every median is within the target."""
    arguments = [f"{studio}/.tropo/tools/serve_mcp.py", "--as", agent]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        await client.list_tools()
        print(f"first read: {await timed(client, 'query', {'type': 'task'}):.1f} ms")
        task = (await call(client, "query", {"type": "task"}))["entries"][0]["uid"]
        note = (await call(client, "create", {"type": "note", "title": "Scratch"}))["uid"]

        async def hand_edit() -> None:
            with Path(f"{studio}/vault/files/{note}.md").open("a") as file:
                file.write("By hand.\n")

        changes: dict[str, Callable[[], Awaitable[Any]]] = {
            "unchanged": lambda: asyncio.sleep(0),
            "after a hand edit": hand_edit,
            "after a write": lambda: call(client, "edit", {"uid": note, "append": "By a tool."}),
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
        medians = []
        for tool, given in reads:
            for state, change in changes.items():
                times = []
                for _ in range(ROUNDS):
                    await change()
                    times.append(await timed(client, tool, given))
                medians.append(statistics.median(times))
                print(
                    f"{tool} {given}, {state}: median {medians[-1]:.1f} ms,"
                    f" 95% within {statistics.quantiles(times, n=20)[-1]:.1f},"
                    f" slowest {max(times):.1f}{'  MISSED' if medians[-1] > TARGET_MS else ''}"
                )
    return max(medians) <= TARGET_MS


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(measure(*sys.argv[1:])) else 1)
