"""Write blocks as markdown that `parse` reads back as the same blocks."""

import re
from itertools import groupby

from formats.word.model import Atom, Cell, Document, Paragraph, Table
from formats.word.parse import parse_inline

DELIMITERS = {"b": "**", "i": "*", "strike": "~~"}
NESTING = ("b", "i", "strike", "sup", "sub", "code")
ENTITY = r"&(?=#?\w+;)"
SPECIAL = re.compile(
    rf"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|<(?=\S|$)|{ENTITY}|~(?=~|$)|^~|\{{(?=\{{word:)"
)


def render(document: Document) -> str:
    text = ""
    indents = [0]  # where the content of each open list item begins
    for block in document.blocks:
        gap = "\n\n"
        if isinstance(block, Table):
            line, indents = _table(block), [0]
        elif block.role.kind in ("bullet", "number"):
            level = block.role.level
            marker = "- " if block.role.kind == "bullet" else f"{block.ordinal}. "
            # A nested list that starts above 1 needs a blank line to be read as a list.
            late_start = level == len(indents) - 1 and marker not in ("- ", "1. ")
            gap = "\n" if len(indents) > 1 and not late_start else gap
            line = " " * indents[level] + marker + _line(block)
            indents[level + 1 :] = [indents[level] + len(marker)]
        else:
            prefix = {"heading": "#" * block.role.level + " ", "quote": "> "}
            line, indents = prefix.get(block.role.kind, "") + _line(block), [0]
        text += gap + line
    for label, note in document.notes.items():
        text += f"\n\n[^{label}]: {_cell(note)}".rstrip()
    return text.lstrip("\n") + "\n" if text else ""


def _table(table: Table) -> str:
    rows = [[_cell(cell).replace("|", r"\|") for cell in row.cells] for row in table.rows]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    return "<p>".join(_inline(paragraph) for paragraph in cell.paragraphs)


def _line(paragraph: Paragraph) -> str:
    """The paragraph's text, safe from being read as the start of some other block."""
    text = re.sub(r"^(?=[#>+=|-])", r"\\", _inline(paragraph))
    text = re.sub(r"^(\d+(?=[.)](?:\s|$))|\[\^\w+\](?=:))", r"\1\\", text)
    return re.sub(r"(?<=\s)(#+)$", r"\\\1", text)


def _inline(paragraph: Paragraph) -> str:
    text = _links(paragraph.atoms, DELIMITERS | {"code": "`"})
    if any(atom.marks for atom in paragraph.atoms):
        # Asterisks cannot open or close everywhere, as in `**a.**b`. Tags can.
        again = [atom.shown for each in parse_inline(text) for atom in each.atoms]
        if again != [atom.shown for atom in paragraph.atoms]:
            return _links(paragraph.atoms, {})
    return text


def _links(atoms: list[Atom], delimiters: dict[str, str]) -> str:
    text = ""
    for link, group in groupby(atoms, lambda atom: atom.link):
        inner = _marked(list(group), frozenset(), delimiters)
        if link:
            caret = "\\" if inner.startswith("^") else ""  # else it reads as a note
            inner = f"[{caret}{inner}]({_address(link)})"
        text = _join(text, inner)
    return text


def _marked(atoms: list[Atom], active: frozenset[str], delimiters: dict[str, str]) -> str:
    text, start, plain = "", 0, 0
    while start < len(atoms):
        wanted = [] if atoms[start].blank else atoms[start].marks - active
        if not wanted:
            start += 1
            continue
        ends = {mark: _reach(atoms, start, mark) for mark in NESTING if mark in wanted}
        mark = max(ends, key=lambda each: ends[each])
        inside = atoms[start : ends[mark]]
        if delimiters.get(mark) == "`":
            inner = "".join(atom.text for atom in inside)
        else:
            inner = _marked(inside, active | {mark}, delimiters)
        text += _plain(atoms[plain:start])
        text += delimiters.get(mark, f"<{mark}>") + inner + delimiters.get(mark, f"</{mark}>")
        start = plain = ends[mark]
    return text + _plain(atoms[plain:])


def _reach(atoms: list[Atom], start: int, mark: str) -> int:
    """Where a mark ends, looking through the spaces between words."""
    end = start
    for index in range(start, len(atoms)):
        if not atoms[index].blank:
            if mark not in atoms[index].marks:
                break
            end = index + 1
    return end


def _plain(atoms: list[Atom]) -> str:
    text = ""
    for kind, group in groupby(atoms, lambda atom: atom.kind):
        if kind == "text":
            text += escape("".join(atom.text for atom in group))
            continue
        for atom in group:
            forms = {
                "note": f"[^{atom.text}]",
                "object": f"{{{{word: {atom.text}}}}}",
                "picture": f"![{escape(atom.alt)}]({_address(atom.text)})",
            }
            text = _join(text, forms[kind])
    return text


def _join(text: str, more: str) -> str:
    """An exclamation mark before a bracket would make a picture of it."""
    return text[:-1] + r"\!" + more if text.endswith("!") and more[:1] == "[" else text + more


def escape(text: str) -> str:
    return SPECIAL.sub(r"\\\g<0>", text).replace("\n", "<br>")


def _address(address: str) -> str:
    escaped = re.sub(rf"[\\<>]|{ENTITY}", r"\\\g<0>", address).replace("\n", "&#10;")
    return f"<{escaped}>" if re.search(r"[\s()]", address) else escaped
