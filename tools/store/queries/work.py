"""Work: what is open, who owns it, what happened to it, and its receipts."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from store.entry import Entry
from store.events import Logged
from store.index import Index
from store.log import Log

_AMONG = "IN (SELECT value FROM json_each(?))"
_OPEN = "area = 'vault' AND state = 'active' AND meta_status IS NOT 'Done'"
_WAITING = """EXISTS (SELECT 1 FROM edges JOIN entries AS needed ON needed.uid = edges.target
    WHERE edges.entry = entries.id AND relation = 'depends_on'
    AND needed.meta_status IS NOT 'Done' AND needed.area != 'recycled')"""


class Queued(NamedTuple):
    uid: str
    status: str
    owner: str


class Owned(NamedTuple):
    uid: str
    path: str
    owner: str


def task_queue(
    index: Index, log: Log, priorities: Sequence[str], project: str | None, tag: str | None
) -> list[Queued]:
    """Tasks that are not handed in and wait for nothing: by priority, then due date, then age."""
    conditions = [
        "type = 'task' AND area = 'vault' AND state = 'active'",
        "status IN ('new', 'accepted', 'active')",
        f"NOT {_WAITING}",
    ]
    values = []
    if project:
        conditions.append(
            "id IN (SELECT entry FROM edges WHERE relation = 'member_of' AND target = ?)"
        )
        values.append(project)
    if tag is not None:
        conditions.append("lower(?) IN (SELECT lower(value) FROM json_each(fields, '$.tags'))")
        values.append(tag)
    order = """instr(?, '"' || coalesce(priority, 'medium') || '"'),
        coalesce(due, '9'), created,
        (SELECT min(event) FROM touched WHERE touched.uid = entries.uid), uid"""
    where = " AND ".join(conditions)
    sql = f"SELECT uid, status, coalesce(owner, '') FROM entries WHERE {where} ORDER BY {order}"
    return list(map(Queued._make, log.database.rows(sql, [*values, json.dumps(priorities)])))


def open_and_owned(index: Index, types: Collection[str]) -> list[Owned]:
    sql = f"SELECT uid, path, owner FROM entries WHERE type {_AMONG} AND {_OPEN} AND owner != ''"
    rows = index.database.rows(sql, [json.dumps(list(types))])
    return [Owned(uid, path, str(owner)) for uid, path, owner in rows]


def owners_of_open_tasks(index: Index) -> list[str]:
    sql = f"SELECT DISTINCT owner FROM entries WHERE type = 'task' AND {_OPEN}"
    return [owner for (owner,) in index.database.rows(sql) if owner]


def open_tasks_of(index: Index, owners: list[str]) -> list[Entry]:
    """The soonest due first."""
    theirs = f"type = 'task' AND {_OPEN} AND owner {_AMONG}"
    return index.select(theirs, json.dumps(owners), order="coalesce(due, '9'), title, uid")


def histories(log: Log, uids: Collection[str]) -> Iterator[tuple[list[str], Logged]]:
    """In order, each event that touched any of the entries, after the uids of those that it did."""
    sql = f"""SELECT group_concat(uid), line FROM touched JOIN events ON number = event
        WHERE uid {_AMONG} GROUP BY event ORDER BY clock, time, id"""
    for touched, line in log.database.rows(sql, [json.dumps(list(uids))]):
        yield touched.split(","), json.loads(line)


def idle_or_abandoned(
    log: Log, uids: list[str], since: str, claim_type: str, departure_types: Sequence[str]
) -> list[str]:
    """Those with no event after `since`, or with a claim by someone who has departed."""
    sql = f"""SELECT value FROM json_each(?) WHERE ? >= coalesce(
        (SELECT max(time) FROM touched JOIN events ON number = event WHERE uid = value), '')
        OR EXISTS (SELECT 1 FROM touched JOIN events AS claim ON claim.number = touched.event
            JOIN touched AS own ON own.uid = json_extract(claim.line, '$.data.holder')
            JOIN events AS last ON last.number = own.event
            WHERE touched.uid = value AND +claim.type = ?
            AND +last.type IN ({", ".join("?" * len(departure_types))}))"""
    rows = log.database.rows(sql, [json.dumps(uids), since, claim_type, *departure_types])
    return [uid for (uid,) in rows]


def claimed_and_not_of(
    index: Index, log: Log, claim_type: str, types: Collection[str]
) -> list[Entry]:
    """The vault's entries that were once claimed, and now have none of these types."""
    once_claimed = "uid IN (SELECT subject FROM events WHERE type = ?) AND +area = 'vault'"
    condition = f"{once_claimed} AND type NOT {_AMONG}"
    return index.select(condition, claim_type, json.dumps(list(types)))


class Filed(NamedTuple):
    uid: str
    hash: str
    path: str


def filed_receipts(index: Index) -> list[Filed]:
    sql = "SELECT uid, hash, path FROM entries WHERE type = 'receipt' AND area = 'vault'"
    return list(map(Filed._make, index.database.rows(sql)))


def logged_receipt_hashes(log: Log, written_type: str) -> dict[str, str]:
    sql = """SELECT json_extract(line, '$.data.receipt'),
        json_extract(line, '$.data.changes[0].after') FROM events WHERE type = ?"""
    return dict(log.database.rows(sql, [written_type]))


def hashes_in_vault(index: Index, uid: str) -> list[str]:
    sql = "SELECT hash FROM entries WHERE uid = ? AND +area = 'vault'"
    return [digest for (digest,) in index.database.rows(sql, [uid])]


def subjects_of(log: Log, *types: str) -> set[str]:
    sql = f"SELECT subject FROM events WHERE type IN ({', '.join('?' * len(types))})"
    return {uid for (uid,) in log.database.rows(sql, types)}


def commissioned_by(log: Log, registered_type: str) -> dict[str, str]:
    sql = """SELECT subject, json_extract(line, '$.data.commissioned_by') AS who FROM events
        WHERE type = ? AND who NOTNULL"""
    return dict(log.database.rows(sql, [registered_type]))


def unmatched(log: Log, first: str, second: str) -> list[Logged]:
    """Events of one type that no event of the other names as its cause."""
    answered = "EXISTS (SELECT 1 FROM events AS e WHERE e.cause = events.id AND +e.type = ?)"
    return log.select(f"type = ? AND NOT {answered}", first, second)


def of_types_since(log: Log, types: Sequence[str], time: str) -> list[Logged]:
    return log.select(f"type IN ({', '.join('?' * len(types))}) AND time >= ?", *types, time)


def namesakes(index: Index, entry: Entry) -> list[Entry]:
    """The vault's other entries of its type and title."""
    same = "type = ? AND area = 'vault' AND uid != ? AND lower(title) = lower(?)"
    return index.select(same, entry.type, entry.uid, entry.title)
