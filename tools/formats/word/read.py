"""Read a package into blocks. Text is shown as it stands with tracked changes accepted."""

import posixpath
import re
from collections.abc import Iterator

from formats.word import symbols
from formats.word.model import (
    Atom,
    Block,
    Cell,
    Document,
    Guard,
    Paragraph,
    Role,
    Row,
    Table,
    paragraphs_in,
    quoted,
)
from formats.word.ooxml import (
    MC,
    Element,
    R,
    W,
    above,
    every,
    find,
    name,
    number,
    switch,
    text_of,
    value,
)
from formats.word.package import Package, Relationship
from formats.word.styles import Styles, with_id

CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011"}
NOTE_PREFIX = {"footnote": "", "endnote": "e"}
OBJECTS = {"chart": "chart", "relIds": "diagram", "OLEObject": "object", "ruby": "ruby text"}


def read(package: Package, media: str = "media") -> Document:
    """`media` is the folder in which the markdown expects the pictures."""
    reader = _Reader(package, media)
    document = reader.document
    document.blocks = list(reader.blocks(package.body))
    _count_items(document.blocks, reader.styles)
    for label, note in list(reader.notes.items()):
        document.notes[label] = reader.cell(note)
    return document


def read_story(package: Package, story: Element) -> list[Paragraph]:
    """Every paragraph of a header, a footer, a comment or the body."""
    return _Reader(package, "media").cell(story).paragraphs


def describe_comment(package: Package, identifier: str) -> str:
    comment = with_id(package.companion("comments"), "comment", "id", identifier)
    if comment is None:
        return identifier
    return f"by {comment.get(W + 'author') or 'nobody'} {quoted(text_of(comment))}"


def describe_control(control: Element) -> str:
    title = value(control, "sdtPr/alias") or value(control, "sdtPr/tag")
    return quoted(title or text_of(control))


def text_boxes(element: Element) -> list[Element]:
    """Those that belong to this paragraph. Word's second copy, for old readers, is left out."""
    return [
        box
        for box in every(element, "txbxContent")
        if above(box, "p") is element and next(box.iterancestors(MC + "Fallback"), None) is None
    ]


def picture_in(node: Element) -> str:
    """The relationship id of the picture that a drawing shows."""
    for image in node.iter("{*}blip", "{*}imagedata"):
        return image.get(R + "embed") or image.get(R + "id") or image.get(R + "link") or ""
    return ""


def _within(owner: Element, tag: str) -> Iterator[Element]:
    """Rows of a table or cells of a row, also through content controls."""
    for child in owner:
        if child.tag == W + tag:
            yield child
        elif name(child) in ("sdt", "sdtContent", "customXml"):
            yield from _within(child, tag)


