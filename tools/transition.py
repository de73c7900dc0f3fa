"""Move an entry along its lifecycle, through the gates that its capsule names.

Writes the status and one event, and tells whoever asked for the work or holds it. Moving a task to
active claims it, and moving it back to accepted releases it.

Example:
    transition 3fa9 review
    transition 3fa9 blocked --reason "Waiting for the client's logo"
    transition 3fa9 active --to scout

---
uid: "2d780c17"
type: tool
hub: work
---
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import keys
from common.actors import Actor
from common.changes import edited
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.entry import Entry
from common.errors import BadInput, Refused, refuse_if
from common.events import Event
from common.journal import Change
from common.studio import Studio
from rules import claims, messaging, proof, receipts, work, writes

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


def declare(parser: Parser) -> None:
    parser.add_argument("uid", help="a uid, or a unique prefix of one")
    parser.add_argument(
        "status", help="for a task: new, accepted, active, blocked, review, done, cancelled"
    )
    parser.add_argument(
        "--reason", type=text_or_stdin, metavar="TEXT", help="logged, and passed on"
    )
    parser.add_argument("--to", metavar="NAME", help="with active: hand the claim to a colleague")
    keys.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    with studio.locked():
        actor, entry = studio.actors.acting(args.actor), studio.index.get(args.uid)
        holder = studio.actors.party(args.to) if args.to else None
        move = prepare(studio, actor, entry, args.status, args.reason, holder)
        land(studio, move, args.key)
        proven = proof.proofs(studio, [move.after], files=False).get(entry.uid)
    return {
        **move.after.summary(),
        "from": entry.status,
        "proof": proven.state if proven else None,
        "notified": [studio.actors.name_of(event.recipient) for event in move.events[1:]],
    }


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
    land(studio, move)
    return move.after


def land(studio: Studio, move: Move, key: str | None = None, signed: bool = False) -> None:
    """A principal signs for closing work, since their word alone can, and for a contract."""
    closes = move.after.status == "done" and work.is_work(studio, move.after)
    if move.events and (signed or closes or move.after.type == "contract"):
        keys.commit_as(studio, move.changes, *move.events, key=key)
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
    is_work = work.is_work(studio, entry)
    if holder and not (is_work and target == "active"):
        raise BadInput("Only work that is made active can be claimed.", "Use the status `active`.")
    story = work.story(studio, entry)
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
        owner = work.named(studio, entry.text("owner"))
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
            "required": work.requirements(after),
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
    event = Event(work.CLAIMED if holder else work.MOVED, actor, entry.uid, data)
    notices = list(_notices(studio, event, after, holder, held)) if is_work else []
    return Move(after, [change], [event, *notices])


def _implied_holder(
    studio: Studio, actor: Actor, entry: Entry, held: claims.Hold | None
) -> Actor | None:
    """Sending work back, or a principal's unblocking it, leaves the claim where it is."""
    if held and (entry.status == "review" or (actor.principal and held.holder != actor.uid)):
        return None
    owner = work.named(studio, entry.text("owner"))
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
        news[work.requester(studio, task)] = news[held.holder if held else None] = NEWS[task.status]
    elif held:
        news[held.holder] = "was sent back" if data["from"] == "review" else f"is now {task.status}"
    for uid, what in news.items():
        if recipient := messaging.reachable(studio, uid, but=event.actor):
            text = f"{task.label} {what}" + (f": {data['reason']}" if "reason" in data else ".")
            yield messaging.message(event.actor, recipient, text, subject=task.uid)


def describe(result: Result) -> str:
    rests_on = f" ({proof.LABELS[result['proof']]})" if result["proof"] else ""
    told = f" Told {', '.join(result['notified'])}." if result["notified"] else ""
    status = "in review" if result["status"] == "review" else result["status"]
    line = '{uid} "{title}" is {0}{1}.{2}'.format(status, rests_on, told, **result)
    if result["type"] == "task" and result["status"] == "review":
        line += f"\nNext, someone else runs `verify {result['uid']}`."
    return line


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
