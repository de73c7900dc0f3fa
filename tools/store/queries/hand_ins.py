"""Hand-ins, and what else went on while a task was held."""

from collections.abc import Collection

from store.database import equalities
from store.events import Logged
from store.index import Index
from store.log import Log

_HANDING_IN = (
    "type IN ('tropo.entry.transitioned', 'tropo.task.handed-in', 'tropo.receipt.written')"
)
_WITH_ONE = "instr(line, '\"hand_in\":{') AND json_extract(line, '$.data.hand_in') NOTNULL"


def after(log: Log, clock: int) -> list[Logged]:
    return log.select(f"{_HANDING_IN} AND clock > ? AND {_WITH_ONE}", clock)


def latest(log: Log, count: int) -> list[Logged]:
    newest = f"SELECT number FROM events WHERE {_HANDING_IN} AND {_WITH_ONE} ORDER BY clock DESC"
    return log.select(f"number IN ({newest} LIMIT ?)", count)


def uids_beginning(index: Index, prefix: str) -> list[str]:
    sql = "SELECT DISTINCT uid FROM entries WHERE uid BETWEEN ? AND ? LIMIT 2"
    return [uid for (uid,) in index.database.rows(sql, [prefix, f"{prefix}g"])]


def events_by(log: Log, actors: Collection[str], after: int) -> list[Logged]:
    condition, parameters = equalities({"actor": actors})
    return log.select(f"{condition} AND clock > ?", *parameters, after)


def are_concurrent(log: Log, one: Logged, other: Logged) -> bool:
    """Whether each was written in a clone that had not yet seen the other."""
    earlier, later = sorted((one, other), key=lambda event: event["clock"])
    span = [earlier["clock"], later["clock"]]
    between = log.database.value("SELECT count(*) FROM events WHERE clock BETWEEN ? AND ?", span)
    if between == span[1] - span[0] + 1:  # one event for each tick is a single chain
        return False
    sql = """WITH RECURSIVE descendants(digest) AS (SELECT ? UNION
            SELECT events.digest FROM descendants JOIN parents USING (digest)
            JOIN events ON number = parents.event WHERE clock <= ?)
        SELECT 1 FROM descendants WHERE digest = ?"""
    return not log.database.value(sql, [earlier["digest"], later["clock"], later["digest"]])
