"""The review screen: the queue, riskiest first, and all that one item's page shows and offers."""

from typing import TypedDict

from common import terminal
from common.studio import Studio
from errors import Call, Objection
from formats import safe_html
from ops import accepting, approving
from ops.proof import sight
from rules.proof import deliverables, flags, standing
from rules.work import stacking, unattended, worklog
from store.entry import Entry
from store.events import Actor
from store.queries import upkeep
from views import advice, attention, diff_pages, entry_pages, work_evidence
from views.attention import Need
from views.snapshot import Snapshot
from views.work_evidence import Evidence

LONGEST_QUEUE = 200


class Queued(TypedDict):
    uid: str  # what an act names
    work: str  # the same, or the task for which a run's decision stands
    title: str
    what: str
    by: str
    principal: str
    risk: int
    held_by: list[str]  # the ids of flags
    has_failed: bool
    is_untried: bool
    mark: str  # changes whenever anything happens to it
    added: int
    removed: int


class Queue(TypedDict):
    items: list[Queued]
    total: int


class Item(TypedDict):
    uid: str
    work: str
    title: str
    what: str
    project: tuple[str, str] | None  # uid and title
    evidence: Evidence  # less its diff, which follows
    diff: diff_pages.ShownDiff
    html: str  # a task's own text
    decision_html: str  # all that an approval covers
    accept_label: str
    overrules: str  # whose verdict accepting would set aside
    obstacles: list[advice.Lack]  # why accepting cannot succeed
    may_reject: bool
    commands: dict[str, str]  # accept and reject, as they are typed


def queue(studio: Studio, person: Actor | None) -> Queue:
    theirs = [
        need
        for need in attention.to_judge(studio)
        if not (person and need.principal and need.principal != person.name)
    ]
    entries = {e.path: e for e in upkeep.at_paths(studio.index, [n.path or "" for n in theirs])}
    waiting = [(need, entries[need.path]) for need in theirs if need.path in entries]
    # Only work has a risk, so the rest need not be looked at once the queue is full.
    work = [each for each in waiting if _is_about_work(studio, each[1])]
    rest = [each for each in waiting if not _is_about_work(studio, each[1])]
    weighed = [*work, *rest[: max(LONGEST_QUEUE - len(work), 0)]]
    worklog.stories(studio, (entry for _, entry in weighed))
    items = sorted((_queued(studio, *each) for each in weighed), key=lambda each: -each["risk"])
    items = stacking.in_landing_order(studio, items, lambda each: each["uid"])
    return {"items": items[:LONGEST_QUEUE], "total": len(waiting)}


def _is_about_work(studio: Studio, entry: Entry) -> bool:
    return worklog.is_work(studio, entry) or entry.uid in unattended.queued(studio)


def _queued(studio: Studio, need: Need, entry: Entry) -> Queued:
    shown = sight.at_a_glance(studio, entry)
    story = worklog.story(studio, shown.work)
    files = work_evidence.changed_files(studio, shown.work)
    return {
        "uid": entry.uid,
        "work": shown.work.uid,
        "title": shown.work.title,
        "what": _what(studio, entry),
        "by": ", ".join(sorted(map(studio.actors.name_of, story.workers or story.authors))),
        "principal": need.principal,
        "risk": work_evidence.risk(studio, shown),
        "held_by": flags.ids(flags.holding(shown.flags)),
        "has_failed": work_evidence.has_failed(studio, shown),
        "is_untried": entry == shown.work and accepting.awaits_trials(studio, entry),
        "mark": f"{entry.uid} {shown.last_event} {shown.work.hash}",
        "added": sum(file["added"] for file in files),
        "removed": sum(file["removed"] for file in files),
    }


def _what(studio: Studio, entry: Entry) -> str:
    if run := unattended.queued(studio).get(entry.uid):
        outcome = run["data"]["outcome"]
        return "run waiting to land" if outcome == unattended.QUEUED else f"run: {outcome}"
    if worklog.is_work(studio, entry) and entry.status == "done":
        return f"{entry.type} marked done"
    return entry.type.replace("-", " ")


def item(snapshot: Snapshot, person: Actor | None, entry: Entry) -> Item:
    """With no person, it offers what any principal could do."""
    studio = snapshot.studio
    found = work_evidence.of_entry(studio, entry, snapshot.wording)
    work = studio.index.get(found["task"]) if found["task"] else entry
    home = deliverables.repo_holder(studio, work) if found["task"] else None
    judge = person if person and person.principal else next(iter(studio.actors.principals()), None)
    obstacles = accepting.obstacles(studio, judge, entry) if judge else []
    if entry == work:
        obstacles += _failures(found)
    seen = ("--seen", found["seen"])
    accept = Call("accept", entry.uid, *seen, by_person=True)
    reject = Call("approve", entry.uid, "--reject", "why", by_person=True)
    return {
        "uid": entry.uid,
        "work": work.uid,
        "title": work.title,
        "what": _what(studio, entry),
        "project": (home.uid, home.title) if home and home != work else None,
        "evidence": {**found, "diff": "", "text": ""},
        "diff": diff_pages.of_evidence(studio, found),
        "html": _own_text(snapshot, work) if found["task"] else "",
        "decision_html": _whole_html(snapshot, entry, found["text"]),
        "accept_label": _accept_label(studio, entry, found),
        "overrules": _overruled(studio, work) if found["task"] else "",
        "obstacles": [advice.lack(studio, each) for each in obstacles],
        "may_reject": approving.may_be_rejected(studio, entry),
        "commands": {"accept": snapshot.wording(accept), "reject": snapshot.wording(reject)},
    }


def _failures(found: Evidence) -> list[Objection]:
    """Checks that ran in the live folder may pass by now. On a snapshot they would fail again."""
    causes = [
        f"{each['name']} is missing." for each in found["deliverables"] if each["content"] is None
    ]
    if found["snapshots"] and any(not ran["passed"] for ran in found["results"]):
        causes.insert(0, "Its checks fail.")
    return [Objection(" ".join(causes), "It cannot be accepted like this.")] if causes else []


def _own_text(snapshot: Snapshot, task: Entry) -> str:
    """Nothing, where it is only the template's empty headings."""
    body = entry_pages.body(snapshot.studio, task)
    says_something = any(line.strip() and not line.startswith("#") for line in body.splitlines())
    return _whole_html(snapshot, task, body) if says_something else ""


def _whole_html(snapshot: Snapshot, entry: Entry, text: str) -> str:
    return safe_html.with_the_undrawn(snapshot.html(entry, text), text)


def _accept_label(studio: Studio, entry: Entry, found: Evidence) -> str:
    if run := unattended.queued(studio).get(entry.uid):
        return "Accept and land" if run["data"]["outcome"] == unattended.QUEUED else "Approve"
    if found["plan"]:
        return f"Approve, and create {terminal.count(len(found['plan']['tasks']), 'task')}"
    if not found["task"]:
        return "Approve"
    if any(not ran["passed"] for ran in found["results"]):
        return "Accept, if its checks pass now"
    return "Accept" if entry.texts("checks") else "Accept on my word"


def _overruled(studio: Studio, task: Entry) -> str:
    criticism = worklog.story(studio, task).criticism
    vetoes = [criticism] if criticism else standing.disputes(studio, task)
    return ", ".join(dict.fromkeys(veto["actorname"] for veto in vetoes))
