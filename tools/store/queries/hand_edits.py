"""Where to look for what was typed by hand, and what the log says should be there."""

from collections.abc import Sequence

from store.database import marks
from store.entry import Entry
from store.events import Logged
from store.index import Index
from store.log import Log


def without_stated_uid(index: Index) -> list[Entry]:
    unstated = """SELECT id FROM entries INDEXED BY entries_without_uid
        WHERE json_extract(fields, '$.uid') IS NOT uid"""
    return index.select(f"id IN ({unstated}) AND +area = 'vault'")


def marked_locked(index: Index) -> list[Entry]:
    marked = "status = 'locked' OR json_extract(fields, '$.locked') IS 1"
    return index.select(f"""area = 'vault' AND instr(fields, '"locked"') AND ({marked})""")


def lock_events(log: Log, locked: str, unlocked: str, approved: str) -> list[Logged]:
    """Those of the first two types, and the approvals that also locked."""
    which = "type IN (?, ?) OR (type = ? AND instr(line, '\"locked_at\"'))"
    return log.select(which, locked, unlocked, approved)


def logged_contracts(log: Log, types: Sequence[str]) -> set[str]:
    """The subjects of those events of these types that give the type `contract`."""
    sql = f"""SELECT DISTINCT subject FROM events INDEXED BY events_of_contracts
        WHERE type IN ({marks(types)}) AND instr(line, '"type":"contract"')"""
    return {uid for (uid,) in log.database.rows(sql, types) if uid}


def stating_authority(index: Index, kind: str) -> list[Entry]:
    """The live entries of a type that state a field which carries authority."""
    found = "SELECT id FROM entries INDEXED BY entries_with_authority WHERE states_authority"
    return index.select(f"id IN ({found}) AND +type = ? AND +area = 'vault'", kind)
