"""Questions about the log, answered from a cache that follows the file."""

import json
import os
import time
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from errors import BadInput, Call, Fix
from host.files import stamp
from store import events
from store.database import Database, equalities
from store.events import LOG, Logged

POLL_SECONDS = 0.1
ORDER = "clock, time, id"
NEWEST_FIRST = "clock DESC, time DESC, id DESC"
_LONGEST_KEPT = 8 * events.MAX_EVENT_BYTES  # of a damaged line

# The attributes that fill the columns of the `events` table, in its order.
_COLUMNS = (
    *("id", "clock", "time", "type", "actor", "subject", "recipient"),
    *("correlationid", "causationid", "replyrequired", "digest"),
)
# Only open questions stay marked, so that finding them does not grow with a lifetime's mail.
_SETTLE = """UPDATE events SET waits = NULL WHERE id = ? AND waits AND EXISTS (SELECT 1 FROM answers
    WHERE actor = events.recipient AND id = events.id AND recipient = events.actor)"""
# A notice about an entry counts as read once the entry has moved on.
NOTICE = "until_moved"  # the key that marks one, in its data
_OUTDATE = f"""REPLACE INTO answers SELECT recipient, id, '' FROM events
    INDEXED BY events_of_notices
    WHERE subject = ? AND instr(line, '"{NOTICE}"') AND json_extract(line, '$.data.{NOTICE}') IS 1
    AND recipient NOTNULL AND EXISTS (SELECT 1 FROM touched CROSS JOIN events AS later
        ON later.number = touched.event WHERE touched.uid = events.subject
        AND later.subject = events.subject AND later.clock > events.clock
        AND json_extract(later.line, '$.data.to') NOTNULL)"""


class Recorded(NamedTuple):
    """The value that a tool last gave to a field, and the event that says so."""

    value: Any
    event: Logged


class DamagedLine(NamedTuple):
    line: int
    cause: str
    text: bytes


