"""Try one improvement: measure, change, measure again, and keep it or revert it.

`begin` records the metrics and copies the files. `finish` reverts when a metric is worse or
a file outside the Boundaries of MASTERPLAN.md was touched. What is reverted goes to the recycle
folder. The log, memories and what others wrote through the tools meanwhile are never rolled back.

Example:
    improve gaps
    improve begin "Link the orphaned meeting notes to their projects"
    improve finish

Notes:
- The metrics are findings, pending items and current knowledge by domain. In the Boundaries, a line
  with "may" allows its paths and one with "not" forbids them. If none is allowed, the vault's
  files, skills, modes, roles and playbooks are. Protected files are always out.
- A hand edit during the trial counts as part of it, except in INBOX.md. Receipts and work that was
  taken up stay. A harness mirror is reverted with its source. `begin` copies up to 1 GiB.
- A domain is thin with under three current entries, and stale after 180 days. In a graph, a node
  with no link is an `orphan`, one with one link `weak`, and a community of under three `thin`.

---
uid: "0cd7728f"
type: tool
hub: test-harness
---
"""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from host import clock, files
from host.files import contents
from ops.guarding import files_outside
from ops.mirrors import true_mirrors
from rules.authority.protection import PUBLISHED, is_protected
from rules.work import worklog
from store import journal
from store.entry import content_hash
from store.events import Actor, Event
from store.journal import Change
from views import knowledge
from views.health import Metrics, metrics

# History, what is derived, and what is not the Studio's.
LEFT_ALONE = (
    *("vault/events", "vault/memory", "agents/*/memory", "recycle", "*.jsonl", "vault/00-index.*"),
    *("views", "data", ".well-known", "TODO.md", "HEARTBEAT.md", "graphify-out"),
    *(journal.LOCAL, "*.git", "*__pycache__", "*node_modules", "*.venv", ".obsidian"),
)
DEFAULT_BOUNDS = ("vault/files", "vault/skills", "vault/modes", "vault/roles", "vault/playbooks")
MAX_COPIED_BYTES = 2**30


