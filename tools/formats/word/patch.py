"""Make a document say what the markdown says, by changing only the blocks that differ."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeVar

from formats.word import notes, structure, tables
from formats.word.align import align
from formats.word.editor import Editor
from formats.word.errors import EditRefused, WordError
from formats.word.looks import Look, Looks, look_of, recast
from formats.word.model import Block, Cell, Document, Paragraph, Row, Table, paragraphs_in, quoted
from formats.word.ooxml import (
    MC,
    Element,
    W,
    add,
    ensure,
    every,
    find,
    fresh,
    make,
    name,
    parent,
    put,
    remove,
    serial,
    text_of,
)
from formats.word.package import Package
from formats.word.parse import parse
from formats.word.read import read
from formats.word.reflow import reflow, tidy
from formats.word.runs import renumber
from formats.word.words import patch_words

Item = TypeVar("Item", bound=Block | Row)


@dataclass
class Report:
    changes: dict[str, int]  # paragraphs, rows and tables: edited, inserted, deleted, moved
    warnings: list[str]


def no_pictures(address: str) -> bytes:
    raise WordError(f"the picture {address} is not in the document", "Correct its address.")


def patch(
    package: Package,
    markdown: str,
    *,
    media: str = "media",
    author: str | None = None,
    load_picture: Callable[[str], bytes] = no_pictures,
    into: Element | None = None,
) -> Report:
    """With `author`, changes are tracked. With `into`, the markdown replaces that paragraph.

    After a refusal the package is half changed and must be thrown away.
    """
    old = read(package, media) if into is None else Document([], {})
    markdown = markdown.translate(old.symbols)  # a working copy from 0.1.0 has the bare codes
    editor = Editor(package, old, parse(markdown), author, load_picture)
    boxes = {box: _fingerprint(box) for box in every(package.body, "txbxContent")}
    touching = tables.touching(package.body)
    _Blocks(editor, into).run()
    editor.check_guards()
    notes.sweep(editor)
    tidy(editor)
    for table in [each for each in tables.touching(package.body) if each not in touching]:
        table.addnext(spacer := make("p"))
        if editor.revisions:
            editor.revisions.paragraph_end(spacer, "ins")
    for box, before in boxes.items():
        if _fingerprint(box) != before:
            _copy_to_fallback(box)
    if any(editor.changes.values()):
        for root in (package.body, *map(package.companion, ("footnotes", "endnotes"))):
            renumber(root)
    warnings = [
        f"Word will overwrite the edit of {quoted(where)} when it updates the {guard}"
        for guard, where in editor.touched.items()
        if guard.kind == "field" and not guard.link
    ]
    return Report(editor.changes, warnings)


class _Blocks:
    def __init__(self, editor: Editor, into: Element | None) -> None:
        self.editor = editor
        self.into = into
        self.looks = Looks(editor)

    def run(self) -> None:
        editor = self.editor
        cited = {
            atom.text
            for block in editor.new.blocks
            for paragraph in paragraphs_in(block)
            for atom in paragraph.atoms
            if atom.kind == "note"
        }
        if missing := sorted(cited - set(editor.new.notes)):
            label = f"[^{missing[0]}]"
            raise WordError(f"the note {label} has no text", f"Add a line “{label}: …”.")
        for label, note in editor.old.notes.items():
            if label in cited:
                self.cell(note, editor.new.notes[label])
        old = reflow(editor, editor.old.blocks, editor.new.blocks)
        pairs, moved = align(old, editor.new.blocks)
        self.looks.learn_lists([(old[i], editor.new.blocks[j]) for j, i in sorted(pairs.items())])
        self.sequence(
            editor.package.body, old, editor.new.blocks, self.create_block, (pairs, moved)
        )
        if self.into is not None:
            remove(self.into)

    def sequence(
        self,
        container: Element,
        old: Sequence[Item],
        new: Sequence[Item],
        create: Callable[[Item, Element, int], Element],
        alignment: tuple[dict[int, int], set[int]] | None = None,
    ) -> None:
        """Turn one run of blocks, rows or cell paragraphs into another."""
        editor = self.editor
        pairs, moved = alignment or align(old, new)
        staying = sorted(i for j, i in pairs.items() if j not in moved)
        # Places are marked first, since the elements that define them may move or go.
        places: dict[int, Element] = {}
        index = -1
        for j in range(len(new)):
            if j in pairs and j not in moved:
                index = pairs[j]
            elif index not in places:
                places[index] = self.mark_place(container, old, index, staying)
        for j in sorted(moved):
            structure.leave(editor, old[pairs[j]])
        index = -1
        for j, item in enumerate(new):
            if j in pairs and j not in moved:
                index = pairs[j]
                self.update(old[index], item)
                continue
            with editor.untracked():
                if j in moved:
                    element = self.move(old[pairs[j]], item, places[index])
                else:
                    tally = dict(editor.changes)
                    element = create(item, places[index], index)
                    editor.changes = tally
            editor.changes["moved" if j in moved else "inserted"] += 1
            if editor.revisions:
                editor.revisions.whole(element, "ins")
        for i in sorted(set(range(len(old))) - set(pairs.values()), reverse=True):
            if isinstance(old[i], Row):
                action = f"deleting the table row {quoted(old[i].text)}"
                tables.protect_merges(old[i].element, action, middle=False)
            structure.delete(editor, old[i])
            editor.changes["deleted"] += 1
        for place in places.values():
            remove(place)

    def mark_place(
        self, container: Element, old: Sequence[Item], index: int, staying: list[int]
    ) -> Element:
        """A marker after `old[index]`, outside any box, control or field that ends there."""
        marker = make("place")
        following = next((old[i].element for i in staying if i > index), None)
        shared = {container}
        if following is not None and index >= 0:
            shared.update(following.iterancestors())
        anchor = old[max(index, 0)].element if old else None
        if anchor is None:
            end = find(container, "sectPr")
            if container is self.editor.package.body and self.into is not None:
                end = self.into
            if end is None:
                container.append(marker)
            else:
                end.addprevious(marker)
            return marker
        holders = ("sdtContent", "txbxContent", "tc", name(container))
        while parent(anchor) not in shared or name(parent(anchor)) not in holders:
            anchor = parent(anchor)
        if index < 0:
            anchor.addprevious(marker)
            return marker
        for later in anchor.itersiblings():  # a table of contents ends in an empty paragraph
            ends = [each.get(W + "fldCharType") for each in every(later, "fldChar")]
            if ends == ["end"] and not text_of(later):
                anchor = later
            break
        anchor.addnext(marker)
        return marker

    def move(self, old: Item, new: Item, place: Element) -> Element:
        assert old.element is not None
        if isinstance(old, Row):
            action = f"moving the table row {quoted(old.text)}"
            for middle in (False, True):
                tables.protect_merges(old.element, action, middle=middle)
            tables.protect_merges(place.getnext(), action, middle=True)
        place.addprevious(old.element)
        self.update(old, new)
        return old.element

    def update(self, old: Block | Row, new: Block | Row) -> None:
        if isinstance(old, Paragraph) and isinstance(new, Paragraph):
            assert old.element is not None
            self.looks.follow(old, new)
            self.editor.changes["edited"] += old.shown != new.shown
            if old.role != new.role:
                recast(self.editor, old.element, self.looks.choose(new)[0])
            patch_words(self.editor, old, new)
        elif old.shown == new.shown:
            return
        elif isinstance(old, Table) and isinstance(new, Table):
            self.table(old, new)
        elif isinstance(old, Row) and isinstance(new, Row):
            for before, after in zip(old.cells, new.cells, strict=True):
                self.cell(before, after)

    def create_block(self, new: Block, place: Element, index: int) -> Element:
        if isinstance(new, Paragraph):
            look, before = self.looks.choose(new), place.getprevious()
            after_table = before is not None and name(before) == "tbl"
            if after_table and new.role.kind != "heading":  # a table has no space below it
                ensure(ensure(look[0], "pPr"), "spacing").set(W + "before", "160")
            return self.paragraph(new, look, place)
        element = tables.new_table(self.editor, new)
        place.addprevious(element)
        for heading in new.rows[0].cells:
            heading.paragraphs = [_bold(each) for each in heading.paragraphs]
        for row, wanted in zip(element.findall(W + "tr"), new.rows, strict=True):
            for cell, after in zip(row.findall(W + "tc"), wanted.cells, strict=True):
                self.cell(Cell([], cell), after)
        return element

    def paragraph(self, new: Paragraph, look: Look, place: Element) -> Element:
        element = deepcopy(look[0])
        place.addprevious(element)
        patch_words(self.editor, Paragraph([], element=element), new, look[1])
        return element

    def table(self, old: Table, new: Table) -> None:
        assert old.element is not None
        for cell in tables.match_columns(self.editor, old, new):
            assert cell.element is not None
            for guard in self.editor.held(cell.element):
                self.editor.protect(guard, f"deleting the column with {quoted(cell.text)}")
            remove(cell.element)
            self.editor.changes["deleted"] += 1
        cells = [cell for row in old.rows for cell in row.cells]
        looks = {cell: look_of(p)[1] for cell in cells for p in cell.paragraphs[:1]}

        def create_row(wanted: Row, place: Element, index: int) -> Element:
            action = f"adding the table row {quoted(wanted.text)}"
            tables.protect_merges(place.getnext(), action, middle=True)
            row, model = tables.new_row(old, index)
            place.addprevious(row)
            empty = iter(row.findall(W + "tc"))
            for like, after in zip(model.cells, wanted.cells, strict=True):
                element = None if like.element is None else next(empty)
                self.cell(Cell([], element, looks.get(like)), after)
            return row

        self.sequence(old.element, old.rows, new.rows, create_row)

    def cell(self, old: Cell, new: Cell) -> None:
        if old.shown == new.shown:
            return
        if old.element is None:
            raise EditRefused(
                f"{quoted(new.text)} is written in a place that a merged cell covers",
                "Write it in the first cell of the merged ones, and leave this one empty.",
            )
        paragraphs = old.paragraphs
        if not paragraphs:
            empty = old.element.findall(W + "p") or [add(old.element, make("p"))]
            first = Paragraph([], element=empty[0])
            if align_to := new.paragraphs[0].align:
                put(ensure(empty[0], "pPr"), make("jc", val=align_to))
            patch_words(self.editor, first, new.paragraphs[0], old.look)
            self.editor.changes["edited"] += 1
            look: Look = fresh(empty[0]), old.look
            paragraphs = [Paragraph(new.paragraphs[0].atoms, element=empty[0])]
        else:
            look = look_of(paragraphs[-1])
        self.sequence(
            old.element,
            paragraphs,
            new.paragraphs,
            lambda wanted, place, _: self.paragraph(wanted, look, place),
        )


def _bold(paragraph: Paragraph) -> Paragraph:
    atoms = [a._replace(marks=a.marks | {"b"}) if a.kind == "text" else a for a in paragraph.atoms]
    return Paragraph(atoms, align=paragraph.align)


def _fingerprint(box: Element) -> tuple[str, str]:
    return serial(box), text_of(box)


def _copy_to_fallback(box: Element) -> None:
    """Word stores a text box twice. The copy for older readers must say the same."""
    for choice in box.iterancestors(MC + "Choice"):
        fallback = parent(choice).find(MC + "Fallback")
        twins = [] if fallback is None else every(fallback, "txbxContent")
        for own, twin in zip(every(choice, "txbxContent"), twins, strict=False):
            if own is box:
                twin[:] = [deepcopy(child) for child in box]
