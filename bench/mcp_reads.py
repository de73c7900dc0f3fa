"""Time reads through the MCP server: `python -m bench.mcp_reads STUDIO AGENT WORD...`.

It adds a task to the Studio, so give it one made by `python -m bench.run --keep DIR`.
"""

import asyncio
import itertools
import re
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


async def measure(studio: str, agent: str, *words: str) -> bool:
    """Whether every median met the target."""
    arguments = [f"{studio}/.tropo/tools/serve_mcp.py", "--as", agent]
    server = StdioServerParameters(command=sys.executable, args=arguments)
    async with Client(server) as client, Client(server) as other:
        await client.list_tools()
        print(f"first read: {await timed(client, 'query', {'type': 'task'}):.1f} ms")
        task = (await call(client, "query", {"type": "task"}))["entries"][0]["uid"]
        # What changes is a task's priority, which every read of work must take into account.
        project = (await call(client, "board", {}))["projects"][0]["uid"]
        fields = [f"member_of={project}", "priority=medium"]
        made = await call(client, "create", {"type": "task", "title": "Scratch", "set": fields})
        file = Path(f"{studio}/vault/files/{made['uid']}.md")
        priorities = itertools.cycle(["low", "critical"])

        async def hand_edit() -> None:
            file.write_text(
                re.sub(r"(?m)^(priority: ).*", rf"\1{next(priorities)}", file.read_text())
            )

        async def edit(by: Client) -> None:
            await call(by, "edit", {"uid": made["uid"], "set": [f"priority={next(priorities)}"]})

        changes: dict[str, Callable[[], Awaitable[Any]]] = {
            "unchanged": lambda: asyncio.sleep(0),
            "after a hand edit": hand_edit,
            "after its own write": lambda: edit(client),
            "after another's write": lambda: edit(other),
        }
        reads: list[tuple[str, dict[str, Any]]] = [
            ("show", {"uid": task}),
            ("query", {"type": "task"}),
            *(("query", {"words": word}) for word in words),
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
                medians.append(median := statistics.median(times))
                print(
                    f"{tool} {given}, {state}: median {median:.1f} ms,"
                    f" 95% within {statistics.quantiles(times, n=20)[-1]:.1f},"
                    f" slowest {max(times):.1f}{'  MISSED' if median > TARGET_MS else ''}"
                )
    return max(medians) <= TARGET_MS


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(measure(*sys.argv[1:])) else 1)