def declare(parser: Parser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    begin = actions.add_parser("begin", help="record the metrics")
    begin.add_argument("goal", help="what you will try")
    finish = actions.add_parser("finish", help="measure again; keep or revert")
    finish.add_argument("--revert", action="store_true", help="revert whatever the metrics say")
    gaps = actions.add_parser("gaps", help="list orphans, and thin or stale domains")
    gaps.add_argument("--graph", choices=knowledge.GRAPHS, help="only those of this graph")
    gaps.add_limit(50)


def run(studio: Studio, args: Arguments) -> Result:
    if args.action == "gaps":
        found = knowledge.gaps(studio, args.graph)
        return {"gaps": found[args.offset : args.offset + args.limit], "total": len(found)}
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        trial = journal.local_folder(studio.root) / "improve" / actor.uid
        if args.action == "begin":
            return _begin(studio, actor, trial, args.goal)
        return _finish(studio, actor, trial, args.revert)


def _begin(studio: Studio, actor: Actor, trial: Path, goal: str) -> Result:
    if (trial / "trial.json").exists():
        fix = Fix("Run ", Call("improve", "finish"), " first.")
        raise Refused("Your last improvement is still open.", fix)
    paths = list(_files(studio.root))
    if sum((studio.root / path).stat().st_size for path in paths) > MAX_COPIED_BYTES:
        raise BadInput("The Studio holds more than 1 GiB to copy.", "Keep large files outside it.")
    shutil.rmtree(trial, ignore_errors=True)
    for path in paths:
        files.replace_file(trial / "files" / path, (studio.root / path).read_bytes())
    data = {"goal": goal, "before": metrics(studio)}
    begun = commit(studio, [], Event("tropo.improve.begun", actor, data=data))
    state = {**data, "id": begun["id"], "clock": begun["clock"], "bounds": _boundaries(studio)}
    state["mirrors"] = sorted(true_mirrors(studio))
    files.replace_file(trial / "trial.json", json.dumps(state).encode())
    return {**data, "id": begun["id"]}


def _finish(studio: Studio, actor: Actor, trial: Path, forced: bool) -> Result:
    if not (stored := contents(trial / "trial.json")):
        fix = Fix("Start one with ", Call("improve", "begin", "GOAL"), ".")
        raise Refused("You have no improvement open.", fix)
    state, after = json.loads(stored), metrics(studio)
    undo, shared = _changes_since(studio, actor, trial / "files", state["clock"])
    allowed, forbidden = state["bounds"]
    touched = sorted([*(change.path for change in undo), *shared])
    # A mirror only follows its source, and it is the source that must be within the boundaries.
    removed = {change.path for change in undo if change.before is None}
    allowed += true_mirrors(studio) | removed.intersection(state.get("mirrors", ()))
    reasons = [
        f"{path} is outside the boundaries"
        for path in touched
        if is_protected(path, forbidden) or not is_protected(path, allowed)
    ]
    reasons += _worse(state["before"], after)
    if forced:
        reasons.append("you asked for it")
    data = {"goal": state["goal"], "before": state["before"], "after": after, "kept": not reasons}
    data |= {
        "reasons": reasons[:50],
        "touched": touched[:200],
        "not_reverted": shared if reasons else [],
    }
    folder = f"recycle/{clock.today()}/improve-{state['id'][:8]}"
    saved = [Change(f"{folder}/{c.path}", None, c.before) for c in undo if c.before is not None]
    event = Event(
        "tropo.improve.finished",
        actor,
        data=data,
        causationid=state["id"],
        correlationid=state["id"],
    )
    commit(studio, [*undo, *saved] if reasons else [], event)
    (trial / "trial.json").unlink()  # first: beside half a copy, it would pass for an open trial
    shutil.rmtree(trial)
    return data


def _worse(before: Metrics, after: Metrics) -> Iterator[str]:
    for name in ("errors", "warnings", "pending"):
        if after[name] > before[name]:
            yield f"{name} rose from {before[name]} to {after[name]}"
    for domain, number in before["coverage"].items():
        if after["coverage"].get(domain, 0) < number:
            yield f"coverage of {domain} fell"


def _changes_since(
    studio: Studio, actor: Actor, copy: Path, tick: int
) -> tuple[list[Change], list[str]]:
    """What undoes the trial, and the paths that it touched and that cannot be put back."""
    by_actor, by_others = set(), set()
    for event in studio.log.after(tick):
        paths = {record["path"] for record in event["data"].get("changes", ())}
        if event["actor"] == actor.uid:
            by_actor |= paths
        else:
            by_others |= paths
    undo, shared = [], []
    for path in sorted({*_files(copy), *_files(studio.root)}):
        was, now = contents(copy / path), contents(studio.root / path)
        if was is not None and now is not None and content_hash(was) == content_hash(now):
            continue
        # The owner writes in INBOX.md at any time.
        if path not in by_actor and (path in by_others or path == "INBOX.md"):
            continue
        if path in by_actor and (path in by_others or _is_record(studio, path)):
            shared.append(path)
        else:
            undo.append(Change(path, now, was))
    return undo, shared


def _is_record(studio: Studio, path: str) -> bool:
    """A receipt, an actor or work that was taken up is history, like the log that speaks of it."""
    if (entry := studio.peek_path(path)) is None:
        return False
    story = worklog.story(studio, entry)
    is_permanent = studio.capsule(entry.type).definition.get("permanent")
    return bool(
        is_permanent or (worklog.is_work(studio, entry) and (story.workers or story.closing))
    )


def _files(root: Path) -> Iterator[str]:
    for path in files_outside(root, LEFT_ALONE):
        is_plain = (root / path).is_file() and not (root / path).is_symlink()
        is_entry = path.rpartition("/")[0] == "vault/files"
        if is_plain and (is_entry or not is_protected(path, LEFT_ALONE)):
            yield path


def _boundaries(studio: Studio) -> tuple[list[str], list[str]]:
    """The paths that the section allows and forbids. A list's items follow the line above them."""
    text = (contents(studio.root / "MASTERPLAN.md") or b"").decode("utf-8-sig")
    section = re.search(r"(?ims)^#+[^\n]*\bBoundaries\b[^\n]*\n(.*?)(?=^##? |\Z)", text)
    allowed: list[str] = []
    forbidden = [*studio.settings["protected"], ".tropo", PUBLISHED]
    side = forbidden
    lines = section[1].splitlines() if section else []
    for line in lines:
        words = re.sub(r"`[^`]*`", "", line)
        if re.search(r"(?i)\b(not|never|don't|cannot)\b", words):
            side = forbidden
        elif re.search(r"(?i)\b(may|can)\b", words):
            side = allowed
        side += re.findall(r"[\w.*-]*\w[\w.*-]*/[\w./*-]*(?<!\.)|[\w*-]+\.[a-z]{2,5}\b", line)
    return allowed or list(DEFAULT_BOUNDS), forbidden


def describe(result: Result) -> str:
    if "gaps" in result:
        columns = ("kind", "subject", "detail", "graph", "path")
        rows = ([gap[column] for column in columns] for gap in result["gaps"])
        return f"{terminal.table(rows)}\n{terminal.count(result['total'], 'gap')}.".lstrip()
    sides = [result[side] for side in ("before", "after") if side in result]
    figures = [
        [name, *(side[name] for side in sides)] for name in ("errors", "warnings", "pending")
    ]
    figures.append(["knowledge", *(sum(side["coverage"].values()) for side in sides)])
    if "kept" not in result:
        return f"{terminal.table(figures)}\nMake the one change, then run `improve finish`."
    verdict = "Kept." if result["kept"] else f"Reverted: {'; '.join(result['reasons'])}."
    left = (
        f"Left as it is, being history or also another's: {path}" for path in result["not_reverted"]
    )
    return "\n".join([terminal.table([["", "before", "after"], *figures]), verdict, *left])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
