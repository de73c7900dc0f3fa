"""Small changes to a text's lines, recorded so that they can be taken back after other edits."""

from typing import NamedTuple


class Hunk(NamedTuple):
    line: int  # where `new` starts, from 0
    new: list[str]
    old: list[str]


def hunks(before: str, after: str) -> list[Hunk]:
    """The first line must be the same in both. Line ends are not recorded."""
    from difflib import SequenceMatcher

    old, new = (text.replace("\r\n", "\n").split("\n") for text in (before, after))
    found = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "delete":  # the line above marks the place
            a, c = a - 1, c - 1
        if kind != "equal":
            found.append(Hunk(c, new[c:d], old[a:b]))
    return found


def reverted(text: str, changes: list[Hunk]) -> str | None:
    """None when one of the changed lines has been changed again, or cannot be told from another."""
    lines, ending = text.split("\n"), "\r" if text.partition("\n")[0].endswith("\r") else ""
    for line, new, old in reversed(changes):
        bare = [each.removesuffix("\r") for each in lines]
        places = [at for at in range(len(bare)) if bare[at : at + len(new)] == new]
        if line not in places and len(places) != 1:
            return None
        start = line if line in places else places[0]
        lines[start : start + len(new)] = [each + ending for each in old]
    return "\n".join(lines)
