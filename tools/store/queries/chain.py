"""How the log's events hang together, and which of them bear on its signatures."""

from typing import NamedTuple

from store.actors import REGISTERED
from store.events import MAX_CLOCK, Logged
from store.log import Log


class Link(NamedTuple):
    digest: str
    line: int
    clock: int


def missing_parents(log: Log) -> list[Link]:
    """Each digest that is named and absent, with the line and clock of the first to name it."""
    sql = (
        "SELECT parents.digest, min(position), clock FROM parents JOIN events ON number = event"
        " WHERE parents.digest NOT IN (SELECT digest FROM events) GROUP BY parents.digest"
    )
    return _links(log, sql)


def childless(log: Log) -> list[Link]:
    """The events that none with the next clock names as its parent."""
    sql = (
        "SELECT digest, position, clock FROM events AS e WHERE NOT EXISTS (SELECT 1 FROM parents"
        " JOIN events AS child ON number = event WHERE parents.digest = e.digest"
        " AND child.clock = e.clock + 1)"
    )
    return _links(log, sql)


def further_beginnings(log: Log) -> list[Link]:
    """The events that have no parent, other than the founding one."""
    sql = (
        "SELECT digest, position, clock FROM events WHERE number NOT IN (SELECT event FROM parents)"
        " ORDER BY type != 'tropo.studio.created', position LIMIT -1 OFFSET 1"
    )
    return _links(log, sql)


def backdated(log: Log) -> list[Link]:
    """The events whose clock is not after a parent's, though it had room to be."""
    sql = (
        "SELECT DISTINCT child.digest, child.position, child.clock FROM parents"
        " JOIN events AS child ON child.number = parents.event"
        " JOIN events AS parent ON parent.digest = parents.digest"
        " WHERE child.clock <= parent.clock AND child.clock < ?"
    )
    return _links(log, sql, MAX_CLOCK)


def mentions(log: Log, digest: str) -> bool:
    """Whether an event has this digest, or names it as a parent."""
    sql = "SELECT 1 FROM events WHERE digest = ?1 UNION SELECT 1 FROM parents WHERE digest = ?1"
    return bool(log.database.value(sql, [digest]))


def founded(log: Log) -> int:
    """When the first event was written, in seconds of Unix time. 0 for an empty log."""
    sql = "SELECT strftime('%s', time) FROM events ORDER BY clock, time, id LIMIT 1"
    return int(log.database.value(sql) or 0)


def clock_of(log: Log, digest: str) -> int:
    """0 if the log has no such event."""
    return int(log.database.value("SELECT clock FROM events WHERE digest = ?", [digest]) or 0)


def appointments(log: Log) -> list[Logged]:
    """The registrations that make someone a principal."""
    return log.select("type = ? AND json_extract(line, '$.data.principal')", REGISTERED)


def ids_by_nonce(log: Log) -> dict[str, list[str]]:
    """The events, in order, by the nonce of their signature. Its key may be spelt with escapes."""
    sql = (
        "SELECT json_extract(line, '$.data.signature.nonce'), id FROM events"
        " WHERE instr(line, 'nonce') OR instr(line, '\\u00') ORDER BY clock, time, id"
    )
    found: dict[str, list[str]] = {}
    for nonce, event_id in log.database.rows(sql):
        found.setdefault(str(nonce), []).append(event_id)
    return found


def _links(log: Log, sql: str, *parameters: object) -> list[Link]:
    return [Link(*row) for row in log.database.rows(sql, parameters)]
