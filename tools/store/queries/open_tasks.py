"""The vault's tasks that are neither done nor archived."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from store.database import AMONG
from store.entry import Entry
from store.index import Index
from store.log import Log

_IS_OPEN = "area = 'vault' AND state = 'active' AND meta_status IS NOT 'Done'"
_IS_OPEN_TASK = f"type = 'task' AND {_IS_OPEN}"
_WAITING = """EXISTS (SELECT 1 FROM edges JOIN entries AS needed ON needed.uid = edges.target
    WHERE edges.entry = entries.id AND relation = 'depends_on'
    AND needed.meta_status IS NOT 'Done' AND needed.area != 'recycled')"""


class Queued(NamedTuple):
    uid: str
    status: str
    owner: str


class Tie(NamedTuple):
    source: str
    relation: str
    target: str
    target_type: str
    target_status: str


class Owned(NamedTuple):
    uid: str
    path: str
    owner: str


class QuietTask(NamedTuple):
    path: str
    uid: str
    status: str
    last_news: str


def count(index: Index) -> int:
    return int(index.database.value(f"SELECT count(*) FROM entries WHERE {_IS_OPEN_TASK}"))


def owners(index: Index) -> list[str]:
    """Each spelling that is in use."""
    sql = f"SELECT DISTINCT CAST(owner AS TEXT) FROM entries WHERE {_IS_OPEN_TASK} AND owner != ''"
    return [name for (name,) in index.database.rows(sql)]


def owned_by(index: Index, spellings: list[str]) -> list[Entry]:
    """The soonest due first."""
    theirs = f"{_IS_OPEN_TASK} AND CAST(owner AS TEXT) {AMONG}"
    return index.select(theirs, json.dumps(spellings), order="coalesce(due, '9'), title, uid")


def unowned(index: Index) -> list[Entry]:
    return index.select(f"{_IS_OPEN_TASK} AND ltrim(coalesce(owner, ''), '@') = ''")


def queue(
    index: Index,
    log: Log,
    priorities: Sequence[str],
    project: str | None,
    tag: str | None,
    spared: Collection[str] = (),
    spellings: list[str] | None = None,
) -> list[Queued]:
    """Tasks that are not handed in and wait for nothing, or are `spared` the wait: by priority,
    then due date, then age. With `spellings`, only those whose owner is one of them."""
    conditions = [
        "type = 'task' AND area = 'vault' AND state = 'active'",
        "status IN ('new', 'accepted', 'active')",
        f"(NOT {_WAITING} OR uid {AMONG})",
    ]
    values = [json.dumps(list(spared))]
    if spellings is not None:
        conditions.insert(0, f"CAST(owner AS TEXT) {AMONG}")
        values.insert(0, json.dumps(spellings))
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


def put_off(index: Index, today: str) -> dict[str, str]:
    """The day before which each may not start, where that is still to come."""
    sql = f"""SELECT uid, json_extract(fields, '$.not_before') AS day
        FROM entries INDEXED BY entries_put_off
        WHERE instr(fields, '"not_before"') AND {_IS_OPEN} AND day > ?"""
    return dict(index.database.rows(sql, [today]))


def ties(index: Index) -> list[Tie]:
    """From each open task or project: to its parents, and to what it still depends on."""
    sql = f"""SELECT source, relation, other.uid, other.type, other.status
        FROM (SELECT id FROM entries WHERE type IN ('task', 'project') AND {_IS_OPEN}) AS own
        CROSS JOIN edges ON edges.entry = own.id AND relation IN ('member_of', 'depends_on')
        CROSS JOIN entries AS other ON other.uid = edges.target
        WHERE other.area != 'recycled'
        AND (relation = 'member_of' OR other.meta_status IS NOT 'Done')"""
    return list(map(Tie._make, index.database.rows(sql)))


def with_an_owner(index: Index, types: Collection[str]) -> list[Owned]:
    """Open work of any of these types."""
    sql = f"SELECT uid, path, owner FROM entries WHERE type {AMONG} AND {_IS_OPEN} AND owner != ''"
    rows = index.database.rows(sql, [json.dumps(list(types))])
    return [Owned(uid, path, str(owner)) for uid, path, owner in rows]


def filing_clock(log: Log, uid: str) -> int:
    """When the log first heard of it; 0 if it never has."""
    sql = "SELECT min(clock) FROM touched JOIN events ON number = event WHERE uid = ?"
    return int(log.database.value(sql, [uid]) or 0)


def quiet_since(index: Index, log: Log, time: str) -> list[QuietTask]:
    """Those in progress of which neither their file nor the log says anything later."""
    sql = """SELECT path, uid, status, max(
            coalesce((SELECT max(time) FROM touched JOIN events ON number = event
                WHERE touched.uid = entries.uid), ''),
            coalesce(json_extract(fields, '$.modified'), json_extract(fields, '$.created'), '')
        ) AS latest FROM entries WHERE type = 'task' AND area = 'vault' AND state = 'active'
        AND meta_status = 'In Progress' AND latest BETWEEN '1' AND ?"""
    return list(map(QuietTask._make, log.database.rows(sql, [time])))


def has_any(index: Index) -> bool:
    """Open or not."""
    sql = "SELECT 1 FROM entries WHERE type = 'task' AND area = 'vault' LIMIT 1"
    return bool(index.database.value(sql))
