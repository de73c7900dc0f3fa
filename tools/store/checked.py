"""What the file checks found in each file. The indexer drops a file's row when the file changes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypedDict

from errors import Call, Fix
from store.entry import Entry
from store.index import Index


class Finding(TypedDict):
    check: str
    severity: str
    path: str
    line: int
    message: str
    fix: str  # a `Fix` where it names calls


def unchecked(index: Index, context: str) -> list[Entry]:
    """The Studio's own files that have not been checked in this context."""
    condition = "area IN ('vault', 'own') AND path NOT IN (SELECT path FROM checked WHERE key = ?)"
    return index.select(condition, context)


def keep(index: Index, context: str, results: Iterable[tuple[Entry, list[Finding]]]) -> None:
    """A file that has changed since it was read stays unchecked."""
    rows = [(context, _packed(found), entry.path, entry.hash) for entry, found in results]
    sql = "REPLACE INTO checked SELECT path, ?, ? FROM entries WHERE path = ? AND hash = ?"
    with index.database.transaction():
        index.database.connection.executemany(sql, rows)


def kept(index: Index) -> Iterator[Finding]:
    for (packed,) in index.database.rows("SELECT findings FROM checked WHERE findings NOTNULL"):
        for finding in json.loads(packed):
            if isinstance(finding["fix"], list):
                finding["fix"] = Fix(*map(_unpacked_part, finding["fix"]))
            yield finding


def _packed(found: list[Finding]) -> str | None:
    if not found:
        return None
    return json.dumps([{**finding, "fix": _packed_fix(finding["fix"])} for finding in found])


def _packed_fix(fix: str) -> object:
    if not isinstance(fix, Fix):
        return fix
    return [[p.tool, p.arguments, p.by_person] if isinstance(p, Call) else p for p in fix.parts]


def _unpacked_part(part: str | list[Any]) -> str | Call:
    if isinstance(part, str):
        return part
    tool, arguments, by_person = part
    return Call(tool, *arguments, by_person=by_person)
