"""Offer the agents' tools to an MCP client over stdio, as one fixed actor.

Each tool's own argument declaration becomes its input schema, and each call passes the same gates
as the command. The actor may not be a principal. Answers are bounded, and so is each call's time.

Example:
    serve_mcp --as navigator
    serve_mcp --list

---
uid: "8d2f6b3e"
type: tool
hub: link
---
"""

import argparse
import asyncio
import contextlib
import gc
import importlib
import importlib.util
import io
import json
import os
import signal
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure, natural
from common.resident import Resident
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Refused, explain
from formats import frontmatter
from host import environment
from host.files import stamp
from serve import command_schema
from serve.command_schema import Call, Command
from store import journal
from store.events import Actor

PAGE, MAX_PAGE = 50, 100
MAX_ANSWER = 30_000  # bytes of JSON: well inside the 25,000 tokens that a client may allow
KEPT_ANSWERS = 8
WORKERS = 4

READ_MORE: Result = {
    "name": "read_more",
    "description": "Continue a long answer that came as `partial`. Runs nothing again.",
    "input_schema": {
        "type": "object",
        "properties": {"id": {"type": "string"}, "offset": {"type": "integer"}},
        "required": ["id", "offset"],
    },
}


class Offer(NamedTuple):
    tool: Tool
    command: Command


def declare(parser: Parser) -> None:
    parser.add_argument("--list", action="store_true", help="print what is offered, and stop")
    purpose = "end a call that takes longer (default 900)"
    parser.add_argument("--timeout", type=natural, default=900, metavar="SECONDS", help=purpose)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)


def run(studio: Studio, args: Arguments) -> Result:
    if args.list:
        tools = _listing(_offers(studio))
        return {"tools": tools, "total": len(tools)}
    if args.worker:
        _work(studio)
        return {}
    actor = studio.actors.acting(args.actor)
    if actor.principal:
        fix = "Start it as an agent: `serve_mcp --as NAME`."
        raise Refused(f"{actor.name} is a principal, and a model must not act as one.", fix)
    if not importlib.util.find_spec("mcp"):
        if sys.argv[0].endswith("serve_mcp.py"):
            environment.hand_over(str(studio.root))
        raise BadInput("The MCP SDK is not installed.", "Run `make setup-mcp` in the Studio.")
    studio.close()
    asyncio.run(_serve(studio.root, actor, args.timeout))
    return {}


def _offers(studio: Studio) -> dict[str, Offer]:
    """Every command of the kernel's tools and the Studio's own, less those withheld."""
    policy = frontmatter.parse(frontmatter.decode((studio.kernel / "mcp.md").read_bytes()))
    withheld = {item for items in policy.fields["withheld"].values() for item in items}
    offers: dict[str, Offer] = {}
    for tool in _tools(studio.root, withheld):
        is_withheld = partial(_is_withheld, withheld, tool.name)
        for command in command_schema.commands(tool.parser(), is_withheld):
            name = "_".join((tool.name, *command.words)).replace("-", "_")
            offers.setdefault(name, Offer(tool, command))
    return offers


def _tools(root: Path, withheld: set[str]) -> Iterator[Tool]:
    kernel = {script.stem: script for script in sorted(Path(__file__).parent.glob("*.py"))}
    own = {s.stem: s for s in sorted(root.glob("vault/tools/*.py")) if s.stem not in kernel}
    for name, script in (kernel | own).items():
        # A script that is not built on `Tool` might do its job on being imported.
        if name in withheld or b"\nTOOL = Tool(" not in script.read_bytes():
            continue
        try:
            tool = importlib.import_module(name).TOOL if name in kernel else _own_tool(script)
            tool.parser()
        except Exception as error:  # noqa: BLE001 - one broken tool must not hide the rest
            print(f"{script} is not offered: {error!r}", file=sys.stderr)
            continue
        header = (tool.doc or "").partition("\n---")[2].splitlines()
        if tool.root is None and "mcp: false" not in header:  # a `root` would name another Studio
            yield tool


def _own_tool(script: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"own_{script.stem}", script)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.TOOL


