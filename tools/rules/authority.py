"""What only a principal may do: approvals, locks, and the fields that carry authority.

A capsule says what approval means for its type under `approval`, and marks a field that only a
principal may set with `authority: true`. docs/approvals.md describes both.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from common.actors import Actor
from common.entry import Entry, sha256
from common.errors import Objection, Refused
from common.events import Logged
from common.studio import Studio, remembered
from rules import Write

APPROVED, REJECTED = "tropo.approval.granted", "tropo.approval.rejected"
LOCKED, UNLOCKED, ADOPTED = "tropo.entry.locked", "tropo.entry.unlocked", "tropo.entry.adopted"

# Filing an entry, or moving it along its lifecycle, does not change what was approved.
_HOUSEKEEPING = ("status", "state", "locked", "modified", "superseded_by", "tags", "member_of")


class Policy(NamedTuple):
    """A capsule's `approval`."""

    moves: dict[str, str]  # status -> where approval takes it
    rejects: dict[str, str]  # status -> where rejection takes it
    waits: list[str]  # the statuses in which it waits for a principal
    locks: bool
    when: str  # a flag; only entries that have it need approval
    covers: list[str]  # the fields approved, `body` among them; empty for all but housekeeping
    ignores: list[str]


def policy(studio: Studio, kind: str) -> Policy:
    capsule = studio.capsule(kind)
    while "approval" not in capsule.definition and capsule.name != "core":
        capsule = studio.capsule(str(capsule.definition.get("extends") or "core"))
    stated = _mapping(capsule.definition.get("approval"))
    moves = _mapping(stated.get("moves"))
    return Policy(
        moves=moves,
        rejects=_mapping(stated.get("rejects")),
        waits=_words(stated.get("waits", list(moves))),
        locks=_is_true(stated.get("locks")),
        when=str(stated.get("when") or ""),
        covers=_words(stated.get("covers")),
        ignores=[*_HOUSEKEEPING, *_words(stated.get("ignores"))],
    )


def require_principal(actor: Actor, deed: str = "do this") -> None:
    if not actor.principal:
        fix = "Ask a principal; `make todo` shows them what waits."
        raise Refused(f"Only a principal may {deed}, and {actor.name} is not one.", fix)


def stands(studio: Studio, event: Logged) -> bool:
    """Whether a principal did this: by name, and once the Studio has a key, by signature."""
    from rules import signatures  # most reads never ask

    actor = studio.actors.registered.get(event["actor"])
    return bool(actor and actor.principal) and signatures.fault(studio, event) is None


def is_genuine(studio: Studio, event: Logged) -> bool:
    """False when the event is in a principal's name and lacks the signature that goes with it."""
    actor = studio.actors.registered.get(event["actor"])
    return not (actor and actor.principal) or stands(studio, event)


def content_digest(studio: Studio, entry: Entry, body: str | None = None) -> str:
    """A hash of the parsed values that an approval covers, so that requoting changes nothing."""
    rules = policy(studio, entry.type)
    content = {**entry.fields, "body": (studio.body(entry) if body is None else body).strip()}
    names = rules.covers or [name for name in content if name not in rules.ignores]
    covered = {name: content[name] for name in names if content.get(name) not in (None, "", [])}
    return "1:" + sha256(json.dumps([entry.uid, entry.type, covered], sort_keys=True).encode())


def last_act(studio: Studio, uid: str, *types: str) -> Logged | None:
    """The latest principal's act of one of these types about the entry."""
    acts = (e for e in reversed(studio.log.history(uid)) if e["type"] in types)
    return next((e for e in acts if e.get("subject") == uid and stands(studio, e)), None)


def approval(studio: Studio, entry: Entry) -> Logged | None:
    """The standing approval of the entry's present content. A rejection withdraws it."""
    act = last_act(studio, entry.uid, APPROVED, REJECTED)
    if act is None or act["type"] != APPROVED:
        return None
    return act if act["data"].get("content") == content_digest(studio, entry) else None


def needs_approval(studio: Studio, entry: Entry) -> bool:
    """Deleting the flag by hand does not lift the need: only a principal's act does."""
    flag = policy(studio, entry.type).when
    if not flag or entry.fields.get(flag) is True:
        return True
    for value, event in reversed(settings_of(studio, entry.uid, flag)):
        if value is True or stands(studio, event):
            return value is True
    return False


def settings_of(studio: Studio, uid: str, field: str) -> list[tuple[Any, Logged]]:
    """Each value that an event gave to the field, oldest first."""
    return [
        (change["set"][field], event)
        for event in studio.log.history(uid)
        for change in event["data"].get("changes", ())
        if change.get("uid") == uid and field in change.get("set", ())
    ]


def authority_fields(studio: Studio, kind: str) -> list[str]:
    return [name for name, f in studio.capsule(kind).fields.items() if _is_true(f.get("authority"))]


