"""What an approval covers, and the moves and fields that need a principal.

A capsule says what approval means for its type under `approval`; capsule.capsule.md describes it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from common.studio import Studio, remembered
from errors import Call, Fix, Objection
from rules import Write
from rules.authority.principals import (
    APPROVED,
    REJECTED,
    authority_fields,
    last_act,
    settings_of,
    stands,
)
from rules.work import worklog
from store.capsules import is_true
from store.entry import Entry, sha256
from store.events import Logged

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
        locks=is_true(stated.get("locks")),
        when=str(stated.get("when") or ""),
        covers=_words(stated.get("covers")),
        ignores=[*_HOUSEKEEPING, *_words(stated.get("ignores"))],
    )


def content_digest(studio: Studio, entry: Entry, body: str | None = None) -> str:
    """A hash of the parsed values that an approval covers, so that requoting changes nothing."""
    rules = policy(studio, entry.type)
    if body is None:
        body = studio.body(entry)
    content = {**entry.fields, "body": body.strip()}
    names = rules.covers or [name for name in content if name not in rules.ignores]
    covered = {name: content[name] for name in names if content.get(name) not in (None, "", [])}
    return "1:" + sha256(json.dumps([entry.uid, entry.type, covered], sort_keys=True).encode())


def approval(studio: Studio, entry: Entry) -> Logged | None:
    """The standing approval of the entry's present content. A rejection withdraws it.

    That of work also lapses when the work is sent back, or other work is handed in.
    """
    act = last_act(studio, entry.uid, APPROVED, REJECTED)
    if act is None or act["type"] != APPROVED:
        return None
    if worklog.is_work(studio, entry):
        story, approved = worklog.story(studio, entry), act["data"].get("hand_in_id")
        is_replaced = approved and story.hand_in and story.hand_in["id"] != approved
        if is_replaced or act["clock"] < story.sent_back_at:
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
        fix = Fix("Ask the principal to run ", Call("approve", entry.uid, by_person=True), ".")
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
        edit = Call("edit", "UID", "--set", f"{name}=…")
        fix = Fix("Leave it as it is, and ask a principal to change it with ", edit, ".")
        yield Objection(f"Only a principal may change `{name}` of a {write.after.type}.", fix)


def _alters_content(studio: Studio, before: Entry, after: Entry) -> bool:
    return content_digest(studio, before, "") != content_digest(studio, after, "")


@remembered
def policies(studio: Studio) -> dict[str, Policy]:
    """Of the types that wait for a principal in some status."""
    return {kind: rules for kind in studio.capsules if (rules := policy(studio, kind)).waits}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _words(value: Any) -> list[str]:
    words = value if isinstance(value, list) else [value]
    return [str(word) for word in words if word]


GUARDS = [only_principals_grant]
GATES = {"approved": approved, "by-principal": by_principal}
