"""The SQLite file behind the index and the log's cache. It is derived and safe to delete."""

import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from errors import is_out_of_room

DATABASE = "vault/00-index.sqlite"
# Fields that have a column too, so that a board or a queue is read from one index alone.
PLANNED_BY = ("priority", "due", "owner", "target", "created")

AMONG = "IN (SELECT value FROM json_each(?))"  # the parameter is a list, as JSON
Error = sqlite3.Error
Unsound = sqlite3.DatabaseError  # the index is corrupt, or has no room

# Raise the number with any change to these tables or to how their rows are derived.
_VERSION = 14
_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp, raw TEXT, problem TEXT) WITHOUT ROWID;
CREATE INDEX files_unread ON files (problem) WHERE problem NOTNULL;
CREATE TABLE updates (number INTEGER PRIMARY KEY, token UNIQUE, paths);
CREATE TABLE entries (id INTEGER PRIMARY KEY, uid, type, title, status, state, meta_status, area,
    path UNIQUE, hash, fields, lines, notes, priority, due, owner, for_target, created,
    states_authority);
CREATE INDEX entries_by_id ON entries (id, area, state, type, uid);
CREATE INDEX entries_by_uid ON entries (uid, area, meta_status, hash, type, status);
CREATE INDEX entries_by_type ON entries (type, area, state, status, meta_status, uid, title,
    priority, due, owner, for_target, created);
CREATE INDEX entries_put_off ON entries (uid) WHERE instr(fields, '"not_before"');
CREATE INDEX entries_maybe_locked ON entries (area) WHERE instr(fields, '"locked"');
CREATE INDEX entries_with_authority ON entries (id) WHERE states_authority;
CREATE INDEX entries_with_notes ON entries (area) WHERE notes != '[]';
CREATE INDEX entries_without_uid ON entries (id) WHERE json_extract(fields, '$.uid') IS NOT uid;
CREATE TABLE edges (entry INTEGER, source, relation, target, PRIMARY KEY (entry, relation, target))
    WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (target);
CREATE INDEX edges_to_parents ON edges (target) WHERE relation = 'member_of';
CREATE INDEX edges_to_needs ON edges (target) WHERE relation = 'depends_on';
CREATE VIRTUAL TABLE search USING fts5(title, keywords, body, written UNINDEXED,
    tokenize='porter unicode61');
INSERT INTO search (search, rank) VALUES ('automerge', 16);
CREATE TABLE checked (path TEXT PRIMARY KEY, key TEXT, findings TEXT) WITHOUT ROWID;
CREATE TABLE events (number INTEGER PRIMARY KEY, id UNIQUE, clock, time, type, actor, subject,
    recipient, thread, cause, waits, digest, position, line);
CREATE INDEX events_in_order ON events (clock, time, id);
CREATE INDEX events_by_type ON events (type, clock, time, id);
CREATE INDEX events_by_actor ON events (actor, clock, time, id);
CREATE INDEX events_by_recipient ON events (recipient, clock, time, id) WHERE recipient IS NOT NULL;
CREATE INDEX events_by_digest ON events (digest, clock);
CREATE INDEX events_waiting ON events (clock, time, id) WHERE waits;
CREATE INDEX events_by_thread ON events (thread) WHERE thread IS NOT NULL;
CREATE INDEX events_by_cause ON events (cause) WHERE cause IS NOT NULL;
CREATE INDEX events_of_contracts ON events (type, subject) WHERE instr(line, '"type":"contract"');
CREATE INDEX events_in_worktrees ON events (subject) WHERE line GLOB '*"worktree":"[^"]*';
CREATE INDEX events_of_notices ON events (subject) WHERE instr(line, '"until_moved"');
CREATE TABLE touched (uid, event INTEGER, left_hash, left_status, PRIMARY KEY (uid, event))
    WITHOUT ROWID;
CREATE TABLE parents (digest, event INTEGER, PRIMARY KEY (digest, event)) WITHOUT ROWID;
CREATE TABLE answers (actor, id, recipient, PRIMARY KEY (actor, id, recipient)) WITHOUT ROWID;
CREATE TABLE damage (line INTEGER PRIMARY KEY, cause, text);
"""


class Database:
    """With no path, or in a folder that cannot be written, it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        writable = path is not None and os.access(path if path.exists() else path.parent, os.W_OK)
        self.connection = sqlite3.connect(
            str(path) if writable else ":memory:",
            timeout=120,
            isolation_level=None,
            check_same_thread=False,
        )
        if path and not writable and path.exists():
            self.connection.deserialize(path.read_bytes())
        # Large pages, like the search table's rare merges, make a whole vault quicker to take in.
        self.connection.execute("PRAGMA page_size = 16384")
        self.connection.execute("PRAGMA cache_size = -20000")
        self.connection.execute("PRAGMA synchronous = OFF")  # a damaged index is simply rebuilt
        self.connection.execute("PRAGMA temp_store = MEMORY")
        self.connection.execute("PRAGMA secure_delete = FAST")  # some builds zero each freed page
        if self.value("PRAGMA user_version") != _VERSION:
            with self.transaction():
                if (version := self.value("PRAGMA user_version")) != _VERSION:
                    if path and version:
                        self._keep_dropped(path.parents[DATABASE.count("/")])
                    self.clear()

    def _keep_dropped(self, root: Path) -> None:
        """A new kernel can arrive by the same reset or restore that takes events off the log."""
        from store import dropped

        with suppress(sqlite3.OperationalError):  # that kernel's tables may be other ones
            dropped.save(root, self.connection)

    def close(self) -> None:
        self.connection.close()

    def clear(self) -> None:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rootpage"
        for (table,) in self.rows(tables):
            self.connection.execute(f'DROP TABLE IF EXISTS "{table}"')
        for statement in _SCHEMA.split(";"):
            self.connection.execute(statement)
        self.connection.execute(f"PRAGMA user_version = {_VERSION}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self.connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        found = self.rows(sql, parameters)
        return found[0][0] if found else None

    def get(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", [key])

    def put(self, key: str, value: object) -> None:
        self.rows("REPLACE INTO meta VALUES (?, ?)", [key, value])


def marks(values: Collection[object]) -> str:
    """A parameter for each. Where there may be thousands, use `AMONG`."""
    return ", ".join("?" * len(values))


def equalities(wanted: Mapping[str, str | Collection[str]]) -> tuple[str, list[str]]:
    """The condition that each column has its value, or one of its values, and the parameters."""
    conditions, parameters = [], []
    for column, value in wanted.items():
        values = [value] if isinstance(value, str) else list(value)
        conditions.append(f"{column} IN ({marks(values)})")
        parameters += values
    return " AND ".join(conditions), parameters


def discard(root: Path) -> bool:
    """False where the index cannot be removed, as in a read-only Studio."""
    with suppress(OSError):
        for suffix in ("-journal", ""):
            (root / f"{DATABASE}{suffix}").unlink(missing_ok=True)
        return True
    return False


def discard_unsound(root: Path, error: Unsound) -> bool:
    """Whether it can now be built afresh on disk. If not, it can in memory."""
    return discard(root) and not is_out_of_room(error)
