"""The entries that a task's workers changed, before and after."""

from collections.abc import Iterator
from typing import NamedTuple

from common.studio import Studio
from formats import unified_diff
from formats.credentials import redacted
from rules.work import worklog
from rules.work.marks import ChangedEntry
from store import versions
from store.entry import Entry, without_nav
from store.events import Logged
from store.queries import hand_ins
from store.versions import Version

MOST_ENTRIES = 200
LONGEST_DIFF = 2**20


class VaultChanges(NamedTuple):
    entries: list[ChangedEntry]
    diff: str
    notes: list[str]


def since(studio: Studio, task: Entry, mark: str) -> VaultChanges:
    story = worklog.story(studio, task)
    hands = story.workers | {
        actor.uid
        for actor in studio.actors.registered.values()
        if actor.kind == "commission" and actor.registered_by in story.workers
    }
    earlier, notes = versions.changed_since(studio.root, studio.index, mark), []
    if earlier is None:
        written = hand_ins.events_by(studio.log, hands, story.began_at)
        earlier = dict.fromkeys(_paths_in(written))
        if any(_is_work_of(studio, task, hands, path) for path in earlier):
            notes.append("This machine has no earlier version of its entries, so they show whole.")
    elsewhere = {
        (entry["path"], entry["after"])
        for event in hand_ins.after(studio.log, story.began_at)
        if event["subject"] != task.uid
        for entry in event["data"]["hand_in"]["entries"]
    }
    entries, diffs = [], []
    for path, before in earlier.items():
        now = studio.peek_path(path)
        if (path, now and now.hash) not in elsewhere and _is_work_of(studio, task, hands, path):
            entry, diff = _compared(studio, path, before, now)
            entries.append(entry)
            diffs.append(redacted(diff).removesuffix("\n") + "\n")
            if diffs[-1].count("\n") < diff.count("\n"):
                notes.append(f"{path} holds a private key, so the rest of its diff is not shown.")
    text = "".join(diffs)
    if len(entries) > MOST_ENTRIES or len(text) > LONGEST_DIFF:
        notes.append(f"It changed {len(entries):,} entries, which is more than is kept or shown.")
    return VaultChanges(entries[:MOST_ENTRIES], unified_diff.within(text, LONGEST_DIFF), notes)


def _paths_in(events: list[Logged]) -> Iterator[str]:
    for event in events:
        yield from (c["path"] for c in event["data"].get("changes", ()) if c.get("uid"))


def _is_work_of(studio: Studio, task: Entry, hands: set[str], path: str) -> bool:
    """Not a record that tools keep, nor what only others wrote. A hand edit may be anyone's."""
    entry = studio.peek_path(path)
    uid = entry.uid if entry else path.rpartition("/")[2].removesuffix(".md")
    if uid == task.uid or path.startswith("recycle/"):
        return False
    if entry and entry.area == "vault" and studio.capsule(entry.type).made_by:
        return False
    began = worklog.story(studio, task).began_at
    writes = [
        (event, change)
        for event in studio.log.history(uid)
        if event["clock"] > began
        for change in event["data"].get("changes", ())
        if change["path"] == path
    ]
    edits = (event for event, _ in writes if event["type"] not in (worklog.CLAIMED, worklog.MOVED))
    is_by_hand = not writes or writes[-1][1]["after"] != (entry and entry.hash)
    return is_by_hand or any(event["actor"] in hands for event in edits)


def _compared(
    studio: Studio, path: str, before: Version | None, now: Entry | None
) -> tuple[ChangedEntry, str]:
    import difflib

    old = before.content.decode(errors="replace") if before else ""
    new = studio.text(now) if now else ""
    names = f"a/{path}" if before else "/dev/null", f"b/{path}" if now else "/dev/null"
    sides = (without_nav(text).splitlines() for text in (old, new))
    lines = list(difflib.unified_diff(next(sides), next(sides), *names, lineterm=""))
    entry: ChangedEntry = {
        "path": path,
        "added": sum(line.startswith("+") for line in lines[2:]),
        "removed": sum(line.startswith("-") for line in lines[2:]),
        "before": before.hash if before else None,
        "after": now.hash if now else None,
    }
    return entry, "\n".join([f"diff --git a/{path} b/{path}", *lines, ""])
