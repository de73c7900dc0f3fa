"""All that needs a human, for TODO.md and the dashboard."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from common import terminal
from common.studio import Studio
from errors import Call
from host import clock
from rules.agents import mail
from rules.authority import adoption, approvals, principals
from rules.process import run_gates
from rules.proof import flags, standing
from rules.vault import evolution
from rules.work import dispatching, proposals, stacking, unattended, worklog
from store.entry import OWN, VAULT, Entry
from store.events import Actor
from store.queries import done_work, open_tasks
from views import live_runs

HEADINGS = {
    "check": "Work to check",
    "approve": "Approvals",
    "decide": "Decisions",
    "adopt": "Hand edits to adopt",
    "reply": "Replies you owe",
    "task": "Your tasks",
}
TO_JUDGE = ("check", "approve", "decide")


class Need(NamedTuple):
    kind: str  # a key of HEADINGS
    id: str  # a uid or, for a reply, the event's id
    title: str
    detail: str
    command: Call  # what settles it
    path: str | None = None
    principal: str = ""  # the name of the one whom it is for; empty if any will do


def needs(studio: Studio) -> list[Need]:
    found = {need.id: need for need in (*_own_tasks(studio), *_hand_edits(studio))}
    for run in unattended.queued(studio).values():
        found.pop(run["subject"], None)
    found |= {need.id: need for need in (*to_judge(studio), *_interrupted(studio))}
    ordered = [*found.values(), *_replies(studio, studio.actors.principals())]
    return sorted(ordered, key=lambda need: list(HEADINGS).index(need.kind))


def to_judge(studio: Studio) -> list[Need]:
    """The needs of the kinds in TO_JUDGE."""
    found = {need.id: need for need in _approvals(studio)}
    found |= {need.id: need for need in _to_check(studio)}  # accepting also approves
    for decision, run in unattended.queued(studio).items():  # the decision stands for its task
        found.pop(run["subject"], None)
        entry = studio.index.get(decision)
        if decision in found:
            found[decision] = found[decision]._replace(command=_accept(decision))
        elif run["data"]["outcome"] == unattended.QUEUED and approvals.approval(studio, entry):
            if stacking.awaited(studio, studio.log.get(run["causationid"])):
                continue  # it follows the work below it by itself
            found[decision] = _about(entry, "decide", "approved, not landed", _accept(decision))
    for moot, _ in dispatching.overtaken(studio):
        found.pop(moot.uid, None)
    return stacking.in_landing_order(studio, found.values(), lambda need: need.id)


def needs_of(studio: Studio, person: Actor | None, everyones: list[Need]) -> list[Need]:
    """Their own share of what `needs` gave. Whoever is not a person is shown it all."""
    if person is None or person.kind != "human":
        return everyones
    if person.principal:
        return [need for need in everyones if need.principal in ("", person.name)]
    return [*_replies(studio, [person]), *_tasks_owned(studio, [person])]


def awaiting_approval(studio: Studio) -> list[Entry]:
    found = []
    for kind, rules in approvals.policies(studio).items():
        found += studio.index.matching(
            type=kind, status=rules.waits, area=(VAULT, OWN), state="active", order="title"
        )
    wanting = [entry for entry in found if approvals.needs_approval(studio, entry)]
    granted = studio.log.matching(type=principals.APPROVED, subject=[e.uid for e in wanting])
    ever_approved = {event["subject"] for event in granted}  # one query spares one for each
    due = [e for e in wanting if e.uid not in ever_approved or not approvals.approval(studio, e)]
    return list({e.uid: e for e in (*due, *run_gates.awaiting_approval(studio))}.values())


def _accept(uid: str) -> Call:
    return Call("accept", uid, by_person=True)


def _close(uid: str) -> Call:
    return Call("transition", uid, "done", by_person=True)


def _about(entry: Entry, kind: str, detail: str, command: Call) -> Need:
    return Need(kind, entry.uid, entry.title, detail, command, entry.path)


def _to_check(studio: Studio) -> Iterator[Need]:
    candidates = (
        *worklog.in_status(studio, "review"),
        *worklog.irregularly_done(studio),
        *done_work.from_worktrees(studio.index, worklog.types(studio)),
    )
    tasks = list({task.path: task for task in candidates if task.state == "active"}.values())
    worklog.stories(studio, tasks)
    proofs = standing.proofs(studio, (task for task in tasks if task.status == "review"))
    for task in sorted(tasks, key=lambda task: (task.title, task.uid)):
        if task.status == "review":
            detail = _review_detail(studio, task, proofs.get(task.uid))
            yield _about(task, "check", detail, _accept(task.uid))
        elif vetoes := standing.disputes(studio, task):
            yield _about(task, "check", standing.dispute_text(vetoes[-1]), _accept(task.uid))
        elif _is_unproven(studio, task):
            yield _about(task, "check", "marked done, with no proof", _accept(task.uid))
        elif _is_unmerged(studio, task):
            yield _about(task, "check", "done in a worktree, and not merged", _accept(task.uid))


def _is_unmerged(studio: Studio, task: Entry) -> bool:
    hand_in = worklog.story(studio, task).hand_in
    if not (hand_in and any(os.path.isdir(each["worktree"]) for each in hand_in["snapshots"])):
        return False
    from ops.proof import merging  # it asks git, which few reads have cause to

    return merging.waiting(studio, task) is not None


def _is_unproven(studio: Studio, task: Entry) -> bool:
    is_typed = not worklog.story(studio, task).closing
    return is_typed and adoption.needs_verifying(studio, adoption.HandEdit(task, ["status"]))


def _review_detail(studio: Studio, task: Entry, proof: standing.Proof | None) -> str:
    story, facts = worklog.story(studio, task), []
    if story.workers:
        facts.append(f"by {_names(studio, story.workers)}")
    if proof:
        facts.append(f"{proof.label} by {proof.by}")
    else:
        facts.append("its receipt no longer stands" if story.receipts else "not verified yet")
    if held := flags.holding(flags.recorded(studio, task)):
        facts.append(f"held by {', '.join(flags.ids(held))}")
    if task.fields.get("approval_required"):
        facts.append("needs your approval")
    if end := proposals.awaited(studio).get(task.uid):
        facts.append(f"to be merged at {proposals.addresses(end['data']['proposal'])}")
        if not proposals.heeds_comments(studio, task.uid):
            facts.append("comments no longer send it back, until you reject it")
    return "; ".join(facts)


def _names(studio: Studio, uids: set[str]) -> str:
    return ", ".join(sorted(map(studio.actors.name_of, uids)))


def _approvals(studio: Studio) -> Iterator[Need]:
    for entry in (*awaiting_approval(studio), *evolution.unapproved(studio)):
        kind = "decide" if entry.type == "decision" else "approve"
        approve = Call("approve", entry.uid, by_person=True)
        yield _about(entry, kind, entry.type.replace("-", " "), approve)


def _hand_edits(studio: Studio) -> Iterator[Need]:
    for entry, names in adoption.pending(studio):
        detail = {"uid": "a new file", "status": f"marked {entry.status} by hand"}
        what = ", ".join(detail.get(name, name) for name in names)
        yield _about(entry, "adopt", what, Call("adopt", entry.uid, by_person=True))
    for event in adoption.reverted(studio):
        adopt = Call("adopt", event["id"][:8], by_person=True)
        yield Need("adopt", event["id"], event["data"]["path"], "reverted after a run", adopt)


def _interrupted(studio: Studio) -> Iterator[Need]:
    clear_up = Call("dispatch", by_person=True)
    for run in live_runs.orphaned(studio):
        if task := studio.index.find(run["task"] or ""):
            yield _about(task, "task", "its run was interrupted, and its work is kept", clear_up)


def _replies(studio: Studio, people: list[Actor]) -> Iterator[Need]:
    names = {person.uid: person.name for person in people}
    for event in mail.owed(studio).values():
        if name := names.get(mail.heir(studio, event["recipient"])):
            message = mail.summary(studio, event)
            detail = f"{message['from']} asked {name} on {message['time'][:10]}"
            answer = ("--reply-to", message["id"], "--body", "…")
            reply = Call("emit_event", "tropo.message.replied", *answer, by_person=True)
            title = terminal.shorten(message["body"], 200) or "A message with no text"
            yield Need("reply", message["id"], title, detail, reply, principal=name)


def _own_tasks(studio: Studio) -> Iterator[Need]:
    for asked in studio.index.matching(type="request", status="approved", area=VAULT):
        if approvals.approval(studio, asked):
            yield _about(asked, "task", "approved, for you to carry out", _close(asked.uid))
    yield from _tasks_owned(studio, studio.actors.principals())


def _tasks_owned(studio: Studio, people: list[Actor]) -> Iterator[Need]:
    owners = {name: worklog.named(studio, name) for name in open_tasks.owners(studio.index)}
    theirs = {name: actor.name for name, actor in owners.items() if actor and actor in people}
    for task in open_tasks.owned_by(studio.index, list(theirs)):
        facts = [task.text("priority")]
        if due := task.text("due"):
            facts.append(f"was due {due}" if due < clock.today() else f"due {due}")
        need = _about(task, "task", ", ".join(filter(None, facts)), _close(task.uid))
        yield need._replace(principal=theirs.get(task.text("owner"), ""))
