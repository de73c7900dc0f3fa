"""The vault's tasks that are neither done nor archived."""

from typing import NamedTuple

from store.entry import Entry
from store.index import Index
from store.log import Log

_IS_OPEN = "type = 'task' AND area = 'vault' AND state = 'active' AND meta_status IS NOT 'Done'"
_OWNER = "ltrim(coalesce(owner, ''), '@')"


class QuietTask(NamedTuple):
    path: str
    uid: str
    status: str
    last_news: str


def count(index: Index) -> int:
    return int(index.database.value(f"SELECT count(*) FROM entries WHERE {_IS_OPEN}"))


def owners(index: Index) -> list[str]:
    """Each spelling that is in use, without its @."""
    sql = f"SELECT DISTINCT {_OWNER} FROM entries WHERE {_IS_OPEN}"
    return [name for (name,) in index.database.rows(sql)]


def owned_by(index: Index, spellings: list[str]) -> list[Entry]:
    marks = ", ".join("?" * len(spellings))
    return index.select(f"{_IS_OPEN} AND {_OWNER} IN ({marks})", *spellings)


def unowned(index: Index) -> list[Entry]:
    return owned_by(index, [""])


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
