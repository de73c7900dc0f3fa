"""Run the executor's ready tasks in the harness, have each reviewed, and land what may land.

Each run has a private clone and a branch. At most three run at once, and one in a project. Locked
work stays a draft, gated work waits for a decision, and open work lands. Whatever goes wrong queues
a decision and keeps the branch. It first carries out the decisions that have been made since.

Example:
    dispatch --dry-run
    dispatch
    dispatch 3fa9
    dispatch --smoke

---
uid: "d159a7c4"
type: tool
hub: link
---
"""

from contextlib import suppress

from common.cli import Arguments, Parser, Result, Tool, failure, natural
from common.studio import Studio
from common.verbs import worded
from crew import harnesses, places, roles
from crew.branches import Repository
from crew.dispatcher import Planned, dispatch, plan, recover
from errors import Refused
from host import bubblewrap
from host.spool import read_untrusted
from ops import commissioning
from rules.authority import principals
from rules.work import grants
from rules.work.unattended import EXECUTOR

_SMOKE = "Create the file hello.txt, holding the one word hello. Then respond."


def declare(parser: Parser) -> None:
    parser.add_argument("task", nargs="?", help="only this one")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="show the plan, and start nothing")
    mode.add_argument("--smoke", action="store_true", help="prove the harness on one tiny task")
    parser.add_argument(
        "--limit", type=natural, default=10, metavar="N", help="start at most N runs (default 10)"
    )


def run(studio: Studio, args: Arguments) -> Result:
    only = studio.index.get(args.task).uid if args.task else None
    if args.dry_run:
        return _preview(studio, only, args.limit)
    caller = studio.actors.acting(args.actor)
    principals.require_principal(caller, "start a run that spends")
    runs = list(recover(studio))  # first, since a run that crashed may have changed the settings
    harnesses.chosen(studio)
    harnesses.chosen(studio, reviewing=True)
    roles.enlist(studio, caller)
    if args.smoke:
        return _smoke(studio)
    runs += dispatch(studio, only, args.limit)
    left = _preview(studio, only, 0, has_run=any(each["uid"] == only for each in runs))
    return {"runs": runs, **left, "dry_run": False}


def _preview(studio: Studio, only: str | None, limit: int, has_run: bool = False) -> Result:
    rows = [_row(planned) for planned in plan(studio, only)]
    if only and not (rows or has_run):
        fix = f"It must be ready, and have `owner: {EXECUTOR}`."
        raise Refused(f"{studio.index.get(only).label} is not for dispatch.", fix)
    runnable = [row for row in rows if row["level"] != grants.NONE]
    return {
        "dry_run": True,
        "plan": runnable[:limit],
        "waiting": len(runnable[limit:]),
        "skipped": [row for row in rows if row["level"] == grants.NONE][:50],
        "unconfined": bubblewrap.why_not() or None,
    }


def _row(planned: Planned) -> Result:
    task, grant = planned
    return {
        "uid": task.uid,
        "title": task.title,
        "level": grant.level,
        "reason": worded(grant.reason),
        "repos": [str(repo) for repo in grant.repos],
    }


def _smoke(studio: Studio) -> Result:
    """One author and one reviewer, in a throwaway repository."""
    with places.place_for(studio) as place:
        folder = place.folder("work")
        Repository(folder).git("init", "--quiet")
        author = place.commission(EXECUTOR, EXECUTOR, _SMOKE)
        first = place.converse(author, commissioning.prompt(studio, author), [folder])
        made = b""
        with suppress(OSError):
            made = read_untrusted(folder / "hello.txt")
        steps = {
            "the harness ran": not first.fault,
            "it wrote a file": made.strip().lower() == b"hello",
            "it reached the Studio": bool(first.response),
        }
        sessions = [first]
        if all(steps.values()):
            diff = "--- /dev/null\n+++ b/hello.txt\n+hello"
            second, review = place.review([folder], _SMOKE, diff)
            steps["a reviewer left a readable review"] = review is not None
            sessions.append(second)
    result = {
        "steps": steps,
        "transcripts": [session.transcript for session in sessions],
        "unconfined": bubblewrap.why_not() or None,
    }
    if not all(steps.values()):
        fix = f"Read {sessions[-1].transcript}. Is the harness logged in, and its `state` complete?"
        result |= failure(f"The smoke test failed. {sessions[-1].fault}".strip(), fix)
    return result


def describe(result: Result) -> str:
    lines = [f"{'ok  ' if ok else 'FAIL'}  {step}" for step, ok in result.get("steps", {}).items()]
    for done in result.get("runs", ()):
        lines.append('{uid} "{title}": {outcome}. {why}'.format(**done))
        if done["decision"]:
            lines.append(f"  Decide with `make accept ID={done['decision']}`.")
    for row in result.get("plan", ()):
        where = ", ".join(row["repos"]) or "the vault only"
        lines.append(f'Would run {row["uid"]} "{row["title"]}": {row["level"]}, in {where}')
    lines += ('Skipped {uid} "{title}": {reason}'.format(**r) for r in result.get("skipped", ()))
    if result.get("waiting"):
        lines.append(f"{result['waiting']} more ready, for a later dispatch.")
    if not lines:
        return f"No task of the {EXECUTOR}'s is ready. Delegate one with `OWNER={EXECUTOR}`."
    if result["unconfined"]:
        lines.append(f"Not confined: {result['unconfined']}.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
