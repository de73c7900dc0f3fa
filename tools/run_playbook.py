"""Follow a playbook a group at a time. A group opens when the one before it has its milestone.

`start` and `done` write a line of the run's log in vault/runs/, and one event. To resume a run in
any later conversation, `show` it.

Example:
    run_playbook start onboarding
    run_playbook done 3fa9 agree-the-job --note "Ada wants a release manager."
    run_playbook show 3fa9

---
uid: "4d0b7a6e"
type: tool
hub: playbooks
---
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from common import clock, terminal
from common.actors import Actor
from common.changes import appended, mint_uid
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.entry import Entry
from common.errors import BadInput, Refused, refuse_if
from common.events import Event
from common.journal import Change
from common.studio import Studio
from rules import playbooks
from rules.playbooks import Run


def declare(parser: Parser) -> None:
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("start", help="begin a run and print its first group")
    start.add_argument("playbook", help="its name; `query --type playbook` lists them")
    done = commands.add_parser("done", help="record a group's milestone and print the next group")
    done.add_argument("run", help="a run's id, or a unique prefix of it")
    done.add_argument("group", help="the group that you finished")
    done.add_argument("--note", type=text_or_stdin, default="", help="what was done and found")
    show = commands.add_parser("show", help="print where a run stands and the group to do now")
    show.add_argument("run", help="a run's id, or a unique prefix of it")
    listing = commands.add_parser("list", help="list the unfinished runs")
    listing.add_argument("--all", action="store_true", help="finished ones too")
    listing.add_limit()


def run(studio: Studio, args: Arguments) -> Result:
    if args.command == "list":
        runs = [each for each in all_runs(studio) if args.all or each.next_group]
        return {"total": len(runs), "runs": [_facts(r) for r in runs[args.offset :][: args.limit]]}
    if args.command == "show":
        return _position(studio, playbooks.find_run(studio, args.run))
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        if args.command == "start":
            playbook = playbooks.named(studio, args.playbook)
            _require_manual(playbook)
            if playbook.status == "retired":
                raise Refused(f"{playbook.label} is retired.", "See `query --type playbook`.")
            current, change, event = started(studio, actor, playbook, mint_uid(studio))
            commit(studio, [change], event)
        else:
            current = playbooks.find_run(studio, args.run)
            _require_manual(playbooks.named(studio, current.playbook))
            current = reach(studio, actor, current, playbooks.slug(args.group), args.note)
    return _position(studio, current)


def started(
    studio: Studio, actor: Actor, playbook: Entry, run_id: str
) -> tuple[Run, Change, Event]:
    """A new run, and what to commit for it."""
    facts = {"groups": playbooks.groups_of(playbook), "playbook_hash": playbook.hash}
    empty = Run(run_id, playbooks.name_of(playbook), [])
    return _with_line(studio, actor, empty, playbooks.STARTED, facts)


def milestone(
    studio: Studio, actor: Actor, current: Run, group: str, note: str = ""
) -> tuple[Run, Change, Event]:
    """The run with this group done, and what to commit for it. Refuses a group out of turn."""
    refuse_if(playbooks.may_begin(current, group))
    return _with_line(studio, actor, current, group, {"note": note} if note else {})


def reach(
    studio: Studio,
    actor: Actor,
    current: Run,
    group: str,
    note: str = "",
    changes: Sequence[Change] = (),
) -> Run:
    """Record a milestone, once, in one commit with what the group changed. Needs the lock."""
    reached, line, event = milestone(studio, actor, current, group, note)
    if group not in current.reached:
        commit(studio, [*changes, line], event)
        return reached
    if any(change.before != change.after for change in changes):
        commit(studio, changes, event)
    return current


def kernel_playbook(studio: Studio, name: str) -> Entry:
    """A tool carries out the kernel's groups, even where the Studio has reworded the playbook."""
    path = f".tropo/playbooks/{name}.playbook.md"
    if playbook := studio.peek_path(path):
        return playbook
    raise BadInput(f"{path} is missing or unreadable.", "Restore it: `git checkout -- .tropo`.")


def kernel_run(studio: Studio, actor: Actor, name: str, run_id: str) -> Run:
    """The run with this id, started now if it has not been. Needs the lock."""
    if current := playbooks.read_run(studio, name, run_id):
        return current
    current, change, event = started(studio, actor, kernel_playbook(studio, name), run_id)
    commit(studio, [change], event)
    return current


def all_runs(studio: Studio) -> list[Run]:
    """Newest first. `validate` reports the logs that cannot be read."""
    runs = []
    for playbook, run_id in playbooks.run_names(studio):
        try:
            runs.append(playbooks.read_run(studio, playbook, run_id))
        except BadInput:
            continue
    return sorted(filter(None, runs), key=lambda r: str(r.lines[0].get("time")), reverse=True)


def _with_line(
    studio: Studio, actor: Actor, current: Run, name: str, facts: Mapping[str, Any]
) -> tuple[Run, Change, Event]:
    line = {"milestone": name, "actor": actor.name, "time": clock.timestamp(), **facts}
    change = appended(studio, current.path, json.dumps(line, ensure_ascii=False))
    kind = "tropo.playbook.milestone" if current.lines else "tropo.playbook.started"
    data = {"run": current.id, "playbook": current.playbook, "milestone": name}
    return current._replace(lines=[*current.lines, line]), change, Event(kind, actor, None, data)


def _require_manual(playbook: Entry) -> None:
    if tool := playbook.text("run_by"):
        message = f"`{tool}` carries out {playbook.title} and writes its milestones."
        raise Refused(message, f"Use that tool; see `{tool} --help`.")


def _facts(current: Run) -> Result:
    return {
        "run": current.id,
        "playbook": current.playbook,
        "started_by": current.lines[0].get("actor"),
        "path": current.path,
        "groups": current.groups,
        "reached": current.reached,
        "next": current.next_group,
    }


def _position(studio: Studio, current: Run) -> Result:
    playbook = playbooks.named(studio, current.playbook)
    body, group = studio.body(playbook), current.next_group
    pinned = current.lines[0].get("playbook_hash", playbook.hash)
    return {
        **_facts(current),
        "milestones": current.lines[1:],
        "source": playbook.path,
        "source_changed": pinned != playbook.hash,
        "run_by": playbook.text("run_by") or None,
        "steps": playbooks.sections(body).get(group, body) if group else None,
    }


def describe(result: Result) -> str:
    if "runs" in result:
        rows = [
            (r["run"], r["playbook"], r["started_by"], r["next"] or "finished")
            for r in result["runs"]
        ]
        shown = f"{len(rows)} of {terminal.count(result['total'], 'run')}"
        return f"{terminal.table(rows)}\n{shown}" if rows else shown
    lines = ["Run {run} of {source}".format(**result)]
    lines += [f"  done: {m['milestone']}  {m.get('note', '')}" for m in result["milestones"]]
    if result["source_changed"]:
        lines.append("The playbook has changed since this run began; the run keeps its groups.")
    if not result["next"]:
        return "\n".join([*lines, "Finished."])
    then = result["run_by"] or 'run_playbook done {run} {next} --note "…"'.format(**result)
    return "\n".join([*lines, f"\nNow: {result['next']}\n", result["steps"], f"\nThen: {then}"])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
