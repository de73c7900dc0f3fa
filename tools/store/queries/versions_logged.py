"""The versions of files that the log has recorded."""

from store.log import Log

_CHANGES = "events, json_each(line, '$.data.changes') AS change"


def created_outside_vault(log: Log) -> set[str]:
    sql = (
        f"SELECT DISTINCT json_extract(change.value, '$.path') AS made FROM {_CHANGES}"
        " WHERE json_extract(change.value, '$.before') ISNULL AND made NOT LIKE 'vault/%'"
    )
    return {path for (path,) in log.database.rows(sql)}


def steps(log: Log, path: str) -> list[tuple[str | None, str | None]]:
    """The file's hash before and after each write, in order."""
    sql = (
        "SELECT json_extract(change.value, '$.before'), json_extract(change.value, '$.after')"
        f" FROM {_CHANGES} WHERE instr(line, ?1) AND json_extract(change.value, '$.path') = ?1"
        " ORDER BY clock, time, events.id"
    )
    return log.database.rows(sql, [path])


def is_superseded(log: Log, path: str, version: str) -> bool:
    """Whether a tool has written over this version of the file, and none has put it back."""
    touching = [after for before, after in steps(log, path) if version in (before, after)]
    return bool(touching) and touching[-1] != version
