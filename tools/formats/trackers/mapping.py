"""Applies a field map: another program's field names and words become ours."""

import functools
import re
from typing import Any

from formats.records import Record, as_list

Mapping = dict[str, Any]


def word(value: object) -> str:
    """A status or priority without its case, emoji and separators: `In_Progress` -> in-progress."""
    return _word(str(value))


@functools.cache
def _word(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.casefold()))


def translate(value: object, table: dict[str, Any] | None) -> str | None:
    """The key of `table` whose list of words holds this value."""
    wanted = word(value)
    for ours, theirs in (table or {}).items():
        if wanted == word(ours) or wanted in map(word, as_list(theirs)):
            return ours
    return None


def apply(record: Record, mapping: Mapping) -> None:
    """Rename the record's fields, and move those that name other records to its links."""
    fields = record.fields
    for ours, theirs in (mapping.get("fields") or {}).items():
        present = [name for name in as_list(theirs) if as_list(fields.get(name))]
        if present and present[0] != ours:
            if as_list(fields.get(ours)):
                fields[f"imported_{ours}"] = fields[ours]
            fields[ours] = fields.pop(present[0])
    for edge, theirs in (mapping.get("links") or {}).items():
        for name in as_list(theirs):
            if name in fields and (names := _names(fields[name])) is not None:
                del fields[name]
                record.links.setdefault(edge, []).extend(names)


def _names(value: Any) -> list[str] | None:
    """The names in a link field. YAML reads an unquoted `[[Name]]` as a list in a list."""
    names: list[str] = []
    for item in as_list(value):
        inner = _names(item) if isinstance(item, list) else [item]
        if inner is None or isinstance(item, dict):
            return None
        names += map(str, inner)
    return names
