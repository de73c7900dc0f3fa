"""Done is proven: the gates on the way there, and what each finished task rests on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import ERROR, WARNING, Check, Problem, Write
from rules.authority import damage, principals
from rules.proof import deliverables, independence, receipts, requirements
from rules.work import worklog
from store.entry import RECYCLED, Entry
from store.events import Logged
from store.queries.work import claimed_and_not_of

VERIFIED, CHANGED_SINCE, BY_PERSON = "verified", "changed-since", "closed-by-person"
IMPORTED, UNVERIFIED = "imported", "claimed-unverified"
ON_WORD, OVERRULED, DISPUTED = "on-word", "overruled", "disputed"
PASSED, FAILED = "passed", "failed"  # of work that is still open
LABELS = {
    VERIFIED: "verified",
    CHANGED_SINCE: "verified, changed since",
    BY_PERSON: "closed by a person",
    IMPORTED: "imported, unverified",
    UNVERIFIED: "claimed, unverified",
    DISPUTED: "closed, disputed",
    PASSED: "passed",
    FAILED: "failed",
}


class Proof(NamedTuple):
    state: str
    by: str = ""  # the name of the verifier, or of the person who closed it
    receipts: tuple[str, ...] = ()
    despite: tuple[str, ...] = ()  # the flags that a principal overruled
    has_checks: bool = True

    @property
    def label(self) -> str:
        if self.state == OVERRULED:
            return f"accepted by {self.by} despite {', '.join(self.despite)}"
        if not self.has_checks and self.state in (ON_WORD, VERIFIED, CHANGED_SINCE):
            since = ", changed since" if self.state == CHANGED_SINCE else ""
            return f"accepted on {self.by}'s word{since}"
        return LABELS[self.state]

    @property
    def is_unproven(self) -> bool:
        return self.state in (UNVERIFIED, DISPUTED)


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
        elif story.receipts and (proof := _of_open(studio, task, story.receipts[-1], files)):
            found[task.uid] = proof
    return found


def _of_open(studio: Studio, task: Entry, last: Logged, files: bool) -> Proof | None:
    data = last["data"]
    if not receipts.is_genuine(studio, last):
        return None
    if data["verdict"] != "pass":
        return Proof(FAILED, last["actorname"], (data["receipt"],))
    if data["criteria"] != receipts.criteria_hash(task):
        return None
    if files and deliverables.changed_since(studio, task, last):
        return None
    return Proof(PASSED, last["actorname"], (data["receipt"],))


def _of_finished(studio: Studio, task: Entry, story: worklog.Story, files: bool) -> Proof:
    """By what was true when it closed: nothing that happens to others later can undo it."""
    closing = story.closing
    if closing is None or requirements.changed_by_hand(studio, task):
        return Proof(UNVERIFIED)
    if closing["type"] == worklog.IMPORTED:
        return Proof(IMPORTED)
    if disputes(studio, task):
        return Proof(DISPUTED)
    passes = _rested_on(studio, task, story, closing)
    if passes and all(receipts.is_genuine(studio, event) for event in passes):
        names = ", ".join(dict.fromkeys(event["actorname"] for event in passes))
        uids = tuple(dict.fromkeys(event["data"]["receipt"] for event in passes))
        if despite := closing["data"].get("despite"):
            return Proof(OVERRULED, despite["by"], uids, tuple(despite["flags"]))
        state = ON_WORD if closing["data"].get("on_word") else VERIFIED
        has_checks = state == VERIFIED and bool(task.fields.get("checks"))
        if files and deliverables.changed_since(studio, task, passes[-1]):
            state = CHANGED_SINCE
        return Proof(state, names, uids, has_checks=has_checks)
    if (
        not passes
        and worklog.is_person(studio, closing["actor"])
        and principals.is_genuine(studio, closing)
    ):
        return Proof(BY_PERSON, closing["actorname"])
    return Proof(UNVERIFIED)


def disputes(studio: Studio, task: Entry) -> list[Logged]:
    """What was said against the work in one clone while it was being closed in another."""
    story = worklog.story(studio, task)
    said = [*story.redefinitions, *story.vetoes]
    if not (said and story.closing and task.status == "done"):
        return []
    from store.queries.hand_ins import are_concurrent

    others = (veto for veto in said if veto["id"] != story.closing["id"])
    return [veto for veto in others if are_concurrent(studio.log, veto, story.closing)]


def dispute_text(veto: Logged) -> str:
    if veto["type"] == worklog.RECEIPT_WRITTEN:
        deed = "failed it"
    else:
        deed = "rejected it" if veto["type"] == principals.REJECTED else "changed what it requires"
    return f"{veto['actorname']} {deed} in one clone while it was closed in another"


def _rested_on(studio: Studio, task: Entry, story: worklog.Story, closing: Logged) -> list[Logged]:
    if closing["type"] == worklog.MOVED:
        known = {event["id"]: event for event in story.receipts}
        ids = closing["data"].get("passes", [])
        if missing := [id for id in ids if id not in known]:
            known |= {event["id"]: event for event in studio.log.matching(id=missing)}
        return [known[id] for id in ids] if known.keys() >= set(ids) else []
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
        or (uid in proven and proven[uid].is_unproven)
    }


@contextmanager
def building_on(studio: Studio, uids: Iterable[str]) -> Iterator[None]:
    """While the claim is judged of a run that is given the waiting work of these tasks."""
    studio.answers[building_on] = set(uids)
    try:
        yield
    finally:
        studio.answers.pop(building_on, None)


def waits_for(studio: Studio, task: Entry) -> Iterator[Objection]:
    given = studio.answers.get(building_on, set())
    for uid in sorted(unfinished(studio, task.texts("depends_on")) - given):
        other = studio.index.find(uid)
        if other is None:
            awaited = f"{uid}, which is gone"
        elif other.status == "done":
            awaited = f"{other.label}, which is {proofs(studio, [other], files=False)[uid].label}"
        else:
            awaited = f"{other.label}, which is {other.status or 'open'}"
        drop = Call("edit", task.uid, "--remove", f"depends_on={uid}")
        fix = Fix("Finish that first, or run ", drop, ".")
        yield Objection(f"{task.label} depends on {awaited}.", fix)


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
    if write.before and worklog.is_work(studio, entry):
        from rules.proof import flags  # no read has use for it

        yield from flags.objections(studio, write.before, flags.recorded(studio, write.before))
    if not independence.executors(studio, entry) and not worklog.is_person(studio, actor.uid):
        # Nobody claimed it, so whoever closes it is taken to have done it.
        for written in filter(None, receipts.decisive(studio, entry).values()):
            verifier = studio.actors.resolve(written["actor"])
            yield from independence.apart_from(studio, verifier, [actor.uid], entry.label)


def status_before_typing(studio: Studio, task: Entry) -> str:
    """Where a `done` that was only typed goes back to."""
    story = worklog.story(studio, task)
    return (
        "accepted" if story.imported else story.status or studio.capsule(task.type).start or "new"
    )


def unproven_done(studio: Studio) -> Iterator[Problem]:
    done = worklog.in_status(studio, "done")
    proven = proofs(studio, done, files=False)
    for task in done:
        if proven[task.uid].state == UNVERIFIED and not requirements.changed_by_hand(studio, task):
            is_closed = worklog.story(studio, task).closing is not None
            if (is_closed or damage.mentions(studio, task.uid)) and damage.is_in_doubt(studio):
                message = "it is done, and the damaged log cannot show what that rested on"
                fix = damage.MEND_FIRST
            elif is_closed:
                message = "it is done, and the receipt that this rested on is missing or changed"
                reopen = Call("transition", task.uid, "accepted")
                fix = Fix("Restore the receipt from git, or run ", reopen, ".")
            else:
                message = "`done` was typed by hand: it is claimed, unverified"
                put_back = Call("transition", task.uid, status_before_typing(studio, task))
                accept = Call("accept", task.uid, by_person=True)
                otherwise = Fix("If it is, a principal checks and closes it with ", accept, ".")
                fix = Fix("If it is not finished, put it back with ", put_back, ". ", otherwise)
            yield Problem(task.path, message, fix, "status")


def disputed_done(studio: Studio) -> Iterator[Problem]:
    done = worklog.in_status(studio, "done")
    worklog.stories(studio, done)
    for task in done:
        for veto in disputes(studio, task)[-1:]:
            accept = Call("accept", task.uid, by_person=True)
            reject = Call("approve", task.uid, "--reject", "why", by_person=True)
            fix = Fix("A principal settles it with ", accept, " or ", reject, ".")
            yield Problem(task.path, dispute_text(veto), fix, "status")


def typed_reviews(studio: Studio) -> Iterator[Problem]:
    tasks = worklog.in_status(studio, "review")
    stories = worklog.stories(studio, tasks)
    for task in tasks:
        if stories[task.uid].status not in ("", "review") and not stories[task.uid].receipts:
            message = "this was handed in by hand, so nobody was told that it awaits verification"
            accept, verify = Call("accept", by_person=True), Call("verify", task.uid)
            fix = Fix("A principal runs ", accept, ", or someone else runs ", verify, ".")
            yield Problem(task.path, message, fix, "status")


def retyped(studio: Studio) -> Iterator[Problem]:
    """Another type has no gates, so it would take claimed work off the board unproven."""
    kinds = worklog.types(studio)
    for entry in claimed_and_not_of(studio.index, studio.log, worklog.CLAIMED, kinds):
        if worklog.story(studio, entry).status in worklog.HELD:
            cancel = Call("transition", entry.uid, "cancelled")
            fix = Fix("Put the type back. To drop the work, run ", cancel, ".")
            message = f"this was claimed as work, and then made a {entry.type} by hand"
            yield Problem(entry.path, message, fix, "type")


GATES = {"verified": verified, "dependencies_done": dependencies_done}
CHECKS = [
    Check("task.typed-review", WARNING, "Work was handed in and nobody told", typed_reviews),
    Check("task.retyped", ERROR, "Claimed work was given another type by hand", retyped),
    Check("task.unproven-done", ERROR, "A task is done and nothing proves it", unproven_done),
    Check("task.disputed", ERROR, "A task was closed unaware of a veto", disputed_done),
]
