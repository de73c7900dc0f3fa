"""Reads the documents that a git repository tracks."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from formats import records
from formats.records import Record, Skip
from formats.sources import documents


class Checkout(NamedTuple):
    """What git says of a working tree. The paths are from its root."""

    root: Path
    revision: str
    tracked: Collection[str]
    edited: Collection[str]


def read(checkout: Checkout) -> Iterator[Record | Skip]:
    """Tracked files as they are on disk; `revision` is set on those that match the commit."""
    for path in records.walk(checkout.root):
        source = path.source if isinstance(path, Skip) else records.relative(path, checkout.root)
        if source in checkout.tracked:
            found = path if isinstance(path, Skip) else documents.read_file(path, source)
            if isinstance(found, Record) and source not in checkout.edited:
                found.fields["revision"] = checkout.revision
            yield found
