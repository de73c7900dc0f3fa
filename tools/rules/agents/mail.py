"""Messages: who may send what, what each actor has yet to read, and who owes whom a reply.

Any event with a recipient is a message to them. All of this state comes from the log alone.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from common.studio import Studio, remembered
from errors import BadInput, Refused
from host import clock
from rules.messaging import BROADCAST, BROADCASTS, REPLIED, SENT
from store.actors import REGISTERED, SHUT_DOWN, SUPERSEDED
from store.events import ACKED, Actor, Event, Logged
from store.log import ORDER


def require_deliverable(event: Event) -> None:
    """Refuse a message that would reach nobody, or an obligation that nobody could meet."""
    is_broadcast = event.type.startswith(BROADCASTS)
    if event.type in (REPLIED, ACKED) and not event.causationid:
        fix = "Add `--reply-to ID`; `check_messages` shows the ids."
        raise BadInput(f"{event.type} must name the message that it answers.", fix)
    if is_broadcast and event.recipient:
        raise BadInput("A broadcast goes to everyone.", f"Leave out --to, or send a {SENT}.")
    if event.replyrequired and not event.recipient:
        fix = f"Send a {SENT} with `--to NAME` to each actor who must answer."
        raise BadInput("Only a message to one actor can require a reply.", fix)
    is_mail = event.type.split(".")[1] in ("message", "broadcast") and event.type != ACKED
    if is_mail and not (event.recipient or is_broadcast):
        fix = f"Add `--to NAME`, or use {BROADCAST} to reach everyone."
        raise BadInput("This message is addressed to nobody.", fix)


class Page(NamedTuple):
    """The oldest messages of a list, as `summary` gives them, and the length of the whole list."""

    total: int
    messages: list[dict[str, Any]]


def reachable(studio: Studio, uid: str | None, but: Actor) -> Actor | None:
    """Whom to send a notice to: nobody if they are gone, or are the one who acts."""
    try:
        return studio.actors.party(uid) if uid and uid != but.uid else None
    except Refused:
        return None


def message(
    sender: Actor,
    recipient: Actor,
    body: str,
    *,
    subject: str | None = None,
    reply_required: bool = False,
    reply_to: Logged | None = None,
    data: dict[str, Any] | None = None,
) -> Event:
    """A directed message for `commit`. Get both actors from `studio.actors.party`."""
    facts = {**(data or {}), "body": body}
    event = Event(SENT, sender, subject, facts, recipient.uid, replyrequired=reply_required)
    return in_answer_to(reply_to, event._replace(type=REPLIED)) if reply_to else event


def in_answer_to(cause: Logged, event: Event) -> Event:
    """The event as the next in its cause's thread."""
    return event._replace(
        subject=event.subject or cause.get("subject"),
        correlationid=cause.get("correlationid", cause["id"]),
        causationid=cause["id"],
    )


def acknowledgement(reader: Actor, ids: Sequence[str]) -> Event:
    """Marks the messages as read by this actor. It discharges no reply."""
    return Event(ACKED, reader, data={"ids": list(ids)})


def unread(studio: Studio, actor: Actor, limit: int = 50, offset: int = 0) -> Page:
    """Messages to the actor, and broadcasts since it joined, that it has not dealt with."""
    mine = _quoted(identities(studio, actor.uid))
    fresh = f"NOT EXISTS (SELECT 1 FROM answers WHERE actor IN ({mine}) AND id = events.id)"
    joined = studio.log.database.rows(
        f"SELECT min(clock), min(time) FROM events WHERE type = ? AND subject IN ({mine})",
        [REGISTERED],
    )[0]
    # By either measure: a broadcast made in another clone may have an earlier clock.
    broadcast = (
        f"type BETWEEN '{BROADCASTS}' AND '{BROADCASTS}~' AND (clock > ? OR time > ?)"
        f" AND +actor NOT IN ({mine}) AND {fresh}"
    )
    return _page(studio, [f"recipient IN ({mine}) AND {fresh}", broadcast], joined, limit, offset)


