"""What an import must know of the entries that are already here."""

from store.entry import Entry
from store.index import Index
from store.log import Log


def titles_by_uid(index: Index) -> dict[str, str]:
    return dict(index.database.rows("SELECT uid, title FROM entries"))


def known_uids(index: Index, log: Log) -> set[str]:
    """Of every entry that can be read, and of every one that an event names."""
    indexed = index.database.rows("SELECT uid FROM entries")
    logged = log.database.rows("SELECT DISTINCT uid FROM touched")
    return {uid for (uid,) in indexed + logged}


def filed_from(index: Index, source_uid: str) -> list[Entry]:
    """The knowledge entries of a source, recycled ones included."""
    return index.select("type = 'knowledge' AND json_extract(fields, '$.source') = ?", source_uid)