class _Reader:
    def __init__(self, package: Package, media: str) -> None:
        self.package = package
        self.media = media
        self.styles = Styles(package)
        self.document = Document([], {})
        self.notes: dict[str, Element] = {}
        self.open: list[Guard] = []
        self.fields: list[Guard] = []
        self.in_code: set[Guard] = set()  # fields whose result has not begun
        self.comments: dict[str, Guard] = {}
        self.relationships: dict[str, dict[str, Relationship]] = {}

    def blocks(self, container: Element) -> Iterator[Block]:
        for child in container:
            tag = name(child)
            if tag == "p":
                paragraph = Paragraph(list(self.inline(child)), self.styles.role(child), child)
                if paragraph.atoms:
                    yield paragraph
                for box in text_boxes(child):
                    if above(box, "del", "moveFrom") is None:
                        yield from self.blocks(box)
            elif tag == "tbl":
                yield from self.table(child)
            elif tag == "sdt":
                guard = self.enter_control(child)
                yield from self.blocks(child)
                self.open.remove(guard)
            elif tag in ("sdtContent", "customXml"):
                yield from self.blocks(child)
            else:
                self.comment_edge(child)

    def table(self, table: Element) -> Iterator[Table]:
        rows = []
        for row in _within(table, "tr"):
            if find(row, "trPr/del") is not None:
                continue
            cells = [Cell([]) for _ in range(min(number(value(row, "trPr/gridBefore")), 63))]
            for cell in _within(row, "tc"):
                span = min(number(value(cell, "tcPr/gridSpan"), 1), 63)
                cells.append(Cell([]) if continues_merge(cell) else self.cell(cell))
                cells += [Cell([]) for _ in range(span - 1)]
            rows.append(Row(cells, row))
        if width := max((len(row.cells) for row in rows), default=0):
            for each in rows:
                each.cells += [Cell([]) for _ in range(width - len(each.cells))]
            yield Table(rows, table)

    def cell(self, container: Element) -> Cell:
        """Markdown has no blocks in cells and notes, so their paragraphs are listed flat."""
        paragraphs = [each for block in self.blocks(container) for each in paragraphs_in(block)]
        for paragraph in paragraphs:
            paragraph.role = Role()
        return Cell(paragraphs, container)

    def inline(self, owner: Element, link: str = "") -> Iterator[Atom]:
        for child in owner:
            tag = name(child)
            if tag == "r":
                yield from self.run(child, link)
            elif tag == "hyperlink":
                target = self.relationship(child, child.get(R + "id", "")).target
                anchor = child.get(W + "anchor")
                yield from self.inline(child, f"{target}#{anchor}" if anchor else target)
            elif tag in ("sdt", "fldSimple"):
                if tag == "sdt":
                    guard = self.enter_control(child)
                else:
                    guard = Guard("field", child.get(W + "instr", ""), child)
                    self.open.append(guard)
                yield from self.inline(child, link)
                self.open.remove(guard)
            elif tag in ("ins", "moveTo", "sdtContent", "smartTag", "customXml", "dir", "bdo"):
                yield from self.inline(child, link)
            elif tag in ("oMath", "oMathPara"):
                formula = "".join(text.text or "" for text in child.iter("{*}t"))
                label = re.sub(r"[\s{}|\\]+", " ", f"equation {formula}").strip()
                yield Atom(label, "object", node=child, guards=tuple(self.open))
            else:
                self.comment_edge(child)

    def run(self, run: Element, link: str) -> Iterator[Atom]:
        marks = self.styles.marks(run)
        hidden = switch(find(run, "rPr"), "vanish")
        for node in run:
            if name(node) in ("fldChar", "instrText"):
                self.field_part(node)
            elif not hidden and not self.in_code:
                guards = tuple(self.open)
                target = link or next((guard.link for guard in guards if guard.link), "")
                for offset, (text, kind, alt) in enumerate(self.pieces(node)):
                    for guard in guards:
                        guard.size += not text.isspace()
                    if kind == "text":
                        yield Atom(text, kind, marks, target, alt, node, offset, guards)
                    else:
                        shown = target if kind == "picture" else ""
                        yield Atom(text, kind, frozenset(), shown, alt, node, offset, guards)

    def pieces(self, node: Element) -> Iterator[tuple[str, str, str]]:
        tag = name(node)
        if tag == "t":
            for character in node.text or "":
                if symbols.is_private(character):
                    font = value(node.getparent(), "rPr/rFonts", "ascii")
                    yield self.meant(character, font), "text", ""
                else:
                    yield " " if character in "\r\n" else character, "text", ""
        elif tag in CHARACTERS:
            yield CHARACTERS[tag], "text", ""
        elif tag == "sym":
            code = node.get(W + "char", "")
            known = re.fullmatch("(?i)(?!00[01]|d[89a-f]|fff)[0-9a-f]{4}", code)
            character = chr(int(code, 16)) if known else symbols.UNKNOWN
            yield self.meant(character, node.get(W + "font", "")), "text", ""
        elif tag in ("footnoteReference", "endnoteReference"):
            kind, identifier = tag.removesuffix("Reference"), node.get(W + "id", "")
            note = with_id(self.package.companion(kind + "s"), kind, "id", identifier)
            if note is not None:
                count = 1 + sum(name(each) == kind for each in self.notes.values())
                self.notes[f"{NOTE_PREFIX[kind]}{count}"] = note
                yield f"{NOTE_PREFIX[kind]}{count}", "note", ""
        elif tag in ("drawing", "pict", "object", "ruby", "AlternateContent"):
            yield from self.drawing(node)

    def meant(self, character: str, font: str) -> str:
        meaning = symbols.meaning(character, font)
        if symbols.is_private(character):
            self.document.symbols[ord(character)] = meaning
        return meaning

    def drawing(self, node: Element) -> Iterator[tuple[str, str, str]]:
        if every(node, "txbxContent"):
            return
        for inner in node.iter(*("{*}" + tag for tag in OBJECTS)):
            yield OBJECTS[name(inner)], "object", ""
            return
        _, target, external = self.relationship(node, picture_in(node))
        if target:
            file = re.sub(r"[^\w.-]", "_", posixpath.basename(target))
            address = target if external else f"{self.media}/{file}"
            if target in self.package.parts:
                self.document.pictures[address] = target
            alt = next((each.get("descr", "") for each in node.iter("{*}docPr")), "")
            yield address, "picture", " ".join(alt.split())
        elif len(symbol := text_of(node)) == 1:  # how Word stores an emoji
            yield symbol, "text", ""

    def field_part(self, node: Element) -> None:
        step = node.get(W + "fldCharType")
        if step == "begin":
            guard = Guard("field", "")
            self.fields.append(guard)
            self.open.append(guard)
            self.in_code.add(guard)
        elif self.fields and step is None:
            self.fields[-1].label += node.text or ""
        elif self.fields:
            guard = self.fields[-1]
            self.in_code.discard(guard)
            if link := re.match(r'\s*HYPERLINK\s+(\\l\s+)?"([^"]+)"', guard.label):
                guard.link = ("#" if link[1] else "") + link[2]
            if step == "end":
                guard.end = node
                self.open.remove(self.fields.pop())

    def enter_control(self, control: Element) -> Guard:
        # Word refills a bound control from its data on opening, which would undo an edit.
        bound = control.find(f"{W}sdtPr/{{*}}dataBinding") is not None
        locked = bound or "contentlocked" in value(control, "sdtPr/lock").lower()
        self.open.append(
            Guard("content control", describe_control(control), control, 0, "", locked)
        )
        return self.open[-1]

    def comment_edge(self, node: Element) -> None:
        identifier = node.get(W + "id", "")
        if name(node) == "commentRangeStart":
            self.comments[identifier] = Guard("comment", describe_comment(self.package, identifier))
            self.open.append(self.comments[identifier])
        elif name(node) == "commentRangeEnd" and (guard := self.comments.pop(identifier, None)):
            reference = find(node.getnext(), "commentReference")
            guard.end = node if reference is None else reference
            self.open.remove(guard)

    def relationship(self, element: Element, identifier: str) -> Relationship:
        part = self.package.part_of(element)
        if part not in self.relationships:
            self.relationships[part] = self.package.relationships(part)
        return self.relationships[part].get(identifier, Relationship("", ""))


def continues_merge(cell: Element) -> bool:
    return find(cell, "tcPr/vMerge") is not None and value(cell, "tcPr/vMerge") != "restart"


def _count_items(blocks: list[Block], styles: Styles) -> None:
    """Number list items as Word does, and nest them as markdown can: one level at a time."""
    counts: dict[str, dict[int, int]] = {}
    levels: list[int] = []
    for block in blocks:
        if isinstance(block, Table) or block.role.kind not in ("bullet", "number"):
            levels = []
            continue
        assert block.element is not None
        numbering, depth = styles.list_place(block.element)
        seen = {level: n for level, n in counts.get(numbering, {}).items() if level <= depth}
        block.ordinal = seen[depth] + 1 if depth in seen else styles.list_start(numbering, depth)
        counts[numbering] = seen | {depth: block.ordinal}
        # "List Bullet 2" and its kin are nested by their indent, at level 0 of their own list.
        style = re.fullmatch(r"list \w+ (\d)", styles.name(value(block.element, "pPr/pStyle")))
        depth = depth or (int(style[1]) - 1 if style else 0)
        levels = [level for level in levels if level < depth] + [depth]
        block.role = Role(block.role.kind, len(levels) - 1)
