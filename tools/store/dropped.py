"""Events that this machine has seen and the log's file no longer holds.

Git or a sync program can put an older log in place before its newest events were ever committed.
The index is then their only copy, so it saves them here before it follows the file.
"""

import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path

from host import files
from store import events
from store.journal import LOCAL, local_folder

DROPPED = f"{LOCAL}/dropped-events.jsonl"


def save(root: Path, index: sqlite3.Connection) -> None:
    present: set[bytes] = set()
    with suppress(FileNotFoundError), open(root / events.LOG, "rb") as log:
        lines = iter(partial(log.readline, 2 * events.MAX_EVENT_BYTES), b"")
        present = set(map(_stated_digest, lines))
    rows = index.execute("SELECT digest FROM events ORDER BY position").fetchall()
    gone = [digest for (digest,) in rows if digest.encode() not in present]
    if not gone:
        return
    earlier = (files.contents(root / DROPPED) or b"").splitlines()
    kept = [line for line in earlier if _stated_digest(line) not in present]
    sql = "SELECT line FROM events WHERE digest = ?"
    kept += (index.execute(sql, [digest]).fetchall()[0][0].encode() for digest in gone)
    with suppress(OSError):  # a Studio that cannot be written can still be read
        local_folder(root)
        files.replace_file(root / DROPPED, (line + b"\n" for line in dict.fromkeys(kept)))


def _stated_digest(line: bytes) -> bytes:
    return line.rstrip()[-66:-2]