def _is_withheld(
    withheld: set[str], tool: str, words: tuple[str, ...], action: argparse.Action | None
) -> bool:
    command = " ".join((tool, *words))
    if action is None:
        return command in withheld
    # A `--wait` that takes no time is a switch with another meaning.
    flags = [flag for flag in action.option_strings if flag != "--wait" or action.nargs != 0]
    return any({flag, f"{tool} {flag}", f"{command} {flag}"} & withheld for flag in flags)


def _listing(offers: dict[str, Offer]) -> list[Result]:
    tools = []
    for name, (tool, command) in offers.items():
        prose = (tool.doc or "").partition("\n---")[0].partition("\nExample")[0].strip()
        if command.words:
            prose = f"{prose.partition(chr(10))[0]} `{command.words[-1]}`: {command.summary}"
        schema = command_schema.schema(command)
        if _is_paged(command):
            purpose = f"at most this many, up to {MAX_PAGE}; `next_offset` continues the list"
            schema["properties"]["limit"]["description"] = purpose
        tools.append({"name": name, "description": prose, "input_schema": schema})
    return [*tools, READ_MORE]


def _is_paged(command: Command) -> bool:
    return {"limit", "offset"} <= command.arguments.keys()


def _work(studio: Studio) -> None:
    """Answer requests, one JSON line each, on pipes that no tool reads or prints to."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    offers, resident = _offers(studio), Resident(studio.root)
    if warning := resident.warning:
        print(f"{warning.message}\nFix: {worded(warning.fix)}", file=sys.stderr)
    gc.freeze()  # the tools' code stays, so no collection need walk it
    for line in requests:
        name, given = json.loads(line)
        try:
            if name is None:
                result = {"tools": _listing(offers)}
            else:
                result = _call(resident, offers, name, given)
        except Exception as error:  # noqa: BLE001 - the boundary for a call that never began
            known = explain(error)
            result = failure(known.message, known.fix)
        print(json.dumps(result), file=answers, flush=True)
        gc.collect(1)  # now, or a thousand calls' garbage would hold up one of them
        resident.wait_for(requests)


def _call(resident: Resident, offers: dict[str, Offer], name: str, given: Result) -> Result:
    if name not in offers:
        fix = "List the tools. Approvals and other acts of a principal are theirs to run."
        raise BadInput(f"No tool named {name!r} is offered.", fix)
    tool, command = offers[name]
    if _is_paged(command):
        asked = given.get("limit")
        limit = min(command.arguments["limit"].default, PAGE) if asked is None else asked
        given["limit"] = min(int(limit), MAX_PAGE) if str(limit).isdecimal() else limit
    call, printed = Call(command, given), io.StringIO()

    def declare_bound(parser: Parser) -> None:
        tool.declare(parser)
        call.bind(parser)

    with contextlib.redirect_stdout(printed):
        bound = tool._replace(declare=declare_bound)
        status = bound.execute(["--json", *call.argv], open_studio=resident.studio)
    is_the_studios_own = Path(tool.file).parent != Path(__file__).parent
    if status or is_the_studios_own:
        resident.tidy()
    result: Result = json.loads(printed.getvalue().removesuffix("\n").rpartition("\n")[2])
    if _is_paged(command) and isinstance(result.get("total"), int):
        following = int(given.get("offset") or 0) + int(given["limit"])
        result.setdefault("next_offset", following if following < result["total"] else None)
    return result


class Workers:
    """Calls run in processes that stay warm. One can be ended when its call takes too long or is
    cancelled, which a thread cannot, and all are replaced when the tools on disk change.
    """

    def __init__(self, root: Path, actor: Actor, timeout: int) -> None:
        self.root, self.timeout = root, timeout
        self.environment = os.environ | {"TROPO_STUDIO": str(root), "TROPO_ACTOR": actor.uid}
        self.idle: list[tuple[asyncio.subprocess.Process, list[int]]] = []
        self.places = asyncio.Semaphore(WORKERS)

    async def ask(self, name: str | None, given: Result) -> Result:
        async with self.places:
            try:
                worker, code = await self._take()
            except OSError as error:
                fix = "If the Studio has moved, start the server from its new place."
                return failure(f"No worker can start in {self.root}: {error.strerror}.", fix)
            assert worker.stdin and worker.stdout
            answer, cause = b"", "stopped without an answer"
            try:
                worker.stdin.write(json.dumps([name, given]).encode() + b"\n")
                answer = await asyncio.wait_for(worker.stdout.readline(), self.timeout)
            except TimeoutError:
                cause = f"was ended after {terminal.count(self.timeout, 'second')}"
            finally:
                if answer:
                    self.idle.append((worker, code))
                else:
                    _end(worker)
        fix = "A write lands whole or not at all: check which, then run it from a shell."
        return json.loads(answer) if answer else failure(f"The call {cause}.", fix)

    async def close(self) -> None:
        for worker, _ in self.idle:
            _end(worker)
            await worker.wait()

    async def _take(self) -> tuple[asyncio.subprocess.Process, list[int]]:
        watched = [self.root / ".tropo/MANIFEST.json", *self.root.glob("vault/tools/*.py")]
        watched.append(self.root / journal.PLAN)  # an interrupted write may be half an update
        code = []
        for file in watched:
            with contextlib.suppress(OSError):
                code.append(stamp(file.stat()))
        while self.idle:
            worker, loaded = self.idle.pop()
            if loaded == code and worker.returncode is None:
                return worker, code
            _end(worker)
        pipe = asyncio.subprocess.PIPE
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, os.path.abspath(__file__), "--worker"),
            stdin=pipe,
            stdout=pipe,
            cwd=self.root,
            env=self.environment,
            start_new_session=True,
            limit=2**30,
        )
        return worker, code


def _end(worker: asyncio.subprocess.Process) -> None:
    if worker.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)


class LongAnswers:
    """A call may have written, so the rest of its answer is kept, not fetched by a second call."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}

    def bounded(self, result: Result) -> Result:
        if _size(result) <= MAX_ANSWER:
            return result
        name = os.urandom(4).hex()
        self.texts = dict(list(self.texts.items())[1 - KEPT_ANSWERS :]) | {name: _json(result)}
        small = {key: value for key, value in list(result.items())[:20] if _size(value) < 200}
        if "error" in result:
            small.setdefault("error", {"message": "The call failed.", "fix": "Read `partial`."})
        return small | self.more({"id": name, "offset": 0})

    def more(self, given: Result) -> Result:
        name, start = str(given.get("id")), given.get("offset")
        if name not in self.texts or type(start) is not int or start < 0:
            fix = f"Pass the `id` and `next_offset` of one of the last {KEPT_ANSWERS} long answers."
            return failure("There is no such part of an answer.", fix)
        whole = self.texts[name]
        text = whole[start : start + MAX_ANSWER]
        while _size(text) > MAX_ANSWER - 5000:
            text = text[: len(text) * 7 // 8]
        end = start + len(text)
        following = end if end < len(whole) else None
        return {
            "partial": {"id": name, "length": len(whole), "next_offset": following, "text": text}
        }


def _json(value: Any) -> str:
    """A file name that is not Unicode could not be sent as it is."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


def _size(value: Any) -> int:
    return len(_json(value).encode())


async def _serve(root: Path, actor: Actor, timeout: int) -> None:
    from mcp import MCPError, types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    workers, long_answers = Workers(root, actor, timeout), LongAnswers()

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        answer = await workers.ask(None, {})
        if "tools" not in answer:
            raise MCPError(types.INTERNAL_ERROR, "The tools cannot be listed. Run `make validate`.")
        return types.ListToolsResult(tools=[types.Tool(**tool) for tool in answer["tools"]])

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        given = request.arguments or {}
        if request.name == READ_MORE["name"]:
            result = long_answers.more(given)
        else:
            result = long_answers.bounded(await workers.ask(request.name, given))
        text = _json(result)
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
    if warning := resident.warning:
        print(f"{warning.message}\nFix: {worded(warning.fix)}", file=sys.stderr)
    gc.freeze()  # or each full collection would walk the SDK's models, and hold up a call
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await workers.close()


def describe(result: Result) -> str:
    tools = result.get("tools", ())
    return terminal.table((t["name"], ", ".join(t["input_schema"]["properties"])) for t in tools)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
