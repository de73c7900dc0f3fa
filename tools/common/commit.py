"""The one way that anything is written: files and their events together."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from common import kernel_path  # noqa: F401
from common.studio import Studio
from errors import BadInput, Refused
from formats.credentials import find_credentials
from host import files
from store import events, journal, survey
from store.entry import KERNEL, Entry, area_of, content_hash, read
from store.events import LOG, Event, Logged, as_recorded
from store.journal import Change

FORMAT = 1  # the newest `format:` of STUDIO.md that these tools can write


def commit(studio: Studio, changes: Sequence[Change], event: Event, *further: Event) -> Logged:
    """Land the changes and the events, whole or not at all, and return the first event.

    That event gains `data.changes`: each file's hash before and after and, for an entry, its uid
    and the fields that were `set`. Hold `studio.locked()` from the first read that a change
    depends on.
    """
    with studio.locked():
        _require_known_format(studio)
        changes = [change for change in changes if change.before != change.after]
        _require_writable(studio, changes)
        if changes:
            records = [record_of(studio, change) for change in changes]
            event = event._replace(data={**(event.data or {}), "changes": records})
        log = studio.log
        parents, lines = log.heads(), []
        for tick, each in enumerate((event, *further), log.clock() + 1):
            lines.append(events.write_line(each, studio.tool, tick, parents))
            parents = [events.read_line(lines[-1])["digest"]]
        _require_no_credentials(changes, lines)
        before_append = log.stamp()
        journal.write_all(studio.root, changes, b"\n".join(lines) + b"\n")
        studio.has_written = True
        studio.forget_answers()
        try:
            log.sync(before_append)
            studio.indexer.sync(change.path for change in changes)
        except sqlite3.Error:  # the write has landed; the next read mends the index
            studio.refresh()
    return events.read_line(lines[0])


def record_of(studio: Studio, change: Change) -> dict[str, Any]:
    """What the log will say of this change."""
    sides = (change.before, change.after)
    before, after = (None if side is None else content_hash(side) for side in sides)
    record: dict[str, Any] = {"path": change.path, "before": before, "after": after}
    old, new = (_entry(studio, change.path, side) for side in sides)
    if entry := new or old:
        record["uid"] = entry.uid
    # A move sets nothing: it must not turn what was typed by hand into something recorded.
    if new and not change.path.startswith("recycle/") and not _is_move(studio, new, old):
        was = old.fields if old else {}
        record["set"] = {
            name: as_recorded(new.fields.get(name))
            for name in {**was, **new.fields}
            if was.get(name) != new.fields.get(name) and name != "uid"
        }
    return record


def _is_move(studio: Studio, new: Entry, old: Entry | None) -> bool:
    sql = "SELECT 1 FROM entries WHERE uid = ? AND path != ?"
    return old is None and bool(studio.database.value(sql, [new.uid, new.path]))


def _entry(studio: Studio, path: str, content: bytes | None) -> Entry | None:
    if content is not None and survey.is_indexed(path) and area_of(path) != KERNEL:
        with suppress(BadInput):
            return read(path, content, studio.capsules).entry
    return None


def _require_known_format(studio: Studio) -> None:
    stored = studio.peek_path("STUDIO.md")
    version = stored.fields.get("format") if stored else None
    if isinstance(version, int) and version > FORMAT:
        raise Refused(
            f"This Studio has format {version}, and these tools write format {FORMAT}.",
            "Use the Studio's own tools, in .tropo/tools.",
        )


def _require_writable(studio: Studio, changes: Sequence[Change]) -> None:
    if len({change.path for change in changes}) < len(changes):
        raise ValueError("one commit may change a file only once")
    for change in changes:
        target = studio.root / change.path
        if change.path == LOG or not os.path.realpath(target).startswith(f"{studio.root}/"):
            raise BadInput(
                f"{change.path} is not a file that tools write.", "Use a path in the Studio."
            )
        if files.contents(target) != change.before:
            raise Refused(f"{change.path} changed while this ran.", "Run the command again.")


def _require_no_credentials(changes: Sequence[Change], lines: list[bytes]) -> None:
    """One that was already there does not block the write, or it could never be moved or mended."""
    places = [(c.path, c.after) for c in changes if c.after and area_of(c.path) != KERNEL]
    for place, content in (*places, *(("the log", line) for line in lines)):
        for kind, match in find_credentials(content.decode("latin-1")):
            moved = (c.before or b"" for c in changes if place != "the log")
            if not any(match[0].encode("latin-1") in before for before in moved):
                raise Refused(
                    f"This would write {kind} into {place}, and history cannot be unwritten.",
                    "Leave it out, and name the variable or password store that holds it.",
                )