def needs_signature(studio: Studio, write: Write) -> bool:
    """Whether a plain create or edit rests on a principal's word."""
    from rules import work

    names = set(authority_fields(studio, write.after.type))
    if write.before and work.is_work(studio, write.before):
        story = work.story(studio, write.before)
        names.update(work.REQUIREMENTS if story.workers else work.FLAGS)
    elif write.before is None and write.after.status == "done":
        return write.actor.principal and work.is_work(studio, write.after)
    return write.actor.principal and any(map(write.changes, names))


def is_authorised(studio: Studio, entry: Entry, field: str) -> bool:
    """Whether the field is as a principal last left it. An absent one that none ever set is."""
    from common.commit import as_recorded

    acts = reversed(settings_of(studio, entry.uid, field))
    granted = next((value for value, event in acts if _grants(studio, event)), None)
    return bool((as_recorded(entry.fields.get(field)) or None) == (granted or None))


def _grants(studio: Studio, event: Logged) -> bool:
    return event["type"] != "tropo.entry.imported" and stands(studio, event)


def awaiting_approval(studio: Studio) -> list[Entry]:
    from rules import runs  # which imports this module

    found = []
    for kind, rules in _policies(studio).items():
        waiting = f"type = ? AND status IN ({', '.join('?' * len(rules.waits))})"
        live = "area IN ('vault', 'own') AND state = 'active'"
        found += studio.index.select(f"{waiting} AND {live}", kind, *rules.waits, order="title")
    found = [e for e in found if needs_approval(studio, e) and not approval(studio, e)]
    return list({e.uid: e for e in (*found, *runs.awaiting_approval(studio))}.values())


def awaiting_adoption(studio: Studio) -> list[tuple[Entry, list[str]]]:
    """Hand edits that have no effect until a principal adopts them, with the fields concerned."""
    found = []
    for kind in studio.capsules:
        if names := authority_fields(studio, kind):
            for entry in studio.index.select("type = ? AND area IN ('vault', 'own')", kind):
                if typed := [name for name in names if not is_authorised(studio, entry, name)]:
                    found.append((entry, typed))
    return found


def waiting(studio: Studio) -> list[dict[str, Any]]:
    """All that waits for a principal: each entry's summary, `needs`, `fields` and `command`."""
    from rules import evolution  # which imports this module

    asks: list[tuple[Entry, str, list[str]]]
    asks = [(entry, "approve", []) for entry in awaiting_approval(studio)]
    asks += [(entry, "approve", []) for entry in evolution.unapproved(studio)]
    asks += [(entry, "adopt", names) for entry, names in awaiting_adoption(studio)]
    return [
        {
            **entry.summary(),
            "needs": verb,
            "fields": names,
            "command": f"make {verb} ID={entry.uid}",
        }
        for entry, verb, names in asks
    ]


@contextmanager
def approving(studio: Studio, uid: str) -> Iterator[None]:
    """While a write is judged that will land together with the entry's approval."""
    studio.answers[approving] = uid
    try:
        yield
    finally:
        studio.answers.pop(approving, None)


def approved(studio: Studio, write: Write) -> Iterator[Objection]:
    entry, before = write.after, write.before
    if studio.answers.get(approving) == entry.uid or not needs_approval(studio, entry):
        return
    if before is None:
        fix = "Create it without that status, then ask the principal to approve it."
        yield Objection(f"A new {entry.type} cannot start as {entry.status}.", fix)
    elif not approval(studio, before) or _alters_content(studio, before, entry):
        fix = f"Ask the principal to run `make approve ID={entry.uid}`."
        yield Objection(f"{entry.label} needs a principal's approval of what it now says.", fix)


def by_principal(studio: Studio, write: Write) -> Iterator[Objection]:
    if not write.actor.principal:
        message = f"Only a principal may move {write.after.label} to {write.after.status}."
        yield Objection(message, "Ask a principal, with `emit_event`.")


def only_principals_grant(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.actor.principal:
        return
    names = [name for name in authority_fields(studio, write.after.type) if write.changes(name)]
    flag = policy(studio, write.after.type).when
    if flag and write.changes(flag) and write.before and write.before.fields.get(flag) is True:
        names.append(flag)
    for name in names:
        fix = f"Leave it as it is, and ask a principal to change it with `edit UID --set {name}=…`."
        yield Objection(f"Only a principal may change `{name}` of a {write.after.type}.", fix)


def _alters_content(studio: Studio, before: Entry, after: Entry) -> bool:
    return content_digest(studio, before, "") != content_digest(studio, after, "")


@remembered
def _policies(studio: Studio) -> dict[str, Policy]:
    """Of the types that wait for a principal in some status."""
    return {kind: rules for kind in studio.capsules if (rules := policy(studio, kind)).waits}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _words(value: Any) -> list[str]:
    return [str(word) for word in (value if isinstance(value, list) else [value]) if word]


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on")


GUARDS = [only_principals_grant]
GATES = {"approved": approved, "by-principal": by_principal}
