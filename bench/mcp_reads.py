"""Time reads through the MCP server: `python -m bench.mcp_reads STUDIO AGENT WORD`."""

import asyncio
import statistics
import sys
import time
from typing import Any

from mcp import Client, StdioServerParameters

ROUNDS = 200


async def measure(studio: str, agent: str, word: str) -> None:
    arguments = [f"{studio}/.tropo/tools/serve_mcp.py", "--as", agent]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        tasks = (await client.call_tool("query", {"type": "task"})).structured_content
        reads: list[tuple[str, dict[str, Any]]] = [
            ("show", {"uid": tasks["entries"][0]["uid"]}),
            ("query", {"words": word}),
            ("query", {"type": "task"}),
            ("query_events", {}),
        ]
        for tool, given in reads:
            times = []
            for _ in range(ROUNDS):
                start = time.perf_counter()
                assert not (await client.call_tool(tool, given)).is_error
                times.append((time.perf_counter() - start) * 1000)
            print(
                f"{tool} {given}: median {statistics.median(times):.1f} ms, least {min(times):.1f}"
            )


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:]))
