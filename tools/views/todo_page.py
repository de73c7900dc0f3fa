"""TODO.md: all that needs a human, and what they ticked in it."""

import re
import zlib
from typing import NamedTuple

from common import terminal
from common.verbs import worded
from errors import Call, Fix
from formats.markdown_text import escaped, link
from views.attention import HEADINGS, TO_JUDGE, Need

MAX_A_SECTION = 50

_TITLE, _OWN = "# To do", "## Your own lines"
_TODO = Call("todo", by_person=True)
_INTRO = worded(Fix("Tick a box and run ", _TODO, ". Lines that you add are kept."))
_EMPTY = worded(Fix("Nothing needed you when this was written. ", _TODO, " brings it up to date."))
_OURS = {_TITLE, _OWN, _INTRO, _EMPTY, *(f"## {heading}" for heading in HEADINGS.values())}
_TICKS = set("xXvV✓✔✅")  # notes apps use other marks, such as - and /, for dropped or begun
# The last word of the marker is a checksum, which shows whether a person wrote on our line.
_LINE = re.compile(r"\s*(?:[-*+] \[\s*(\S?)\s*\] )?(.*?) <!-- (\w+) (\w+) ([0-9a-f]{8}) -->(.*)")


class ReadBack(NamedTuple):
    ticks: set[tuple[str, str]]  # kind and id
    own_lines: list[str]


def read_back(text: str) -> ReadBack:
    ticks, own = set(), []
    for line in text.replace("\r\n", "\n").split("\n"):
        if not (ours := _LINE.fullmatch(line)):
            if line.strip() not in _OURS:
                own.append(line)
            continue
        tick, words, kind, key, checksum, after = ours.groups()
        if tick in _TICKS:
            ticks.add((kind, key))
        if _checksum(words) != checksum or after.strip():
            own.append(f"- {words}{after}")
    kept = re.sub(r"\n(\s*\n){2,}", "\n\n", "\n".join(own)).strip("\n")
    return ReadBack(ticks, kept.split("\n") if kept.strip() else [])


def compose(
    needs: list[Need], not_done: dict[str, str], own_lines: list[str], unreadable: int
) -> str:
    """`not_done` says, by id, why a tick was not enough."""
    parts = [_TITLE, _INTRO if needs else _EMPTY]
    if unreadable:
        parts.append(_marked(worded(left_out(unreadable)), "note", "unreadable"))
    if len({need.principal for need in needs} - {""}) > 1:
        needs = [_with_owner(need) for need in needs]
    for kind, heading in HEADINGS.items():
        section = [need for need in needs if need.kind == kind]
        shown = [n for place, n in enumerate(section) if place < MAX_A_SECTION or n.id in not_done]
        lines = [line for need in shown for line in _item(need, not_done.get(need.id))]
        if more := len(section) - len(shown):
            lines.append(_marked(f"- And {more:,} more.", "more", kind))
        if lines:
            parts += [f"## {heading}", "\n".join(lines)]
    if own_lines:
        parts += [_OWN, "\n".join(own_lines)]
    return "\n\n".join(parts) + "\n"


def left_out(unreadable: int) -> Fix:
    cause = f"{terminal.count(unreadable, 'file')} cannot be read, so this list may lack something."
    return Fix(cause, " Run ", Call("validate", by_person=True), ".")


def first_look(need: Need) -> Call | None:
    """What settles a need by its uid shows nothing, so a verdict begins with the evidence."""
    return Call("show", need.id, "--evidence", by_person=True) if need.kind in TO_JUDGE else None


def _with_owner(need: Need) -> Need:
    if need.kind != "task" or not need.principal:
        return need
    return need._replace(detail=", ".join(filter(None, (f"for {need.principal}", need.detail))))


def _item(need: Need, refusal: str | None) -> list[str]:
    command = f"`{worded(need.command)}`"
    if look := first_look(need):
        command = f"`{worded(look)}`, then {command}"
    title = link(need.title, need.path) if need.path else escaped(need.title)
    facts = (title, escaped(need.detail), "" if need.kind == "task" else command)
    # Only a task's tick waits for its owner's `make todo`; any other would promise too much.
    box = "- [x] " if refusal and need.kind == "task" else "- [ ] "
    lines = [box + _marked(" · ".join(filter(None, facts)), need.kind, need.id)]
    if refusal:
        lines.append("  " + _marked(f"- {escaped(refusal)} Run {command}.", "note", need.id))
    return lines


def _marked(words: str, kind: str, key: str) -> str:
    return f"{words} <!-- {kind} {key} {_checksum(words)} -->"


def _checksum(words: str) -> str:
    return f"{zlib.crc32(words.encode()):08x}"
