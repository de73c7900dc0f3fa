"""Answer a Claude Code hook, whose JSON arrives on standard input. `sync_harness` installs it.

SessionStart prints the briefing, and resumes the live generation after a compaction. Stop holds the
session once while replies are owed. PreToolUse refuses direct writes to the kernel, the log and
protected files, and deletion in the vault. Exit 2 is how a hook says no.

Example:
    hook --as navigator

---
uid: "29de9acd"
type: tool
hub: agents
---
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import terminal
from common.answers import Answer
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput, TropoError
from formats import shell_writes
from rules.agents import mail
from rules.authority import protection

BRIEFING_SIZE = 9000  # Claude Code cuts what a hook adds at 10,000 characters
BRIEFING_SECONDS = 150  # longer than `boot` waits for the lock
# These switch the guard off, so they are guarded whatever the settings say.
ALWAYS_PROTECTED = ("STUDIO.md", ".claude/settings*.json")


class Blocked(TropoError):
    """Exit 2, with the reason on standard error, which is what the model is shown."""


def declare(parser: Parser) -> None:
    parser.set_defaults(unattended=bool(os.environ.get("TROPO_RUN")))


def run(studio: Studio, args: Arguments) -> Result:
    try:
        call = json.load(sys.stdin)
        event = call["hook_event_name"]
    except (ValueError, KeyError, TypeError):
        raise BadInput(
            "The input is not a hook's JSON.", "Let the harness run this tool."
        ) from None
    if event == "PreToolUse":
        _guard(studio, call)
    elif args.unattended or call.get("agent_id"):
        pass  # a dispatched run or a subagent is not a generation
    elif event == "SessionStart":
        continues = call.get("source") in ("compact", "resume")
        return {"context": _briefing(studio, args.actor, continues)}
    elif event == "Stop" and not call.get("stop_hook_active"):
        _hold_for_replies(studio, args.actor)
    return {"context": ""}


def _briefing(studio: Studio, name: str | None, continues: bool) -> str:
    """A new session only reads: booting unasked would leave a generation open after each chat."""
    from contextlib import closing

    from crew.runner import Runner
    from crew.worker import Request
    from rules.agents import lineage

    try:
        agent = studio.actors.acting(name)
        resumes = continues and lineage.live(studio, agent) is not None
    except TropoError as refusal:
        return _no_briefing(Answer.failed(refusal))
    argv = [agent.name, "--resume" if resumes else "--peek", f"--size={BRIEFING_SIZE}"]
    with closing(Runner(studio.root, agent)) as runner:
        answer = runner.call(Request("boot", argv), BRIEFING_SECONDS)
    if answer.status:
        return _no_briefing(answer)
    if resumes:
        return answer.text
    return f"{answer.text}\n\nThis was only a look. Before you work, boot as AGENTS.md says."


def _no_briefing(answer: Answer) -> str:
    """Not an error, since only standard output reaches the model at the start of a session."""
    return f"No briefing: {answer.complaint}\nRead AGENTS.md."


def _hold_for_replies(studio: Studio, name: str | None) -> None:
    agent = studio.actors.find(name) if name else None
    owed = mail.owes(studio, agent, limit=10) if agent else None
    if owed and owed.total:
        lines = (
            f"{m['id']} from {m['from']}: {terminal.shorten(m['body'] or '', 300)}"
            for m in owed.messages
        )
        raise Blocked(
            "\n".join([f"You owe {terminal.count(owed.total, 'reply', 'replies')}:", *lines]),
            "Answer each: `python3 .tropo/tools/emit_event.py tropo.message.replied --reply-to ID "
            "--body TEXT`. Saying that you cannot yet is an answer.",
        )


def _guard(studio: Studio, call: dict[str, Any]) -> None:
    protected = None
    for effect, target in _effects(call, str(call.get("cwd") or studio.root)):
        path = Path(os.path.realpath(target))
        if path.is_relative_to(studio.root):
            protected = protected or _protected(studio)
            relative = path.relative_to(studio.root).as_posix()
            if found := protection.objection(relative, protected, removing=effect == "remove"):
                raise Blocked(*found)


def _effects(call: dict[str, Any], folder: str) -> Iterator[tuple[str, str]]:
    given = call.get("tool_input") or {}
    if call.get("tool_name") == "Bash":
        yield from shell_writes.effects(str(given.get("command", "")), folder)
    elif call.get("tool_name") in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
        target = given.get("file_path") or given.get("notebook_path")
        yield "write", os.path.join(folder, str(target))


def _protected(studio: Studio) -> list[str]:
    try:
        return [*ALWAYS_PROTECTED, *studio.settings["protected"]]
    except (TropoError, ModuleNotFoundError):  # a fresh clone must still be able to `make setup`
        return [*ALWAYS_PROTECTED, "AGENTS.md", "CLAUDE.md", "Makefile"]


def describe(result: Result) -> str:
    return str(result["context"])


TOOL = Tool(__file__, __doc__, declare, run, describe, relayed=False)

if __name__ == "__main__":
    TOOL.main()
