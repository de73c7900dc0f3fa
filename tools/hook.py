"""Answer a harness's hook, whose JSON arrives on standard input. `sync_harness` installs it.

A session's start gets the briefing, and resumes the live generation after a compaction. Its stop
is held once while replies are owed. Before a tool, it refuses direct writes to the kernel, the log,
hook settings and protected files, and deletion in the vault. Exit 2 is how a hook says no.

Example:
    hook --as navigator

Notes:
- The guard reads a command's words (rm, mv, cp, sed -i, tee, redirections). It stops accidents, and
  does not see what a script does.
- Claude Code reads .claude/settings.json, or in a repository settings.local.json. Codex reads
  .codex/hooks.json, once you trust the three hooks in /hooks. Gemini reads .gemini/settings.json
  when started in the top folder, and has no hook after a compaction. Each must trust the folder.
- With no TROPO_ACTOR, a session is briefed as the repository's agent, or else the Studio's. In a
  clone that has no Studio the hooks do nothing. Unattended runs get no boot hook.

---
uid: "29de9acd"
type: tool
hub: agents
---
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from common import terminal
from common.answers import Answer
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput, TropoError
from formats import harness_hooks
from host import whereabouts
from host.environment import SYSTEM_PYTHON
from rules.agents import mail
from rules.authority import protection

BRIEFING_SIZE = 9000  # Claude Code and Codex cut what a hook adds at 10,000 characters
BRIEFING_SECONDS = 150  # longer than `boot` waits for the lock
# These switch the guard off, so they are guarded whatever the settings say.
ALWAYS_PROTECTED = ("STUDIO.md", ".claude/settings*.json")


class Blocked(TropoError):
    """Exit 2, with the reason on standard error, which is what the model is shown."""


def declare(parser: Parser) -> None:
    parser.add_argument(
        "--harness",
        choices=list(harness_hooks.DIALECTS),
        default="claude-code",
        help="whose hook it is (default claude-code)",
    )
    parser.set_defaults(unattended=bool(os.environ.get("TROPO_RUN")))


def run(studio: Studio, args: Arguments) -> Result:
    try:
        call = json.load(sys.stdin)
        event = call["hook_event_name"]
    except (ValueError, KeyError, TypeError):
        raise BadInput(
            "The input is not a hook's JSON.", "Let the harness run this tool."
        ) from None
    dialect, context = harness_hooks.DIALECTS[args.harness], ""
    if event == dialect.before_tool:
        _guard(studio, args.harness, call)
    elif args.unattended or call.get("agent_id"):
        pass  # a dispatched run or a subagent is not a generation
    elif event == harness_hooks.START:
        context = _briefing(studio, args.actor, call.get("source") in ("compact", "resume"))
    elif event == dialect.stop and not call.get("stop_hook_active"):
        _hold_for_replies(studio, args.actor)
    return {"context": context, "harness": args.harness}


def _usual_agent(studio: Studio) -> str:
    """For a session that was given no name. Gemini's settings have no place for one."""
    from ops.linking import wiring  # the guard, which runs before every tool, has no use for it

    return wiring.usual_agent(studio)


def _briefing(studio: Studio, name: str | None, continues: bool) -> str:
    """A new session only reads: booting unasked would leave a generation open after each chat."""
    from contextlib import closing

    from crew.runner import Runner
    from crew.worker import Request
    from rules.agents import lineage

    try:
        agent = studio.actors.acting(name or _usual_agent(studio))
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
    try:
        agent = studio.actors.find(name or _usual_agent(studio))
    except TropoError:  # its exit 2 would hold the session at every stop
        return
    owed = mail.owes(studio, agent, limit=10) if agent else None
    if owed and owed.total:
        lines = (
            f"{m['id']} from {m['from']}: {terminal.shorten(m['body'] or '', 300)}"
            for m in owed.messages
        )
        raise Blocked(
            "\n".join([f"You owe {terminal.count(owed.total, 'reply', 'replies')}:", *lines]),
            f"Answer each: `{SYSTEM_PYTHON} .tropo/tools/emit_event.py tropo.message.replied "
            "--reply-to ID --body TEXT`. Saying that you cannot yet is an answer.",
        )


def _guard(studio: Studio, harness: str, call: dict[str, Any]) -> None:
    protected = None
    for effect, target in harness_hooks.effects(harness, call, str(call.get("cwd") or studio.root)):
        path, removing = Path(os.path.realpath(target)), effect == "remove"
        if linked := whereabouts.linked_checkout(path.parent):
            _guard_settings(linked[0], path, removing)
        if path.is_relative_to(studio.root):
            protected = protected or _protected(studio)
            relative = path.relative_to(studio.root).as_posix()
            if found := protection.objection(relative, protected, removing):
                raise Blocked(*found)
            _guard_settings(studio.root, path, removing)


def _guard_settings(top: Path, path: Path, removing: bool) -> None:
    """What would switch the guard off: its settings, and a repository's link to the Studio."""
    files = [top / name for name in harness_hooks.SETTINGS]
    if shared := whereabouts.git_folder(top):
        files.append(shared / whereabouts.LINK)
    for file in files:
        reached = [file, file.parent] if removing and os.path.exists(file) else [file]
        if str(path).lower() in (os.path.realpath(each).lower() for each in reached):
            message = f"{file} is protected: the guard's hooks depend on it."
            raise Blocked(message, "Ask the principal to make the change.")


def _protected(studio: Studio) -> list[str]:
    try:
        return [*ALWAYS_PROTECTED, *studio.settings["protected"]]
    except (TropoError, ModuleNotFoundError):  # a fresh clone must still be able to `make setup`
        return [*ALWAYS_PROTECTED, "AGENTS.md", "CLAUDE.md", "Makefile"]


def describe(result: Result) -> str:
    return harness_hooks.output(result["harness"], result["context"])


TOOL = Tool(__file__, __doc__, declare, run, describe, relayed=False)

if __name__ == "__main__":
    TOOL.main()
