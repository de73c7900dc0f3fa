"""Fit a briefing to its size, and name whatever that leaves out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

SHORTEST_CUT = 80  # less than this of a line is not worth showing


class Part(NamedTuple):
    name: str
    title: str
    lines: list[str]
    source: str  # the command or file that has all of it
    weight: int = 1  # its share of the room when there is too little
    beyond: int = 0  # lines that were never fetched


class Omission(NamedTuple):
    part: str
    what: str
    source: str

    @property
    def line(self) -> str:
        return f"- {self.what}: {self.source}"


class Briefing(NamedTuple):
    text: str
    left_out: list[Omission]
    included: list[str]  # the paths of the files that it holds


def length(text: str) -> int:
    """In UTF-16 units, as harnesses count, and never fewer than the characters."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def compose(
    head: str,
    parts: Sequence[Part],
    files: Mapping[str, str],
    omitted: Sequence[Omission],
    tail: str,
    size: int,
) -> Briefing:
    """Parts share the room by weight. A file is shown whole, in what remains, or not at all."""
    parts = [part for part in parts if part.lines]
    room = size
    while True:
        shares = _shares(parts, room)
        blocks, left_out = [head], []
        for part in parts:
            shown, whole = _within(part.lines, shares[part.name])
            if shown:
                blocks.append("\n".join([f"## {part.title}", *shown]))
            if missing := len(part.lines) - whole + part.beyond:
                what = f"{part.title}, {missing} of {len(part.lines) + part.beyond} lines"
                left_out.append(Omission(part.name, what, part.source))
        left_out += omitted
        notes = "\n".join(omission.line for omission in left_out) or "Nothing."
        ending = [f"## Left out\n{notes}", tail]
        excess = length("\n\n".join([*blocks, *ending])) + 1 - size  # with the final line end
        if excess <= 0 or room == 0:
            break
        room = max(0, min(room, sum(shares.values())) - excess)
    included = []
    for path, text in files.items():
        block = f"## File: {path}\n{text}"
        if excess + length(block) + 2 <= 0:
            excess += length(block) + 2
            blocks.append(block)
            included.append(path)
    return Briefing("\n\n".join([*blocks, *ending]), left_out, included)


def _shares(parts: Sequence[Part], room: int) -> dict[str, int]:
    """What a small part does not need goes to the larger ones."""
    needs = {part.name: sum(length(line) + 1 for line in part.lines) for part in parts}
    shares, weight = {}, sum(part.weight for part in parts)
    for part in sorted(parts, key=lambda part: needs[part.name] / part.weight):
        shares[part.name] = min(needs[part.name], room * part.weight // weight)
        room, weight = room - shares[part.name], weight - part.weight
    return shares


def _within(lines: Sequence[str], room: int) -> tuple[list[str], int]:
    """The first lines that fit, and how many of them are whole."""
    for count, line in enumerate(lines):
        if length(line) >= room:
            shown = list(lines[:count])
            if room > SHORTEST_CUT:
                kept = (room - 2) * len(line) // max(1, length(line))
                shown.append(f"{line[:kept]}…")
            return shown, count
        room -= length(line) + 1
    return list(lines), len(lines)
