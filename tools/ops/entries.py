"""Create and edit entries, through the gates."""

from collections.abc import Mapping
from typing import Any

from common.changes import edited, new_entry
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Refused
from formats import frontmatter
from ops import moves, signing
from rules import Write, writes
from rules.work import plans, worklog
from store.capsules import Capsule
from store.entry import Entry
from store.events import Actor, Event
from store.journal import Change


def edit(
    studio: Studio,
    actor: Actor,
    entry: Entry,
    fields: Mapping[str, Any] | None = None,
    *,
    body: str | None = None,
    append: str | None = None,
    key: str | None = None,
) -> Entry:
    """Needs the lock, held since the entry was read."""
    status = (fields or {}).get("status")
    if status and status != entry.status:  # so that it claims, notifies and is logged as any move
        from ops import transitions  # most edits need nothing of git

        edits = transitions.Edits(fields, body, append)
        move = transitions.prepare(studio, actor, entry, status, edits=edits)
        signed = writes.needs_signature(studio, Write(actor, entry, move.after))
        moves.commit_move(studio, move, key, signed)
        return move.after
    change = edited(studio, entry, fields, body=body, append=append)
    after = writes.allow(studio, actor, entry, change)
    if body is not None or append or Write(actor, entry, after).changes("member_of"):
        _require_sound_plan(studio, after, change)
    if change.before != change.after:
        event = Event("tropo.entry.edited", actor, entry.uid)
        _commit_write(studio, Write(actor, entry, after), change, event, key)
    return after


def create(
    studio: Studio,
    actor: Actor,
    kind: str,
    title: str,
    fields: Mapping[str, Any] | None = None,
    body: str | None = None,
    key: str | None = None,
) -> Entry:
    with studio.locked():
        change = new_entry(studio, actor, kind, " ".join(title.split()), fields, body)
        entry = writes.allow(studio, actor, None, change)
        _require_sound_plan(studio, entry, change)
        event = Event(worklog.CREATED, actor, entry.uid)
        if entry.status == "active" and worklog.is_work(studio, entry):  # which claims it
            from ops import transitions

            event = moves.with_data(event, mark=transitions.first_mark(studio, entry))
        _commit_write(studio, Write(actor, None, entry), change, event, key)
    return entry


def _require_sound_plan(studio: Studio, entry: Entry, change: Change) -> None:
    if entry.type == plans.PLAN:
        from ops import planning

        body = frontmatter.split(frontmatter.decode(change.after or b""))[1]
        planning.require_sound(studio, entry, body.replace("\r\n", "\n").removeprefix("\n"))


def _commit_write(
    studio: Studio, write: Write, change: Change, event: Event, key: str | None
) -> None:
    if writes.needs_signature(studio, write):
        signing.commit_as(studio, [change], event, key=key)
    else:
        commit(studio, [change], event)


def creatable(studio: Studio, kind: str) -> Capsule:
    capsule = studio.capsules.get(kind)
    if capsule is None:
        kinds = ", ".join(sorted(name for name, c in studio.capsules.items() if not c.made_by))
        fix = f"Use one of {kinds}; or define it in vault/capsules/TYPE.capsule.md."
        raise BadInput(f"No capsule defines the type {kind!r}.", fix)
    if capsule.made_by:
        raise Refused(
            f"`create` does not make the type {kind}.", f"It is made by {capsule.made_by}."
        )
    return capsule
