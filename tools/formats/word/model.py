"""What a document and its markdown have in common. Those read from Word also point at their XML."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from formats.word.ooxml import Element


@dataclass(eq=False)
class Guard:
    """A stretch of text that Word treats as one thing: a comment, field or content control."""

    kind: str
    label: str
    end: Element | None = None
    size: int = 0  # visible characters inside it; an edit must leave at least one
    link: str = ""
    locked: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {' '.join(self.label.split())}".strip()


class Atom(NamedTuple):
    """One character, or one picture, note reference or object."""

    text: str  # the character, the picture's address, the note's label or the object's name
    kind: str = "text"
    marks: frozenset[str] = frozenset()
    link: str = ""
    alt: str = ""
    node: Element | None = None
    offset: int = 0
    guards: tuple[Guard, ...] = ()

    @property
    def blank(self) -> bool:
        return self.kind == "text" and self.text.isspace()

    @property
    def shown(self) -> tuple[object, ...]:
        """What markdown says of it. Emphasis on a space cannot be written."""
        return self.text, self.kind, None if self.blank else self.marks, self.link, self.alt


class Role(NamedTuple):
    kind: str = "plain"  # or heading, bullet, number, quote, code, rule
    level: int = 0  # of a heading from 1, of a list item from 0


@dataclass(eq=False)
class Paragraph:
    atoms: list[Atom]
    role: Role = field(default_factory=Role)
    element: Element | None = None
    ordinal: int = 1  # of a numbered item
    lists: tuple[int, ...] = ()  # in markdown: the lists around it, outermost first
    align: str = ""  # in markdown: that of its table column

    def __post_init__(self) -> None:
        self.padded = self.atoms  # with the spaces at either end, which markdown drops
        solid = [index for index, atom in enumerate(self.atoms) if not atom.blank]
        self.atoms = self.atoms[solid[0] : solid[-1] + 1] if solid else []

    @property
    def text(self) -> str:
        return "".join(a.text if a.kind == "text" else f"[{a.text}]" for a in self.atoms)

    @cached_property
    def shown(self) -> tuple[object, ...]:
        return self.role, *(atom.shown for atom in self.atoms)


@dataclass(eq=False)
class Cell:
    """A table cell or the text of a note."""

    paragraphs: list[Paragraph]
    element: Element | None = None  # none where a merged cell covers this place
    look: Element | None = None  # of a new cell: a run to imitate

    @property
    def text(self) -> str:
        return " ".join(paragraph.text for paragraph in self.paragraphs)

    @property
    def shown(self) -> tuple[object, ...]:
        return tuple(paragraph.shown for paragraph in self.paragraphs)


@dataclass(eq=False)
class Row:
    cells: list[Cell]
    element: Element | None = None

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    @property
    def shown(self) -> tuple[object, ...]:
        return tuple(cell.shown for cell in self.cells)


@dataclass(eq=False)
class Table:
    rows: list[Row]
    element: Element | None = None

    @property
    def text(self) -> str:
        return " ".join(row.text for row in self.rows)

    @property
    def shown(self) -> tuple[object, ...]:
        return tuple(row.shown for row in self.rows)


Block = Paragraph | Table


@dataclass
class Document:
    blocks: list[Block]
    notes: dict[str, Cell]
    pictures: dict[str, str] = field(default_factory=dict)  # address in markdown -> part
    symbols: dict[int, str] = field(default_factory=dict)  # private-use code -> what it was read as


def paragraphs_in(item: Block | Row | Cell) -> list[Paragraph]:
    if isinstance(item, Paragraph):
        return [item]
    if isinstance(item, Cell):
        return item.paragraphs
    parts = item.rows if isinstance(item, Table) else item.cells
    return [paragraph for part in parts for paragraph in paragraphs_in(part)]


def quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text[:50]}…”" if len(text) > 50 else f"“{text}”"
