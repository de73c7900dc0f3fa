"""Copies that a sync program left where two devices changed one file."""

from collections.abc import Iterator
from typing import NamedTuple

from common.studio import Studio, remembered
from errors import Call, Fix
from formats.conflict_names import original_of
from rules import ERROR, Check, Problem
from rules.vault.hygiene import owned_paths
from store.survey import is_indexed, storable


class Copy(NamedTuple):
    path: str
    original: str


@remembered
def copies(studio: Studio) -> list[Copy]:
    set_aside = {file["path"] for file in studio.index.unreadable()}
    found = []
    for path in sorted({*owned_paths(studio), *set_aside}):
        original = original_of(path)
        if not original or path.startswith("recycle/") or not (studio.root / path).is_file():
            continue
        if path in set_aside or not is_indexed(path):  # else it is an entry with a uid of its own
            found.append(Copy(path, original))
    return found


def unmerged(studio: Studio) -> Iterator[Problem]:
    groom = Call("groom", "--apply", by_person=True)
    fix = Fix("Run ", groom, ", which merges the two or shows where they differ.")
    for path, original in copies(studio):
        message = f"a sync program kept this second version of {storable(original)}"
        yield Problem(storable(path), message, fix)


CHECKS = [Check("file.conflict-copy", ERROR, "A sync program left a second version", unmerged)]
