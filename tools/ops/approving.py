"""Approve or reject an entry. Both need the lock."""

from collections.abc import Mapping, Sequence
from typing import Any

from common import terminal
from common.changes import edited
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from ops import planning, remembering
from ops.signing import commit_act
from rules import writes
from rules.agents import mail, memories
from rules.authority import approvals, principals
from rules.proof import independence
from rules.vault import decisions, evolution
from rules.work import feedback, plans, unattended, worklog
from rules.work.feedback import Comment
from rules.work.marks import Flag
from store.entry import Entry, Fields
from store.events import Actor, Event
from store.journal import Change


def approval_changes(studio: Studio, actor: Actor, entry: Entry) -> tuple[list[Change], Entry]:
    """What approving would make of the entry, if the gates allow it. It needs no lock."""
    rules = approvals.policy(studio, entry.type)
    fields: Fields = {}
    if rules.locks and not entry.locked:
        fields["locked"] = True
    if entry.status in rules.moves:
        fields["status"] = rules.moves[entry.status]
    with approvals.approving(studio, entry.uid):
        return allowed_changes(studio, actor, entry, fields)


def may_be_rejected(studio: Studio, entry: Entry) -> bool:
    has_way_back = entry.status in approvals.policy(studio, entry.type).rejects
    return has_way_back or "approved" not in studio.capsule(entry.type).gates.get(entry.status, ())


def approve(
    studio: Studio, actor: Actor, entry: Entry, key: str | None = None, despite: Sequence[Flag] = ()
) -> Entry:
    """`despite` are the flags that hold a run's work, which its decision's approval overrules."""
    changes, after = approval_changes(studio, actor, entry)
    if after.type == "decision" and after.status == "accepted":
        changes += decisions.supersessions(studio, after)
    if after.type == "capsule":
        changes += evolution.enactment(studio, after)
    data: dict[str, Any] = {
        "content": approvals.content_digest(studio, after),
        "status": after.status,
    }
    if approvals.policy(studio, entry.type).locks:
        data["locked_at"] = after.hash
    if entry.type == plans.PLAN:
        data["tasks"], tasks = planning.enactment(studio, actor, entry)
        changes += tasks
    if hand_in := worklog.story(studio, entry).hand_in:
        data["hand_in_id"] = hand_in["id"]
    if despite:
        data["despite"] = list(despite)
    event = Event(principals.APPROVED, actor, entry.uid, data)
    authors = [] if worklog.is_work(studio, entry) else _authors(studio, actor, entry)
    text = f"{entry.label} is approved."
    notices = (mail.message(actor, author, text, subject=entry.uid) for author in authors)
    commit_act(studio, changes, event, *notices, key=key)
    return after


def reject(
    studio: Studio,
    actor: Actor,
    entry: Entry,
    reason: str,
    key: str | None = None,
    comments: Sequence[Comment] = (),
    remember: bool = False,
) -> Entry:
    """Its makers keep the reason in their memories. Only to `remember` it puts it before them in
    all their later work."""
    if not reason.strip():
        raise BadInput("The reason is empty.", "Say what should be different next time.")
    target = approvals.policy(studio, entry.type).rejects.get(entry.status)
    if not may_be_rejected(studio, entry):
        create = Call("create", entry.type, "TITLE")
        fix = Fix("To take it back, make another that supersedes it: ", create, ".")
        raise Refused(f"{entry.label} is already {entry.status}.", fix)
    changes, after = allowed_changes(studio, actor, entry, {"status": target} if target else {})
    data: dict[str, Any] = (
        {"reason": reason, "comments": list(comments)} if comments else {"reason": reason}
    )
    event = Event(principals.REJECTED, actor, entry.uid, data)
    lead = f"{actor.name} rejected {entry.label}: "
    text = lead + feedback.with_comments(reason, list(comments))
    authors = _authors(studio, actor, entry)
    notices = [mail.message(actor, author, text, subject=entry.uid) for author in authors]
    # A commission that has shut down cannot be told, and its role still learns.
    makers = filter(None, map(studio.actors.by_uid, sorted(independence.executors(studio, entry))))
    for owner in dict.fromkeys(
        _memory_of(studio, entry, maker) for maker in makers if maker.kind != "human"
    ):
        lesson = terminal.shorten(text if remember else lead + reason, memories.MAX_MEMORY)
        episode = remembering.new_episode(studio, owner, actor, lesson, "correction", entry.uid)
        changes.append(
            remembering.appending(studio, owner, [episode._replace(passing=not remember)])
        )
    commit_act(studio, changes, event, *notices, key=key)
    return after


def _memory_of(studio: Studio, entry: Entry, maker: Actor) -> memories.Owner:
    """A run's decision stands for its agent's work. The executor's memory is its role's."""
    if finished := unattended.queued(studio).get(entry.uid):
        terms = studio.log.get(finished["causationid"])["data"]
        maker = studio.actors.resolve(terms.get("agent", unattended.EXECUTOR))
    is_crew = maker.name in (unattended.EXECUTOR, unattended.DISPATCHER)
    return memories.of_role(unattended.EXECUTOR) if is_crew else memories.of_actor(maker)


def _authors(studio: Studio, principal: Actor, entry: Entry) -> list[Actor]:
    makers = sorted(independence.executors(studio, entry))
    return [actor for uid in makers if (actor := mail.reachable(studio, uid, but=principal))]


def allowed_changes(
    studio: Studio, actor: Actor, entry: Entry, fields: Mapping[str, Any]
) -> tuple[list[Change], Entry]:
    if not fields:
        return [], entry
    change = edited(studio, entry, fields)
    return [change], writes.allow(studio, actor, entry, change)
