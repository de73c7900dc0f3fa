"""Offer the agents' tools to an MCP client over stdio, as one fixed actor.

Each tool's own argument declaration becomes its input schema, and each call passes the same gates
as the command. The actor may not be a principal. Answers are bounded, and so is each call's time.

Example:
    serve_mcp --as navigator
    serve_mcp --tools everyday --list

Notes:
- `memory add "Ask first"` is `memory_add {"text": "Ask first"}`, and --no-cache is `"no_cache":
  true`. Values stay text, and paths are relative to the Studio. A refusal sets `isError`, and has
  `error.message`, `error.fix` and perhaps `error.calls`. A tool that is not offered is error
  -32602.
- .tropo/mcp.md lists the everyday tools, the annotations and what is withheld. A Studio's own tool
  is offered, as destructive and open-world, unless its header has `mcp: false`.
- It is no sandbox: `verify` runs checks, and the import tools read whatever its user can.
- A call that is cancelled or too long is killed with its programs. Its write lands whole or not.
- Workers stay warm until the kernel or a script in vault/tools/ changes. On Linux, with
  inotify-simple and a local file system, they look only at files that changed, and at all before a
  write, after lost notices and every 30 seconds. So a write through a memory map, a new hard link
  or a mounted file can show that late.

Limits:
- Four calls run at once. A list has 50 items, or 100 on request. An answer over 30,000 bytes comes
  as `partial`: pass its `id` and `next_offset` to `read_more`, which keeps the last eight.

---
uid: "8d2f6b3e"
type: tool
hub: link
---
"""

import argparse
import asyncio
import importlib.util
import os
import sys
from contextlib import closing

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, natural
from common.studio import Studio
from crew.runner import Runner
from errors import BadInput, Call, Fix, Refused
from host import environment
from serve import mcp_menu, mcp_worker


def declare(parser: Parser) -> None:
    parser.add_argument("--list", action="store_true", help="print what is offered, and stop")
    parser.add_argument(
        "--tools",
        choices=[mcp_menu.ALL, mcp_menu.EVERYDAY],
        default=mcp_menu.ALL,
        help="offer all (the default), or only those of an agent's everyday loop",
    )
    purpose = "end a call that takes longer (default 900)"
    parser.add_argument("--timeout", type=natural, default=900, metavar="SECONDS", help=purpose)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)


def run(studio: Studio, args: Arguments) -> Result:
    if args.list:
        tools = mcp_menu.Menu(studio.root, args.tools).listed()
        return {"tools": tools, "total": len(tools)}
    if args.worker:
        mcp_worker.work(studio.root, args.tools)
        return {}
    actor = studio.actors.acting(args.actor)
    if actor.principal:
        fix = Fix("Start it as an agent: ", Call("serve_mcp", "--as", "NAME"), ".")
        raise Refused(f"{actor.name} is a principal, and a model must not act as one.", fix)
    _require_sdk(studio)
    from serve import mcp_server

    studio.close()
    start_worker = [sys.executable, os.path.abspath(__file__), "--worker", f"--tools={args.tools}"]
    with closing(Runner(studio.root, actor, command=start_worker)) as runner:
        asyncio.run(mcp_server.serve(studio.root, actor, runner, args.timeout))
    return {}


def _require_sdk(studio: Studio) -> None:
    if importlib.util.find_spec("mcp"):
        return
    if sys.argv[0].endswith("serve_mcp.py"):
        environment.hand_over(str(studio.root))
    fix = Fix("Run ", Call("setup-mcp", by_person=True), " in the Studio.")
    raise BadInput("The MCP SDK is not installed.", fix)


def describe(result: Result) -> str:
    tools = result.get("tools", ())
    return terminal.table((t["name"], ", ".join(t["input_schema"]["properties"])) for t in tools)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