class Log:
    def __init__(self, root: Path, database: Database) -> None:
        self.root, self.path = root, root / LOG
        self.database = database

    def select(self, condition: str, *parameters: object) -> list[Logged]:
        """Good events in order, by an SQL condition on the columns of `events`."""
        sql = f"SELECT line FROM events WHERE {condition} ORDER BY {ORDER}"
        return [json.loads(line) for (line,) in self.database.rows(sql, parameters)]

    def matching(self, **wanted: str | Collection[str]) -> list[Logged]:
        """By `id`, `type`, `actor`, `subject`, `recipient`, `thread` or `cause`."""
        condition, parameters = equalities(wanted)
        return self.select(condition, *parameters)

    def of_type(self, *types: str) -> list[Logged]:
        return self.matching(type=types)

    def types(self) -> list[str]:
        """Each type that has occurred, found by hopping along the index."""
        found = [""]
        while kind := self.database.value(
            "SELECT min(type) FROM events WHERE type > ?", found[-1:]
        ):
            found.append(kind)
        return found[1:]

    def history(self, uid: str) -> list[Logged]:
        """Every event that is about this entry or changed it."""
        return self.select("number IN (SELECT event FROM touched WHERE uid = ?)", uid)

    def latest_id(self, uid: str) -> str:
        """Of the last event in the entry's history. Empty if there is none."""
        sql = f"""SELECT id FROM touched JOIN events ON number = event WHERE uid = ?
            ORDER BY {NEWEST_FIRST} LIMIT 1"""
        return str(self.database.value(sql, [uid]) or "")

    def recorded(self, uid: str) -> dict[str, Recorded]:
        """Each field as the tools left it. Where the file differs, someone edited it by hand."""
        return {
            name: Recorded(value, event)
            for event in self.history(uid)
            for change in event["data"].get("changes", ())
            if change.get("uid") == uid
            for name, value in change.get("set", {}).items()
        }

    def get(self, reference: str) -> Logged:
        """The event that someone meant by an id or a unique prefix of one."""
        prefix = reference.strip().lower()
        first_two = "id IN (SELECT id FROM events WHERE id BETWEEN ? AND ? LIMIT 2)"
        found = self.select(first_two, prefix, f"{prefix}~") if prefix else []
        if len(found) != 1:
            how_many = "More than one event has" if found else "No event has"
            fix = Fix("Find it with ", Call("query_events"), ".")
            raise BadInput(f"{how_many} the id {reference!r}.", fix)
        return found[0]

    def after(self, clock: int) -> list[Logged]:
        return self.select("clock > ?", clock)

    def has_history(self, uid: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM touched WHERE uid = ?", [uid]))

    def count(self) -> int:
        return int(self.database.value("SELECT count(*) FROM events"))

    def line_of(self, event: Logged) -> int:
        return int(self.database.value("SELECT position FROM events WHERE id = ?", [event["id"]]))

    def founding_digest(self) -> str:
        """That of the first event, which is what tells one Studio from another."""
        first = f"SELECT substr(line, -66, 64) FROM events ORDER BY {ORDER} LIMIT 1"
        return str(self.database.value(first) or "")

    def damage(self) -> list[DamagedLine]:
        rows = self.database.rows("SELECT line, cause, text FROM damage")
        return [DamagedLine(*row) for row in rows]

    def heads(self) -> list[str]:
        """The digests that no event names as a parent yet: one, or more after a merge."""
        return list(self._state()["heads"])

    def clock(self) -> int:
        return int(self.database.value("SELECT max(clock) FROM events") or 0)

    def stamp(self) -> int:
        try:
            return stamp(self.path.stat())
        except FileNotFoundError:
            return 0

    def watch(self, patience: float) -> Iterator[None]:
        """Yields at once, and again after each change to the file, for this many seconds."""
        deadline, seen = time.monotonic() + patience, None
        while True:
            if (now := self.stamp()) != seen:
                seen = now
                yield
            if (left := deadline - time.monotonic()) <= 0:
                return
            time.sleep(min(left, POLL_SECONDS))

    def sync(self, appended_to: int | None = None) -> None:
        """Take in what is new. A writer passes the stamp that the file had before its append."""
        if self._state()["stamp"] == self.stamp():
            return
        source = self.path if self.path.exists() else os.devnull
        with self.database.transaction(), open(source, "rb") as file:
            state = self._state()
            now = stamp(os.fstat(file.fileno())) if source == self.path else 0
            if state["stamp"] == now:
                return
            only_grew = appended_to is not None and state["stamp"] == appended_to
            if state["unended"] or not (only_grew or _checksum(file, state["end"]) == state["crc"]):
                self.keep_dropped()
                for table in ("events", "touched", "parents", "answers", "damage"):
                    self.database.rows(f"DELETE FROM {table}")
                state = _empty_state()
            self._absorb(file, state)
            self.database.put("log", json.dumps({**state, "stamp": now}))

    def keep_dropped(self) -> None:
        """Save the events that only the index still has, before it is cleared or set aside."""
        if self._state()["stamp"] not in (None, self.stamp()):
            from store import dropped  # a log that only grows has no use for it

            dropped.save(self.root, self.database.connection)

    def _state(self) -> dict[str, Any]:
        stored = self.database.get("log")
        return json.loads(stored) if stored else _empty_state()

    def _absorb(self, file: BinaryIO, state: dict[str, Any]) -> None:
        run = self.database.connection.execute
        digests, named = set(state["heads"]), set()
        file.seek(state["end"])
        lines = _lines(file, state["crc"])
        for position, (stored, length, crc, is_ended) in enumerate(lines, state["lines"] + 1):
            # A last line with no line end is read, and read again when the file next changes.
            state["unended"] = not is_ended
            if is_ended:
                state.update(lines=position, end=state["end"] + length, crc=crc)
            if not (line := events.trimmed(stored)):
                continue
            try:
                event = events.read_line(line)
                self._insert(event, line.decode(), position)
            except ValueError as cause:
                run("INSERT INTO damage VALUES (?, ?, ?)", [position, str(cause), line])
                continue
            digests.add(event["digest"])
            named.update(event.get("parents", "").split())
        has_child = "SELECT 1 FROM parents WHERE digest = ?"  # a child may stand above its parent
        state["heads"] = sorted(d for d in digests - named if not run(has_child, [d]).fetchone())

    def _insert(self, event: Logged, line: str, position: int) -> None:
        connection = self.database.connection
        values = [*map(event.get, _COLUMNS), position, line]
        row = connection.execute(f"INSERT OR IGNORE INTO events VALUES (NULL{', ?' * 13})", values)
        if not row.rowcount:  # a merge may leave the same line twice
            sql = "SELECT digest, position FROM events WHERE id = ?"
            digest, first = self.database.rows(sql, [event["id"]])[0]
            if digest != event["digest"]:
                raise ValueError(f"it has the id of the different event on line {first}")
            return
        data, number = event["data"], row.lastrowid
        touched: list[tuple[Any, ...]] = [(event.get("subject"), None, None)]
        for change in data.get("changes", ()):
            status = change.get("set", {}).get("status")
            touched.append((change.get("uid"), str(change.get("after")), str(status)))
        derived: dict[str, list[tuple[Any, ...]]] = {
            "touched VALUES (?, ?, ?, ?)": [(str(u), number, *left) for u, *left in touched if u],
            "parents VALUES (?, ?)": [(d, number) for d in event.get("parents", "").split()],
            "answers VALUES (?, ?, ?)": _answers(event),
        }
        for target, rows in derived.items():
            if rows:
                connection.executemany(f"REPLACE INTO {target}", rows)
        # After a merge, a reply may stand above its question.
        if event.get("replyrequired"):
            connection.execute(_SETTLE, [event["id"]])
        if question := event.get("causationid"):
            connection.execute(_SETTLE, [question])
        if "to" in data or NOTICE in data:
            connection.execute(_OUTDATE, [event.get("subject")])


def _lines(file: BinaryIO, crc: int) -> Iterator[tuple[bytes, int, int, bool]]:
    """Each line, its length, the checksum so far and whether it ends. A huge one comes cut."""
    while line := file.readline(_LONGEST_KEPT):
        piece, length, crc = line, len(line), zlib.crc32(line, crc)
        while not piece.endswith(b"\n") and (piece := file.readline(_LONGEST_KEPT)):
            length, crc = length + len(piece), zlib.crc32(piece, crc)
        if length > len(line):
            line += b"..."  # so that it stays too long for an event, even if it is all spaces
        yield line, length, crc, bool(piece)


def _answers(event: Logged) -> list[tuple[str, str, str]]:
    """Who has dealt with which event, and to whom they replied. An acknowledgement is to nobody."""
    ids, recipient = [event.get("causationid")], event.get("recipient", "")
    if event["type"] == events.ACKED:
        recipient = ""
        if isinstance(listed := event["data"].get("ids"), list):
            ids += listed
    return [(event["actor"], each, recipient) for each in ids if isinstance(each, str)]


def _empty_state() -> dict[str, Any]:
    return {"stamp": None, "end": 0, "lines": 0, "crc": 0, "unended": False, "heads": []}


def _checksum(file: BinaryIO, length: int) -> int | None:
    """A CRC can be carried on after an append. It guards the cache only; digests guard the log."""
    crc = 0
    while length and (block := file.read(min(length, 2**20))):
        crc, length = zlib.crc32(block, crc), length - len(block)
    return None if length else crc
