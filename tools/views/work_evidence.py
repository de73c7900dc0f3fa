"""All by which a waiting entry is judged: its flags, what its checks printed, and its diff."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

from common import terminal
from common.studio import Studio
from errors import Refused
from formats import plain_text, unified_diff
from formats.credentials import redacted
from formats.suites import Suites, words_of
from host import files
from host.trees import Trees
from ops import checks
from ops.proof import hand_ins, rigging, sight, snapshots, trials
from ops.proof.sight import Sight
from rules.proof import flags, receipts, standing, terms
from rules.work import feedback, held_entries, plans, stacking, unattended, worklog
from rules.work.feedback import Rejection
from rules.work.marks import ChangedFile, Flag, HandIn, Snapshot, entries_diff_path
from store.entry import RECYCLED, Entry, content_hash, is_uid
from views import evidence, plan_view

LONGEST_DIFF = 8 * 2**20
LONGEST_CONTENT = 100_000


class Ran(TypedDict):
    command: str
    passed: bool
    ending: str
    output: str  # its end


class Delivered(TypedDict):
    name: str  # as the task lists it
    title: str
    content: str | None  # None if it is missing


class Evidence(TypedDict):
    seen: str
    task: str | None  # the uid of the work, also where a run's decision stands for it
    risk: int  # only for putting entries in order
    held: bool
    flags: list[Flag]
    notes: list[str]
    evidence: list[tuple[str, str]]  # label and text: who did it, what it must meet, its receipt
    text: str  # of an entry that is not work, all that an approval covers
    results: list[Ran]
    note: str  # what was said on handing it in
    rejections: list[Rejection]
    deliverables: list[Delivered]
    snapshots: list[Snapshot]
    left_out: dict[str, str]  # why, by path
    files: list[ChangedFile]
    diff: str
    plan: plan_view.ShownPlan | None


def of_entry(studio: Studio, entry: Entry, worded: Callable[[str], str]) -> Evidence:
    """Call it without the lock. It runs no check."""
    shown = sight.of_entry(studio, entry)
    work, story = shown.work, worklog.story(studio, shown.work)
    is_work = worklog.is_work(studio, work)
    points = evidence.of_entry(studio, work)
    hand_in = story.hand_in
    found: Evidence = {
        "seen": shown.seen,
        "task": work.uid if is_work else None,
        "risk": risk(studio, shown),
        "held": bool(flags.holding(shown.flags)),
        "flags": shown.flags,
        "notes": [*shown.notes, *_remarks(studio, shown)],
        "evidence": [(label, worded(text)) for label, text in points],
        "text": "" if entry == work and is_work else studio.body(entry),
        "results": results(studio, shown),
        "note": _note(studio, work),
        "rejections": feedback.rejections(studio, work),
        "deliverables": list(_deliverables(studio, work, hand_in)) if is_work else [],
        "snapshots": hand_in["snapshots"] if hand_in else [],
        "left_out": {},
        "files": [],
        "diff": "",
        "plan": None,
    }
    if entry.type == plans.PLAN:
        found["plan"] = plan = plan_view.of_plan(studio, entry)
        found["flags"], found["notes"] = plan["flags"], plan["notes"]
    if hand_in:
        _add_code(studio, work, hand_in, found)
        _add_entries(studio, work, hand_in, found)
    if len(found["diff"]) > LONGEST_DIFF:
        found["diff"] = unified_diff.within(found["diff"], LONGEST_DIFF)
        found["notes"].append(
            "Its longest files are cut. `git show` of its snapshot has all of it."
        )
    return found


def _remarks(studio: Studio, shown: Sight) -> Iterator[str]:
    task, story = shown.work, worklog.story(studio, shown.work)
    if not worklog.is_work(studio, task):
        return
    yield from (f"{standing.dispute_text(veto)}." for veto in standing.disputes(studio, task))
    if task.status == "review" and (started := unattended.last_start(studio, task.uid)):
        for below in map(studio.index.get, stacking.awaited(studio, started)):
            yield f"It builds on {below.label}, and lands after that. The diff is its own part."
    if above := stacking.resting_on(studio, task.uid):
        yield f"What is built on it is done again if you reject it: {_labels(above)}."
    if aside := held_entries.offered(studio, task):
        changes = terminal.count(len(aside), "file")
        yield f"Its changes to {changes} of the vault take effect only when you accept it."
    if story.hand_in and rigging.is_inherited(shown.flags):
        for other, found in rigging.sources(studio, task, story.hand_in):
            place = flags.place_of(found)
            yield f"Its base has the work of {other.label}, which rigged a check at {place}."
    if story.hand_in is None:
        if story.workers and task.status != "done":
            yield "No snapshot of it has been handed in, so there is no diff."
    elif not trials.apply_to(studio, task, story.hand_in):
        if story.hand_in["snapshots"] and task.texts("checks"):
            yield "Its project has the trials off, so its checks ran in the live folder."
    elif shown.tried is None and flags.of_trials(studio, task) is None:
        yield "Its checks and trials have not run yet."


def redoing(above: list[Entry]) -> str:
    """For whoever has rejected the work below these tasks."""
    return f"What was built on it will be done again: {_labels(above)}." if above else ""


def _labels(tasks: list[Entry]) -> str:
    return ", ".join(task.label for task in tasks)


def _add_code(studio: Studio, task: Entry, hand_in: HandIn, found: Evidence) -> None:
    found["files"] += hand_in["files"]
    for number, snapshot in enumerate(hand_in["snapshots"]):
        trees = snapshots.repository_of(studio, snapshot)
        if trees is None:
            found["notes"].append(f"Its snapshot of {snapshot['repo']} is not on this machine.")
            continue
        sides = snapshot["base"], snapshot["tree"]
        changed, suites = trees.changes(*sides), terms.of_task(studio, task).suites
        as_text = _to_show_as_text(trees, suites, *sides)[: hand_ins.MOST_FILES]
        lead = hand_ins.path_lead(hand_in["snapshots"], number)
        found["diff"] += trees.diff(*sides, as_text, lead)
        named = (path for path in changed if suites.is_named(path) and suites.is_code(path))
        if own_judges := [path for path in named if not suites.is_examiner(path)]:
            found["notes"].append(
                f"It changes {_some(own_judges)}, which a check names. If that does the checking, "
                "the trials cannot tell whether it was weakened: list it in `test_config`."
            )
        if uncommitted := [p for p in snapshots.uncommitted(trees, snapshot) if p in changed]:
            found["notes"].append(f"Uncommitted when it was handed in: {_some(uncommitted)}.")
        if snapshot["worktree"]:
            where = f"{snapshot['worktree']}, on the branch {snapshot['branch']}"
            found["notes"].append(f"It was done in the worktree {where}. Accepting merges it.")
        if details := snapshots.details_of(trees, snapshot):
            found["left_out"] |= {
                hand_ins.storable_text(lead + path): why for path, why in details.left_out.items()
            }


def _to_show_as_text(trees: Trees, suites: Suites, old: str, new: str) -> list[str]:
    """Code, whatever bytes it holds, and text that an attribute calls binary."""
    counts, changes = trees.line_counts(old, new), trees.changes(old, new)
    opaque = {path: sides for path, sides in changes.items() if counts[path] == (0, 0)}
    hidden = {edit.path for edit in hand_ins.edits_in(trees, opaque) if edit.before or edit.after}
    return [path for path in changes if path in hidden or suites.is_code(path)]


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
    return hand_ins.storable_text(", ".join(paths[:5])) + more


def _add_entries(studio: Studio, task: Entry, hand_in: HandIn, found: Evidence) -> None:
    found["files"] += (
        {"path": each["path"], "added": each["added"], "removed": each["removed"]}
        for each in hand_in["entries"]
    )
    if digest := hand_in["entries_diff"]:
        path = entries_diff_path(task.uid, digest)
        stored = files.contents(studio.root / path) or b""
        if content_hash(stored) == digest:
            found["diff"] += stored.decode(errors="replace")
        else:
            found["notes"].append(f"{path}, the diff of its entries, is missing or was changed.")


def results(studio: Studio, shown: Sight) -> list[Ran]:
    if shown.tried and shown.tried.outcomes:
        return [_ran(outcome) for outcome in shown.tried.outcomes]
    written = worklog.story(studio, shown.work).receipts[-1:]
    if not (written and receipts.is_genuine(studio, written[0])):
        return []
    receipt = studio.index.get(written[0]["data"]["receipt"])
    sections = re.findall(r"(?ms)^## Check \d+: ([^\n]*)\n\n(.*?)(?=^## |\Z)", studio.body(receipt))
    found: list[Ran] = []
    for result, (ending, code) in zip(receipt.fields.get("results") or (), sections, strict=False):
        command = str(result["command"])
        lines = [line.removeprefix("    ") for line in code.strip("\n").split("\n")]
        output = "\n".join(lines[max(1, len(command.splitlines())) :])
        passed = str(result["exit_code"]) == "0" and "stopped" not in result
        found.append({"command": command, "passed": passed, "ending": ending, "output": output})
    return found


def _ran(outcome: checks.Outcome) -> Ran:
    passed, ending = not checks.has_failed(outcome), checks.ending(outcome)
    return {
        "command": outcome["command"],
        "passed": passed,
        "ending": ending,
        "output": outcome["tail"],
    }


def _note(studio: Studio, task: Entry) -> str:
    moves = (
        e["data"] for e in reversed(studio.log.history(task.uid)) if e["type"] == worklog.MOVED
    )
    return str(next((data.get("reason", "") for data in moves if data["to"] == "review"), ""))


def _deliverables(studio: Studio, task: Entry, hand_in: HandIn | None) -> Iterator[Delivered]:
    """Less those that the diff shows. With no repository, files that its checks name count too."""
    try:
        folder = checks.workplace(studio, task)
    except Refused:
        return
    names = task.texts("deliverables")
    if not (hand_in and hand_in["snapshots"]):
        named = sorted(word for word in words_of(task.texts("checks")) if "/." not in f"/{word}")
        names += [word for word in named if word not in names and os.path.isfile(folder / word)]
    in_diff = {file["path"] for file in hand_in["files"]} if hand_in else set()
    aside = held_entries.names_offered(studio, task)
    for name in (name for name in names if name not in aside):
        entry = studio.index.find(name) if is_uid(name) else None
        if entry and entry.area != RECYCLED:
            yield {
                "name": name,
                "title": entry.title,
                "content": plain_text.within(studio.body(entry), LONGEST_CONTENT),
            }
        elif name not in in_diff:
            content = _content(folder, name, terms.of_task(studio, task).suites)
            yield {"name": name, "title": name, "content": content}


def _content(folder: Path, name: str, suites: Suites) -> str | None:
    """Anyone may list a deliverable, so one outside the work's folder is named and not read."""
    path = Path(os.path.realpath(folder / os.path.expanduser(name)))
    if not path.exists():
        return None
    inside = path.is_relative_to(folder.resolve())
    if not inside or any(part.startswith(".") for part in path.relative_to(folder.resolve()).parts):
        return "(hidden, or outside the folder of the work, so not shown)"
    if suites.is_private(path.name):
        return "(named like a credential, so not shown)"
    if path.is_dir():
        return "\n".join(sorted(os.listdir(path))[:200])
    if not (path.is_file() and os.access(path, os.R_OK)):
        return "(cannot be read)"
    with path.open("rb") as file:
        content = file.read(LONGEST_CONTENT)
    if b"\0" in content:
        return f"(not text, {path.stat().st_size:,} bytes)"
    text = str(plain_text.inert(redacted(content.decode("utf-8-sig", "replace"))))
    rest = path.stat().st_size - len(content)
    return f"{text}\n[{rest:,} more bytes are not shown]" if rest > 0 else text


def has_failed(studio: Studio, shown: Sight) -> bool:
    is_criticised = bool(worklog.story(studio, shown.work).criticism)
    return is_criticised or any(not ran["passed"] for ran in results(studio, shown))


def changed_files(studio: Studio, task: Entry) -> list[ChangedFile]:
    hand_in = worklog.story(studio, task).hand_in
    return [*hand_in["files"], *hand_in["entries"]] if hand_in else []


def risk(studio: Studio, shown: Sight) -> int:
    """Held work first, by its own flags; then failed, vetoed or flagged; then by its size."""
    if not worklog.is_work(studio, shown.work):
        return 0
    was_vetoed = bool(worklog.story(studio, shown.work).vetoes)
    lines = sum(file["added"] + file["removed"] for file in changed_files(studio, shown.work))
    holds = bool(flags.holding(shown.flags)) + len(flags.ids(rigging.own_holds(shown.flags)))
    # Each weight is more than all the later ones together.
    rank = 8 * holds + 4 * has_failed(studio, shown) + 2 * was_vetoed + bool(shown.flags)
    return rank * 10**6 + min(lines + 1, 10**6 - 1)
