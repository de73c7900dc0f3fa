"""Earlier versions of entries, kept on this machine so that work in the vault has a diff."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from store import indexer, journal
from store.database import AMONG
from store.index import Index

_SCHEMA = """
CREATE TABLE IF NOT EXISTS origin (name);
CREATE TABLE IF NOT EXISTS kept (one PRIMARY KEY, index_update, last_version);
CREATE TABLE IF NOT EXISTS versions (number INTEGER PRIMARY KEY, path, hash, content);
CREATE INDEX IF NOT EXISTS versions_by_path ON versions (path, number, hash);
"""


class Version(NamedTuple):
    hash: str
    content: bytes


def keep(root: Path, index: Index) -> str:
    """Store each entry that has changed since the last time. Returns a mark for `changed_since`."""
    with _opened(root) as (connection, origin):
        update = indexer.last_update(index.database)  # first, so that none is passed over
        now, latest = _now_and_then(connection, index, _last(connection))
        for path in {*now, *latest}:
            if now.get(path) != latest.get(path):
                content = b""
                with suppress(OSError):
                    content = (root / path).read_bytes()
                row = [path, now.get(path), zlib.compress(content, 1)]
                connection.execute("INSERT INTO versions VALUES (NULL, ?, ?, ?)", row)
        last = _last(connection)
        connection.execute("REPLACE INTO kept VALUES (1, ?, ?)", [update, last])
    return f"{origin}:{last}"


def changed_since(root: Path, index: Index, mark: str) -> dict[str, Version | None] | None:
    """By path, what each entry that differs now was then. None for another machine's mark."""
    name, _, number = mark.partition(":")
    with _opened(root) as (connection, origin):
        if name != origin:
            return None
        now, then = _now_and_then(connection, index, int(number))
        found: dict[str, Version | None] = {}
        sql = "SELECT content FROM versions WHERE path = ? AND number <= ? ORDER BY number DESC"
        for path in sorted({*now, *then}):
            if path not in then:
                found[path] = None
            elif now.get(path) != then[path]:
                (content,) = connection.execute(sql, [path, int(number)]).fetchone()
                found[path] = Version(then[path], zlib.decompress(content))
    return found


def _last(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(number), 0) FROM versions").fetchone()[0])


def _now_and_then(
    connection: sqlite3.Connection, index: Index, number: int
) -> tuple[dict[str, str], dict[str, str]]:
    """Hashes by path, of all entries that may differ between the index and that version."""
    doubted = _doubted(connection, index, number)
    among, paths = ("", []) if doubted is None else (f"AND path {AMONG}", [json.dumps(doubted)])
    sql = f"SELECT path, hash FROM entries WHERE +area IN ('vault', 'own') {among}"
    now = dict(index.database.rows(sql, paths))
    sql = f"SELECT path, hash, max(number) FROM versions WHERE +number <= ? {among} GROUP BY path"
    then = {path: digest for path, digest, _ in connection.execute(sql, [number, *paths]) if digest}
    return now, then


def _doubted(connection: sqlite3.Connection, index: Index, number: int) -> list[str] | None:
    """What was stored after that version, or indexed after the last `keep`. None if unknown."""
    kept = connection.execute("SELECT index_update, last_version FROM kept").fetchone()
    if not kept or kept[1] != _last(connection):  # an older kernel has stored some since
        return None
    if (updated := indexer.updated_since(index.database, kept[0])) is None:
        return None
    later = connection.execute("SELECT path FROM versions WHERE number > ?", [number])
    return [*updated, *(path for (path,) in later)]


@contextmanager
def _opened(root: Path) -> Iterator[tuple[sqlite3.Connection, str]]:
    """A damaged file is begun again, under a new name that no earlier mark has."""
    file = journal.local_folder(root) / "versions.sqlite"
    try:
        with closing(sqlite3.connect(file, timeout=120)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.executescript(_SCHEMA)
            fresh = "INSERT INTO origin SELECT ? WHERE NOT EXISTS (SELECT 1 FROM origin)"
            connection.execute(fresh, [os.urandom(6).hex()])
            yield connection, connection.execute("SELECT name FROM origin").fetchone()[0]
    except sqlite3.DatabaseError:
        file.unlink(missing_ok=True)
        raise
