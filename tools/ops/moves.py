"""Move an entry along its lifecycle: the claim, the gates, and who is told."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from common.changes import edited
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Refused, refuse_if
from ops import signing
from rules import writes
from rules.agents import mail
from rules.proof import receipts
from rules.work import claims, worklog
from store.entry import Entry
from store.events import Actor, Event
from store.journal import Change

NEWS = {
    "review": "is ready for review",
    "done": "is done",
    "blocked": "is blocked",
    "cancelled": "is cancelled",
}


class Move(NamedTuple):
    """Judged and ready for `commit`. With no events there is nothing to do."""

    after: Entry
    changes: list[Change]
    events: list[Event]


def transition(
    studio: Studio,
    actor: Actor,
    entry: Entry,
    status: str,
    reason: str | None = None,
    holder: Actor | None = None,
) -> Entry:
    """Needs the lock, held since the entry was read."""
    move = prepare(studio, actor, entry, status, reason, holder)
    commit_move(studio, move)
    return move.after


def commit_move(studio: Studio, move: Move, key: str | None = None, signed: bool = False) -> None:
    """A principal signs for closing work, since their word alone can, and for a contract."""
    closes = move.after.status == "done" and worklog.is_work(studio, move.after)
    if move.events and (signed or closes or move.after.type == "contract"):
        signing.commit_as(studio, move.changes, *move.events, key=key)
    elif move.events:
        commit(studio, move.changes, *move.events)


def prepare(
    studio: Studio,
    actor: Actor,
    entry: Entry,
    status: str,
    reason: str | None = None,
    holder: Actor | None = None,
    fields: Mapping[str, Any] | None = None,
    body: str | None = None,
    append: str | None = None,
) -> Move:
    """`holder` asks outright for the claim to go to that actor. Other edits may ride along."""
    target = studio.capsule(entry.type).typed("status", status)
    is_work = worklog.is_work(studio, entry)
    if holder and not (is_work and target == "active"):
        raise BadInput("Only work that is made active can be claimed.", "Use the status `active`.")
    story = worklog.story(studio, entry)
    before, fields = entry, {**(fields or {}), "status": target}
    if is_work and entry.status == target != story.status and not story.imported:
        # The status was typed by hand, so the gates have yet to be passed.
        recorded = story.status or studio.capsule(entry.type).start
        if (recorded, target) == ("blocked", "done"):
            recorded = "active"  # or no receipt could ever make the typed `done` good
        before = entry._replace(status=recorded, fields={**entry.fields, "status": recorded})
    held = claims.hold(studio, before) if is_work else None
    if is_work and target == "active":
        holder = holder or _implied_holder(studio, actor, before, held)
    if holder:
        _require_may_give(studio, actor, before, holder, held)
        owner = worklog.named(studio, entry.text("owner"))
        if holder != actor and owner and owner.kind == "agent" and owner != holder:
            fields["owner"] = holder.name
    elif (
        before.status == target
        and entry.status == target
        and not (len(fields) > 1 or body or append)
    ):
        return Move(entry, [], [])
    change = edited(studio, entry, fields, body=body, append=append)
    after = writes.allow(studio, actor, before, change)
    data: dict[str, Any] = {"from": story.status or before.status, "to": target}
    data |= {"reason": reason} if reason else {}
    if is_work and not (story.workers or story.closing):
        data |= {
            "required": worklog.requirements(after),
            "capsule": studio.capsule(entry.type).version,
        }
    if holder:
        data |= {"holder": holder.uid, "replaces": story.claim.id if story.claim else None}
    elif is_work and target == "done":
        stands = not any(receipts.shortfalls(studio, after))
        passes = filter(None, receipts.decisive(studio, after).values()) if stands else ()
        data |= {
            "passes": [event["id"] for event in passes],
            "capsule": studio.capsule(entry.type).version,
        }
    event = Event(worklog.CLAIMED if holder else worklog.MOVED, actor, entry.uid, data)
    notices = list(_notices(studio, event, after, holder, held)) if is_work else []
    return Move(after, [change], [event, *notices])


def _implied_holder(
    studio: Studio, actor: Actor, entry: Entry, held: claims.Hold | None
) -> Actor | None:
    """Sending work back, or a principal's unblocking it, leaves the claim where it is."""
    if held and (entry.status == "review" or (actor.principal and held.holder != actor.uid)):
        return None
    owner = worklog.named(studio, entry.text("owner"))
    return owner if owner and (actor.principal or entry.status == "review") else actor


def _require_may_give(
    studio: Studio, actor: Actor, entry: Entry, holder: Actor, held: claims.Hold | None
) -> None:
    if entry.status != "review" or held:
        refuse_if(claims.may_claim(studio, actor, entry))
    commissioned = holder.registered_by == actor.uid and holder.kind == "commission"
    entitled = (
        actor.principal
        or commissioned
        or (held.holder == actor.uid if held else entry.status == "review")
    )
    if holder != actor and not entitled:
        fix = f"To ask {holder.name} to do it, run `edit {entry.uid} --set owner={holder.name}`."
        raise Refused("Only the holder of a claim, or a principal, may hand it on.", fix)


def _notices(
    studio: Studio, event: Event, task: Entry, holder: Actor | None, held: claims.Hold | None
) -> Iterator[Event]:
    data = event.data or {}
    news: dict[str | None, str] = {}
    if holder:
        news[held.holder if held else None] = f"was taken over by {holder.name}"
        news[holder.uid] = "is now yours"
    elif task.status in NEWS:
        news[worklog.requester(studio, task)] = news[held.holder if held else None] = NEWS[
            task.status
        ]
    elif held:
        news[held.holder] = "was sent back" if data["from"] == "review" else f"is now {task.status}"
    for uid, what in news.items():
        if recipient := mail.reachable(studio, uid, but=event.actor):
            text = f"{task.label} {what}" + (f": {data['reason']}" if "reason" in data else ".")
            yield mail.message(event.actor, recipient, text, subject=task.uid)
