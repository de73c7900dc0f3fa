"""Done is proven: the gates on the way there, and what each finished task rests on."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from common.studio import Studio
from errors import Objection
from rules import ERROR, WARNING, Check, Problem, Write
from rules.authority import principals
from rules.proof import deliverables, independence, receipts, requirements
from rules.work import worklog
from store.entry import RECYCLED, Entry
from store.events import Logged

VERIFIED, CHANGED_SINCE, BY_PERSON = "verified", "changed-since", "closed-by-person"
IMPORTED, UNVERIFIED = "imported", "claimed-unverified"
PASSED, FAILED = "passed", "failed"  # of work that is still open
LABELS = {
    VERIFIED: "verified",
    CHANGED_SINCE: "verified, changed since",
    BY_PERSON: "closed by a person",
    IMPORTED: "imported, unverified",
    UNVERIFIED: "claimed, unverified",
    PASSED: "passed",
    FAILED: "failed",
}


class Proof(NamedTuple):
    state: str
    by: str = ""  # the name of the verifier, or of the person who closed it
    receipts: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return LABELS[self.state]


def proofs(studio: Studio, entries: Iterable[Entry], files: bool = True) -> dict[str, Proof]:
    """By uid, for those of the entries that are done, or open with a receipt. Without `files` no
    deliverable is read, and `changed-since` is never the answer."""
    tasks = [
        e for e in entries if e.status in ("done", *worklog.HELD) and worklog.is_work(studio, e)
    ]
    stories, found = worklog.stories(studio, tasks), {}
    for task in tasks:
        story = stories[task.uid]
        if task.status == "done":
            found[task.uid] = _of_finished(studio, task, story, files)
        elif story.receipts and receipts.is_genuine(studio, last := story.receipts[-1]):
            data = last["data"]
            if data["verdict"] != "pass":
                found[task.uid] = Proof(FAILED, last["actorname"], (data["receipt"],))
            elif data["criteria"] == receipts.criteria_hash(task) and not (
                files and deliverables.changed_since(studio, task, last)
            ):
                found[task.uid] = Proof(PASSED, last["actorname"], (data["receipt"],))
    return found


def _of_finished(studio: Studio, task: Entry, story: worklog.Story, files: bool) -> Proof:
    """By what was true when it closed: nothing that happens to others later can undo it."""
    closing = story.closing
    if closing is None or requirements.changed_by_hand(studio, task):
        return Proof(UNVERIFIED)
    if closing["type"] == worklog.IMPORTED:
        return Proof(IMPORTED)
    passes = _rested_on(studio, task, story, closing)
    if passes and all(receipts.is_genuine(studio, event) for event in passes):
        moved_on = files and deliverables.changed_since(studio, task, passes[-1])
        names = ", ".join(dict.fromkeys(event["actorname"] for event in passes))
        uids = tuple(dict.fromkeys(event["data"]["receipt"] for event in passes))
        return Proof(CHANGED_SINCE if moved_on else VERIFIED, names, uids)
    if (
        not passes
        and worklog.is_person(studio, closing["actor"])
        and principals.is_genuine(studio, closing)
    ):
        return Proof(BY_PERSON, closing["actorname"])
    return Proof(UNVERIFIED)


def _rested_on(studio: Studio, task: Entry, story: worklog.Story, closing: Logged) -> list[Logged]:
    if closing["type"] == worklog.MOVED:
        known = {event["id"]: event for event in story.receipts}
        ids = closing["data"].get("passes", [])
        found = [[known[id]] if id in known else studio.log.select("id = ?", id) for id in ids]
        return [events[0] for events in found] if all(found) else []
    deciding = [event for event in receipts.decisive(studio, task).values() if event]
    earlier = [e for e in deciding if e["clock"] < closing["clock"]]
    return earlier if all(event["data"]["verdict"] == "pass" for event in earlier) else []


def unfinished(studio: Studio, uids: Iterable[str]) -> set[str]:
    """Those that other work must still wait for. A `done` that was only typed does not count."""
    found = {uid: studio.index.find(uid) for uid in uids}
    proven = proofs(studio, (e for e in found.values() if e and e.status == "done"), files=False)
    return {
        uid
        for uid, entry in found.items()
        if entry is None
        or (entry.meta_status != "Done" and entry.area != RECYCLED)
        or (uid in proven and proven[uid].state == UNVERIFIED)
    }


def waits_for(studio: Studio, task: Entry) -> Iterator[Objection]:
    for uid in sorted(unfinished(studio, task.texts("depends_on"))):
        other = studio.index.find(uid)
        state = other and (LABELS[UNVERIFIED] if other.status == "done" else other.status or "open")
        yield Objection(
            f"{task.label} depends on {other.label if other else uid}, which is {state or 'gone'}.",
            f"Finish that first, or run `edit {task.uid} --remove depends_on={uid}`.",
        )


def dependencies_done(studio: Studio, write: Write) -> Iterator[Objection]:
    sent_back = write.before and write.before.status == "review" and write.after.status != "done"
    if not sent_back and not write.actor.principal:
        yield from waits_for(studio, write.after)


def verified(studio: Studio, write: Write) -> Iterator[Objection]:
    entry, actor = write.after, write.actor
    yield from requirements.as_claimed(studio, write.before or entry)
    if worklog.is_work(studio, entry) and independence.is_own(studio, actor, entry):
        return
    yield from receipts.shortfalls(studio, entry)
    if not independence.executors(studio, entry) and not worklog.is_person(studio, actor.uid):
        # Nobody claimed it, so whoever closes it is taken to have done it.
        for written in filter(None, receipts.decisive(studio, entry).values()):
            verifier = studio.actors.resolve(written["actor"])
            yield from independence.apart_from(studio, verifier, [actor.uid], entry.label)


def unproven_done(studio: Studio) -> Iterator[Problem]:
    done = worklog.in_status(studio, "done")
    proven = proofs(studio, done, files=False)
    for task in done:
        if proven[task.uid].state == UNVERIFIED and not requirements.changed_by_hand(studio, task):
            if worklog.story(studio, task).closing:
                message = "it is done, and the receipt that this rested on is missing or changed"
                fix = f"Restore the receipt from git, or run `transition {task.uid} accepted`."
            else:
                message = "`done` was typed by hand: it is claimed, unverified"
                fix = (
                    f"A principal runs `make accept ID={task.uid}`; or someone else runs `verify"
                    f" {task.uid}`, and then `transition {task.uid} done` closes it."
                )
            yield Problem(task.path, message, fix, "status")


def typed_reviews(studio: Studio) -> Iterator[Problem]:
    tasks = worklog.in_status(studio, "review")
    stories = worklog.stories(studio, tasks)
    for task in tasks:
        if stories[task.uid].status not in ("", "review") and not stories[task.uid].receipts:
            message = "this was handed in by hand, so nobody was told that it awaits verification"
            fix = f"A principal runs `make accept`, or someone else runs `verify {task.uid}`."
            yield Problem(task.path, message, fix, "status")


def _retyped(studio: Studio) -> Iterator[Problem]:
    """Another type has no gates, so it would take claimed work off the board unproven."""
    once_claimed = "uid IN (SELECT subject FROM events WHERE type = ?) AND +area = 'vault'"
    other = "type NOT IN (SELECT value FROM json_each(?))"
    kinds = json.dumps(worklog.types(studio))
    for entry in studio.index.select(f"{once_claimed} AND {other}", worklog.CLAIMED, kinds):
        if worklog.story(studio, entry).status in worklog.HELD:
            fix = f"Put the type back. To drop the work, run `transition {entry.uid} cancelled`."
            message = f"this was claimed as work, and then made a {entry.type} by hand"
            yield Problem(entry.path, message, fix, "type")


GATES = {"verified": verified, "dependencies_done": dependencies_done}
CHECKS = [
    Check("task.typed-review", WARNING, "Work was handed in and nobody told", typed_reviews),
    Check("task.retyped", ERROR, "Claimed work was given another type by hand", _retyped),
    Check("task.unproven-done", ERROR, "A task is done and nothing proves it", unproven_done),
]
