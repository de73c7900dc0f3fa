"""TODO.md: all that needs a human, and what they ticked in it."""

import re
import zlib
from typing import NamedTuple

from common import terminal
from common.cli import Result
from common.studio import Studio
from common.verbs import worded
from errors import Refused, TropoError
from formats.markdown_text import escaped, link
from host.files import contents, replace_file
from rules.proof import independence
from views import attention
from views.attention import HEADINGS, Need

TODO = "TODO.md"
MAX_A_SECTION = 50

_TITLE, _OWN = "# To do", "## Your own lines"
_INTRO = "Tick a box and run `make todo`. Lines that you add are kept."
_EMPTY = "Nothing needed you when this was written. `make todo` brings it up to date."
_ANYONE = "A tick cannot do this, since anyone can type one."
_OURS = {_TITLE, _OWN, _INTRO, _EMPTY, *(f"## {heading}" for heading in HEADINGS.values())}
_TICKS = set("xXvV✓✔✅")  # notes apps use other marks, such as - and /, for dropped or begun
# The last word of the marker is a checksum, which shows whether a person wrote on our line.
_LINE = re.compile(r"\s*(?:[-*+] \[\s*(\S?)\s*\] )?(.*?) <!-- (\w+) (\w+) ([0-9a-f]{8}) -->(.*)")


class ReadBack(NamedTuple):
    ticks: set[tuple[str, str]]  # kind and id
    own_lines: list[str]


def refresh(studio: Studio, actor_name: str | None) -> Result:
    with studio.locked():
        before = contents(studio.root / TODO)
        try:
            read = _read_back((before or b"").decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise Refused("TODO.md is not UTF-8 text.", "Save it as UTF-8.") from None
        ticked = [need for need in attention.needs(studio) if need[:2] in read.ticks]
        answers = {need.id: _act_on(studio, actor_name, need) for need in ticked}
        needs = attention.needs(studio)
        unreadable = studio.index.unreadable()
        text = _page(needs, answers, read.own_lines, len(unreadable)).encode()
        if contents(studio.root / TODO) != before:
            raise Refused("TODO.md was saved while this ran.", "Run the command again.")
        if text != before:
            replace_file(studio.root / TODO, text)
    return {
        "path": str(studio.root / TODO),
        "changed": text != before,
        "closed": [uid for uid, answer in answers.items() if not answer],
        "not_done": [{"id": uid, "reason": answer} for uid, answer in answers.items() if answer],
        "needs": [need._asdict() | {"command": worded(need.command)} for need in needs],
        "total": len(needs),
        "unreadable": unreadable,
    }


def _read_back(text: str) -> ReadBack:
    ticks, own = set(), []
    for line in text.replace("\r\n", "\n").split("\n"):
        if not (ours := _LINE.fullmatch(line)):
            own += [] if line.strip() in _OURS else [line]
            continue
        tick, words, kind, key, checksum, after = ours.groups()
        if tick in _TICKS:
            ticks.add((kind, key))
        if _checksum(words) != checksum or after.strip():
            own.append(f"- {words}{after}")
    kept = re.sub(r"\n(\s*\n){2,}", "\n\n", "\n".join(own)).strip("\n")
    return ReadBack(ticks, kept.split("\n") if kept.strip() else [])


def _act_on(studio: Studio, actor_name: str | None, need: Need) -> str:
    """Why the tick was not enough, or nothing when it was."""
    from ops.moves import transition

    if need.kind not in ("task", "check"):
        return _ANYONE
    try:
        actor, task = studio.actors.acting(actor_name), studio.index.get(need.id)
        # Unclaimed work would close on this person's word, and the tick may be another's.
        if need.kind == "check" and independence.is_own(studio, actor, task):
            return _ANYONE
        transition(studio, actor, task, "done")
    except TropoError as refusal:
        return refusal.message.partition("\n")[0].removesuffix(" Not yet shown:")
    return ""


def _page(needs: list[Need], answers: dict[str, str], own_lines: list[str], unreadable: int) -> str:
    parts = [_TITLE, _INTRO if needs else _EMPTY]
    parts += [_marked(left_out_line(unreadable), "note", "unreadable")] if unreadable else []
    for kind, heading in HEADINGS.items():
        section = [need for need in needs if need.kind == kind]
        shown = [n for place, n in enumerate(section) if place < MAX_A_SECTION or n.id in answers]
        lines = [line for need in shown for line in _item(need, answers.get(need.id))]
        if more := len(section) - len(shown):
            lines.append(_marked(f"- And {more:,} more.", "more", kind))
        parts += [f"## {heading}", "\n".join(lines)] if lines else []
    parts += [_OWN, "\n".join(own_lines)] if own_lines else []
    return "\n\n".join(parts) + "\n"


def left_out_line(unreadable: int) -> str:
    files = terminal.count(unreadable, "file")
    return f"{files} cannot be read, so this list may lack something. Run `make validate`."


def _item(need: Need, answer: str | None) -> list[str]:
    title = link(need.title, need.path) if need.path else escaped(need.title)
    command = worded(need.command)
    facts = (title, escaped(need.detail), "" if need.kind == "task" else f"`{command}`")
    # Only a task's tick waits for its owner's `make todo`; any other would promise too much.
    box = "- [x] " if answer and need.kind == "task" else "- [ ] "
    lines = [box + _marked(" · ".join(filter(None, facts)), need.kind, need.id)]
    if answer:
        lines.append("  " + _marked(f"- {escaped(answer)} Run `{command}`.", "note", need.id))
    return lines


def _marked(words: str, kind: str, key: str) -> str:
    return f"{words} <!-- {kind} {key} {_checksum(words)} -->"


def _checksum(words: str) -> str:
    return f"{zlib.crc32(words.encode()):08x}"
