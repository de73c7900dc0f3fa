"""What only a principal may do: approvals, locks, and the fields that carry authority.

A capsule marks such a field with `authority: true`; capsule.capsule.md describes it.
"""

from collections.abc import Iterator
from typing import Any

from common.studio import Studio
from errors import Call, Fix, Refused
from store.capsules import KNOWINGLY, is_true
from store.entry import Entry, Fields
from store.events import Actor, Logged, as_recorded

APPROVED, REJECTED = "tropo.approval.granted", "tropo.approval.rejected"
LOCKED, UNLOCKED, ADOPTED = "tropo.entry.locked", "tropo.entry.unlocked", "tropo.entry.adopted"


def require_principal(actor: Actor, deed: str = "do this") -> None:
    if not actor.principal:
        fix = Fix("Ask a principal; ", Call("todo", by_person=True), " shows them what waits.")
        raise Refused(f"Only a principal may {deed}, and {actor.name} is not one.", fix)


def stands(studio: Studio, event: Logged) -> bool:
    """Whether a principal did this: by name, and once the Studio has a key, by signature."""
    from rules.authority import signatures  # most reads never ask

    actor = studio.actors.registered.get(event["actor"])
    return bool(actor and actor.principal) and signatures.fault(studio, event) is None


def is_genuine(studio: Studio, event: Logged) -> bool:
    """False when the event is in a principal's name and lacks the signature that goes with it."""
    actor = studio.actors.registered.get(event["actor"])
    return not (actor and actor.principal) or stands(studio, event)


def _history(studio: Studio, uid: str) -> list[Logged]:
    """Remembered, as it is asked for once a field."""
    if (_history, uid) not in studio.answers:
        studio.answers[_history, uid] = studio.log.history(uid)
    events: list[Logged] = studio.answers[_history, uid]
    return events


def last_act(studio: Studio, uid: str, *types: str) -> Logged | None:
    """The latest principal's act of one of these types about the entry."""
    acts = (e for e in reversed(_history(studio, uid)) if e["type"] in types)
    return next((e for e in acts if e.get("subject") == uid and stands(studio, e)), None)


def _settings(studio: Studio, uid: str) -> Iterator[tuple[Fields, Logged]]:
    """The fields that each event set, oldest first."""
    for event in _history(studio, uid):
        for change in event["data"].get("changes", ()):
            if change.get("uid") == uid:
                yield change.get("set", {}), event


def settings_of(studio: Studio, uid: str, field: str) -> list[tuple[Any, Logged]]:
    """Each value that an event gave to the field, oldest first."""
    return [(given[field], event) for given, event in _settings(studio, uid) if field in given]


def ever_set(studio: Studio, uid: str) -> set[str]:
    """The fields to which any event gave a value."""
    return {name for given, _ in _settings(studio, uid) for name in given}


def authority_fields(studio: Studio, kind: str) -> list[str]:
    return studio.capsule(kind).authority_fields()


def is_authorised(studio: Studio, entry: Entry, field: str) -> bool:
    """Whether the field is as a principal last left it. An absent one that none ever set is."""
    stated = as_recorded(entry.fields.get(field))
    return bool((stated or None) == (granted(studio, entry, field) or None))


def granted(studio: Studio, entry: Entry, field: str) -> Any:
    """The value that a principal last gave the field, whatever the file says now."""
    acts = settings_of(studio, entry.uid, field)[::-1]
    if is_true(studio.capsule(entry.type).fields.get(field, {}).get(KNOWINGLY)):
        acts = [(value, event) for value, event in acts if _knew(event, field)]
    return next((value for value, event in acts if _grants(studio, event)), None)


def _knew(event: Logged, field: str) -> bool:
    """Under an older kernel the name meant nothing, and whoever set it granted nothing."""
    changes = event["data"]["changes"]
    return event["type"] == ADOPTED or any(field in c.get(KNOWINGLY, ()) for c in changes)


def _grants(studio: Studio, event: Logged) -> bool:
    return event["type"] != "tropo.entry.imported" and stands(studio, event)
