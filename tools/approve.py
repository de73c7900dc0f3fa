"""Approve or reject an entry, or lock or unlock it. Only a principal may.

The entry's capsule says what approval does: the status that it moves to, and whether it locks. An
approval covers what the entry says now, and lapses when that changes. No uid lists what waits.

Example:
    approve 3fa9
    approve 3fa9 --reject "Cost it first."
    approve 3fa9 --unlock

---
uid: "a99207e1"
type: tool
hub: work
---
"""

from collections.abc import Mapping
from typing import Any

import memory
from common import terminal
from common.actors import Actor
from common.changes import edited, preview
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.entry import OWN, VAULT, Entry
from common.errors import BadInput, Refused
from common.events import Event
from common.journal import Change
from common.studio import Studio
from keys import commit_act, declare_key
from rules import (
    authority,
    crew,
    decisions,
    evolution,
    independence,
    locks,
    memories,
    messaging,
    signatures,
    work,
    writes,
)


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="a uid, or a unique prefix of one")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--reject", type=text_or_stdin, metavar="REASON", help="say no, and why")
    action.add_argument("--lock", action="store_true", help="make any change to it an error")
    action.add_argument("--unlock", action="store_true", help="let it be changed again")
    declare_key(parser)
    parser.add_limit()


def run(studio: Studio, args: Arguments) -> Result:
    if args.uid is None:
        if args.lock or args.unlock or args.reject is not None:
            raise BadInput("No entry was named.", "Give its uid.")
        found = authority.waiting(studio)
        return {"waiting": found[args.offset : args.offset + args.limit], "total": len(found)}
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        authority.require_principal(actor, "approve, reject, lock or unlock")
        if args.unlock and locks.is_gone_while_locked(studio, args.uid):
            return _unlock_removed(studio, actor, args.uid, args.key)
        entry = studio.index.get(args.uid)
        if entry.area not in (VAULT, OWN):
            raise Refused(f"{entry.label} is {entry.area}.", "Name a live entry of this Studio.")
        if args.reject is not None:
            act, after = "rejected", reject(studio, actor, entry, args.reject, args.key)
        elif args.unlock:
            act, after = "unlocked", unlock(studio, actor, entry, args.key)
        elif args.lock:
            act, after = "locked", lock(studio, actor, entry, args.key)
        else:
            act, after = "approved", approve(studio, actor, entry, args.key)
        signed = signatures.trust(studio).is_signed
    return {**after.summary(), "act": act, "locked": after.locked, "signed": signed}


def approve(studio: Studio, actor: Actor, entry: Entry, key: str | None = None) -> Entry:
    """Needs the lock, as do the three below."""
    rules = authority.policy(studio, entry.type)
    fields: dict[str, Any] = {"locked": True} if rules.locks and not entry.locked else {}
    if entry.status in rules.moves:
        fields["status"] = rules.moves[entry.status]
    with authority.approving(studio, entry.uid):
        changes, after = _changes(studio, actor, entry, fields)
    if after.type == "decision" and after.status == "accepted":
        changes += decisions.supersessions(studio, after)
    if after.type == "capsule":
        changes += evolution.enactment(studio, after)
    data = {"content": authority.content_digest(studio, after), "status": after.status}
    data |= {"locked_at": after.hash} if rules.locks else {}
    event = Event(authority.APPROVED, actor, entry.uid, data)
    authors = [] if work.is_work(studio, entry) else _authors(studio, actor, entry)
    text = f"{entry.label} is approved."
    notices = (messaging.message(actor, author, text, subject=entry.uid) for author in authors)
    commit_act(studio, changes, event, *notices, key=key)
    return after


def reject(
    studio: Studio, actor: Actor, entry: Entry, reason: str, key: str | None = None
) -> Entry:
    if not reason.strip():
        raise BadInput("The reason is empty.", "Say what should be different next time.")
    target = authority.policy(studio, entry.type).rejects.get(entry.status)
    if not target and "approved" in studio.capsule(entry.type).gates.get(entry.status, ()):
        fix = f"To take it back, `create {entry.type}` another that supersedes it."
        raise Refused(f"{entry.label} is already {entry.status}.", fix)
    changes, after = _changes(studio, actor, entry, {"status": target} if target else {})
    event = Event(authority.REJECTED, actor, entry.uid, {"reason": reason})
    text, notices = f"{actor.name} rejected {entry.label}: {reason.strip()}", []
    for author in _authors(studio, actor, entry):
        notices.append(messaging.message(actor, author, text, subject=entry.uid))
    # A commission that has shut down cannot be told, and its role still learns.
    makers = filter(None, map(studio.actors.by_uid, sorted(independence.executors(studio, entry))))
    for owner in dict.fromkeys(_memory_of(maker) for maker in makers if maker.kind != "human"):
        lesson = terminal.shorten(text, memories.MAX_MEMORY)
        changes.append(memory.remembering(studio, owner, actor, [lesson], "correction", entry.uid))
    commit_act(studio, changes, event, *notices, key=key)
    return after


def _memory_of(maker: Actor) -> memories.Owner:
    """The executor's work is done by runs of its role, which read that role's memory."""
    is_crew = maker.name in (crew.EXECUTOR, crew.DISPATCHER)
    return memories.of_role(crew.EXECUTOR) if is_crew else memories.of_actor(maker)


def _authors(studio: Studio, principal: Actor, entry: Entry) -> list[Actor]:
    makers = sorted(independence.executors(studio, entry))
    return [actor for uid in makers if (actor := messaging.reachable(studio, uid, but=principal))]


def lock(studio: Studio, actor: Actor, entry: Entry, key: str | None = None) -> Entry:
    changes, after = _changes(studio, actor, entry, {} if entry.locked else {"locked": True})
    commit_act(
        studio,
        changes,
        Event(authority.LOCKED, actor, entry.uid, {"locked_at": after.hash}),
        key=key,
    )
    return after


def unlock(studio: Studio, actor: Actor, entry: Entry, key: str | None = None) -> Entry:
    fields: dict[str, Any] = {"locked": None}
    if entry.status == "locked":
        capsule = studio.capsule(entry.type)
        fields["status"] = next(iter(capsule.moves.get("locked", ())), capsule.start or "active")
    change = edited(studio, entry, fields)
    commit_act(studio, [change], Event(authority.UNLOCKED, actor, entry.uid), key=key)
    return preview(studio, change)


def _unlock_removed(studio: Studio, actor: Actor, uid: str, key: str | None) -> Result:
    commit_act(studio, [], Event(authority.UNLOCKED, actor, uid), key=key)
    title = studio.log.recorded(uid).get("title")
    facts = {"uid": uid, "title": title.value if title else uid, "status": "removed"}
    signed = signatures.trust(studio).is_signed
    return {**facts, "act": "unlocked", "locked": False, "signed": signed}


def _changes(
    studio: Studio, actor: Actor, entry: Entry, fields: Mapping[str, Any]
) -> tuple[list[Change], Entry]:
    if not fields:
        return [], entry
    change = edited(studio, entry, fields)
    return [change], writes.allow(studio, actor, entry, change)


def describe(result: Result) -> str:
    if "waiting" in result:
        rows = [(e["uid"], e["type"], e["title"], e["command"]) for e in result["waiting"]]
        return terminal.table(rows) or "Nothing waits for a principal."
    facts = [result["status"], *(word for word in ("locked", "signed") if result[word])]
    state = ", ".join(dict.fromkeys(filter(None, facts)))
    return '{0} {uid} "{title}"{1}'.format(
        result["act"].capitalize(), f" ({state})" if state else "", **result
    )


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