def owes(studio: Studio, actor: Actor, limit: int = 50, offset: int = 0) -> Page:
    """Messages that wait for this actor's reply."""
    return _unanswered(studio, "recipient", actor, limit, offset)


def is_owed(studio: Studio, actor: Actor, limit: int = 50, offset: int = 0) -> Page:
    """This actor's messages that wait for someone's reply."""
    return _unanswered(studio, "actor", actor, limit, offset)


def summary(studio: Studio, event: Logged) -> dict[str, Any]:
    """A message as lists show it."""
    body, recipient = event["data"].get("body", ""), event.get("recipient")
    age = clock.now() - datetime.fromisoformat(event["time"])
    return {
        "id": event["id"],
        "type": event["type"],
        "time": event["time"],
        "age_seconds": max(0, int(age.total_seconds())),
        "from": event["actorname"],
        "to": studio.actors.name_of(recipient) or None,
        "subject": event.get("subject"),
        "thread": event.get("correlationid", event["id"]),
        "reply_required": event.get("replyrequired", False),
        "body": body if isinstance(body, str) else json.dumps(body, ensure_ascii=False),
        "data": {k: v for k, v in event["data"].items() if k not in ("body", "changes")},
    }


def heir(studio: Studio, uid: str) -> str:
    """The party that gets this one's mail now: itself, unless it was superseded."""
    successors, seen = _successors(studio), set()
    while uid in successors and uid not in seen:
        seen.add(uid)
        uid = successors[uid]
    return uid


def identities(studio: Studio, uid: str) -> list[str]:
    """A party and those it has superseded, whose mail and debts it inherits."""
    return [uid, *(old for old in _successors(studio) if old != uid == heir(studio, old))]


@remembered
def _successors(studio: Studio) -> dict[str, str]:
    changes = studio.log.of_type(SUPERSEDED)
    return {event.get("subject", ""): str(event["data"].get("successor")) for event in changes}


def _unanswered(studio: Studio, side: str, actor: Actor, limit: int, offset: int) -> Page:
    """Only a reply from the addressee to the asker counts, or one between their heirs."""
    condition = (
        f"waits AND +{side} IN ({_quoted(identities(studio, actor.uid))})"
        # A commission that has shut down can neither reply nor be replied to.
        " AND NOT EXISTS (SELECT 1 FROM touched CROSS JOIN events AS ended"
        " ON ended.number = touched.event WHERE touched.uid IN (events.actor, events.recipient)"
        f" AND ended.type = '{SHUT_DOWN}' AND ended.subject = touched.uid)"
    )
    if heirs := {old: heir(studio, old) for old in _successors(studio)}:
        cases = " ".join(f"WHEN {_quoted([a])} THEN {_quoted([b])}" for a, b in heirs.items())

        def now(column: str) -> str:
            return f"CASE {column} {cases} ELSE {column} END"

        condition += (
            " AND NOT EXISTS (SELECT 1 FROM events AS reply WHERE reply.cause = events.id"
            f" AND reply.type != '{ACKED}' AND {now('reply.actor')} = {now('events.recipient')}"
            f" AND {now('reply.recipient')} = {now('events.actor')})"
        )
    return _page(studio, [condition], (), limit, offset)


def _page(
    studio: Studio, conditions: list[str], values: Sequence[Any], limit: int, offset: int
) -> Page:
    database = studio.log.database
    found = " UNION ALL ".join(f"SELECT {ORDER} FROM events WHERE {each}" for each in conditions)
    total = database.value(f"SELECT count(*) FROM ({found})", values)
    page = f"id IN (SELECT id FROM ({found} ORDER BY {ORDER} LIMIT ? OFFSET ?))"
    events = studio.log.select(page, *values, limit, offset) if total and limit else []
    return Page(total, [summary(studio, event) for event in events])


def _quoted(texts: Sequence[str]) -> str:
    return ", ".join("'" + text.replace("'", "''") + "'" for text in texts)
