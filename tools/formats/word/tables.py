"""The frame of a table: new tables, rows and columns, and the cells that are merged."""

from itertools import pairwise

from formats.word.align import likeness, words
from formats.word.editor import Editor
from formats.word.errors import EditRefused
from formats.word.looks import look_of
from formats.word.model import Cell, Row, Table, quoted
from formats.word.ooxml import (
    Element,
    W,
    add,
    discard,
    ensure,
    every,
    find,
    fresh,
    make,
    name,
    number,
    parent,
    put,
    remove,
)
from formats.word.pictures import text_width
from formats.word.read import continues_merge


def new_table(editor: Editor, wanted: Table) -> Element:
    columns = len(wanted.rows[0].cells)
    styled = [each.get(W + "val", "") for each in every(editor.package.body, "tblStyle")]
    usual = max(styled, key=styled.count) if styled else editor.styles.ensure("Table Grid")
    style = make("tblStyle", val=usual)
    width = text_width(editor.package) // columns
    grid = make("tblGrid", *(make("gridCol", w=width) for _ in range(columns)))
    full, header = make("tblW", w=5000, type="pct"), make("tblLook", val="0420")
    table = make("tbl", make("tblPr", style, full, header), grid)
    for index in range(len(wanted.rows)):
        cells = (
            make("tc", make("tcPr", make("tcW", w=width, type="dxa")), make("p"))
            for _ in range(columns)
        )
        table.append(make("tr", *cells))
        if index == 0:
            add(ensure(table[-1], "trPr"), make("tblHeader"))
    return table


def touching(body: Element) -> list[Element]:
    """Tables with no paragraph after them. Word would fuse such a table with the next."""
    blocks = [each for each in body if name(each) in ("p", "sdt", "tbl")]
    pairs = pairwise([*blocks, make("tbl")])
    return [block for block, after in pairs if name(block) == name(after) == "tbl"]


def new_row(table: Table, index: int) -> tuple[Element, Row]:
    """An empty row like the nearest whole one below the header, and that model."""
    ranked = sorted(
        enumerate(table.rows),
        key=lambda each: (
            sum(cell.element is None for cell in each[1].cells),
            each[0] == 0,
            abs(each[0] - index),
        ),
    )
    model = ranked[0][1]
    assert model.element is not None
    row = fresh(model.element)
    discard(row, "trPr/tblHeader")
    row.extend(_empty_like(cell.element) for cell in model.cells if cell.element is not None)
    return row, model


def _empty_like(cell: Element) -> Element:
    copy = fresh(cell)
    discard(copy, "tcPr/vMerge")
    copy.append(next((fresh(each) for each in every(cell, "p")), make("p")))
    return copy


def protect_merges(row: Element | None, action: str, *, middle: bool) -> None:
    """Refuse where a row is inside (`middle`) or at the top of cells merged downwards."""
    cells = [] if row is None else row.findall(W + "tc")
    merged = [cell for cell in cells if find(cell, "tcPr/vMerge") is not None]
    if any(continues_merge(cell) == middle for cell in merged):
        raise EditRefused(
            f"{action} would break cells that are merged across rows",
            "Put it back, and make this change in Word.",
        )


def match_columns(editor: Editor, old: Table, new: Table) -> list[Cell]:
    """Add and remove columns until `old` has as many as `new`. Returns the cells removed."""
    before, after = len(old.rows[0].cells), len(new.rows[0].cells)
    if before == after:
        return []
    grid = find(old.element, "tblGrid")
    merged = any(cell.element is None for row in old.rows for cell in row.cells)
    if editor.revisions or merged or grid is None or len(grid) != before:
        cause = "that cannot be tracked" if editor.revisions else "it has merged cells"
        raise EditRefused(
            f"the table {quoted(old.text)} has {before} columns and now {after}, but {cause}",
            "Put the columns back, and change them in Word.",
        )
    total = sum(number(column.get(W + "w")) for column in grid)
    removed = []
    if after < before:
        for index in reversed(_odd_columns(new, old)):
            removed += [row.cells.pop(index) for row in old.rows]
            remove(grid[index])
    else:
        for index in _odd_columns(old, new):
            grid.insert(index, make("gridCol", w=total // before))
            for row in old.rows:
                _insert_cell(row.cells, index)
    fit(parent(grid), total)
    for index, column in enumerate(grid):
        for element in (row.cells[index].element for row in old.rows):
            if element is not None and total:
                put(ensure(element, "tcPr"), make("tcW", w=column.get(W + "w"), type="dxa"))
    return removed


def _insert_cell(cells: list[Cell], index: int) -> None:
    beside = cells[max(index - 1, 0)]
    assert beside.element is not None
    cell = _empty_like(beside.element)
    if index:
        beside.element.addnext(cell)
    else:
        beside.element.addprevious(cell)
    look = look_of(beside.paragraphs[0])[1] if beside.paragraphs else beside.look
    cells.insert(index, Cell([], cell, look))


def fit(table: Element, width: int) -> None:
    """Narrow a table, in proportion, if it is wider than `width`."""
    present = sum(number(each.get(W + "w")) for each in table.iterfind(f"{W}tblGrid/{W}gridCol"))
    if present <= width:
        return
    for each in every(table, "gridCol", "tcW", "tblW"):
        if each.get(W + "type", "dxa") == "dxa":
            each.set(W + "w", str(number(each.get(W + "w")) * width // present))


def _odd_columns(narrow: Table, wide: Table) -> list[int]:
    """The columns of `wide` that are least like any of `narrow`."""
    few, many = (
        [words(" ".join(cell.text for cell in column)) for column in _columns(table)]
        for table in (narrow, wide)
    )
    ranked = sorted(range(len(many)), key=lambda i: (max(likeness(many[i], x) for x in few), -i))
    return sorted(ranked[: len(many) - len(few)])


def _columns(table: Table) -> list[tuple[Cell, ...]]:
    return list(zip(*(row.cells for row in table.rows), strict=True))
