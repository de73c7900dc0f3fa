"""Joins the rows of a Notion database, which come as CSV, with their pages."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote

from errors import BadInput
from formats.records import MAX_FILE_BYTES, Record

# A relation is written `Title (address), Title (address)`, with a page's id in each address.
RELATED = re.compile(r" \((\S{0,2000}[0-9a-f]{32}[\w.?=&-]*)\)(?:, |$)")
COMMON_FIELDS = ("tags", "url", "author", "description")


@dataclass
class Database:
    record: Record
    id: str  # empty for the copy of a view, whose rows belong to another
    columns: list[str]
    cells: list[list[str]]  # row by row
    title_column: int = 0
    pages: dict[int, Record] = field(default_factory=dict)  # by the number of their row


def parse(record: Record, id_: str, text: str) -> Database:
    csv.field_size_limit(MAX_FILE_BYTES)
    head, *rows = _rows(text)
    columns: list[str] = []
    for number in range(max(map(len, [head, *rows]))):
        name = " ".join(head[number].split()) if number < len(head) else ""
        columns.append(name if name and name not in columns else f"{name} {number + 1}".strip())
    return Database(record, id_, columns, [row + [""] * (len(columns) - len(row)) for row in rows])


def _rows(text: str) -> list[list[str]]:
    """Notion writes commas. A spreadsheet that saves the file again may write semicolons or tabs.

    Only the heading is sniffed, and only where commas make no table: cells hold any punctuation.
    """
    rows = _cut(text, ",")
    if _is_even(rows) and len(rows[0]) > 1:
        return rows
    try:
        delimiter = csv.Sniffer().sniff(text.lstrip().partition("\n")[0][:2000], ";\t").delimiter
    except csv.Error:
        return rows
    other = _cut(text, delimiter)
    if _is_even(other):
        return other
    if _is_even(rows) or len(rows[0]) >= len(other[0]):
        return rows
    raise BadInput(
        f"its headings seem separated by {delimiter!r}, and its rows do not match them",
        "Save it with commas, or export it again.",
    )


def _cut(text: str, delimiter: str) -> list[list[str]]:
    try:
        return [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row] or [[]]
    except csv.Error as error:
        raise BadInput(f"not a readable CSV file: {error}", "Export it again.") from error


def _is_even(rows: list[list[str]]) -> bool:
    return all(len(row) == len(rows[0]) for row in rows)


def join(databases: list[Database], pages: list[Record]) -> Iterator[Record]:
    """Give each page its row's properties and each database its table. Yields rows with no page."""
    by_folder: dict[PurePosixPath, list[Record]] = {}
    for page in pages:
        by_folder.setdefault(PurePosixPath(page.source).parent, []).append(page)
    for database in databases:
        own = next(filter(None, map(by_folder.get, _folders(database))), [])
        _match_own(database, own)
    by_title = _by_title(pages)
    for database in databases:
        _match_elsewhere(database, by_title)
        if database.id:
            yield from _pageless(database)
        database.record.body = _table(database)


def _folders(database: Database) -> list[PurePosixPath]:
    """Older exports put the whole id in a folder's name; newer ones, a part if names clash."""
    id_, title = database.id, database.record.title
    names = (f"{title} {id_}", f"{title} {id_[:4]}-{id_[-4:]}", title) if id_ else ()
    return [PurePosixPath(database.record.source).parent / name for name in names]


def _name(title: str) -> str:
    return " ".join(title.split()) or "Untitled"


def _by_title(pages: list[Record]) -> dict[str, list[Record]]:
    found: dict[str, list[Record]] = {}
    for page in pages:
        found.setdefault(_name(page.title), []).append(page)
    return found


def _match_own(database: Database, pages: list[Record]) -> None:
    """The CSV holds no ids, so a row is known by its title, and among namesakes by its values."""
    free = _by_title(pages)
    hits = Counter(n for row in database.cells for n, cell in enumerate(row) if cell in free)
    database.title_column = min(hits, key=lambda n: (-hits[n], n), default=0)
    for number, row in enumerate(database.cells):
        if namesakes := free.get(_name(row[database.title_column])):
            best = max(namesakes[:100], key=lambda page: _agreement(database, row, page))
            namesakes.remove(best)
            _adopt(database, number, best)


def _match_elsewhere(database: Database, by_title: dict[str, list[Record]]) -> None:
    """For an export made without folders, and for a view of a database that lies elsewhere."""
    taken = {page.key for page in database.pages.values()}
    for number, row in enumerate(database.cells):
        if number not in database.pages:
            namesakes = by_title.get(_name(row[database.title_column]), [])
            free = [page for page in namesakes if page.key not in taken][:100]
            best = max(free, key=lambda page: _agreement(database, row, page), default=None)
            if best and _agreement(database, row, best):
                taken.add(best.key)
                _adopt(database, number, best)


def _agreement(database: Database, row: list[str], page: Record) -> int:
    """A row's page begins with a line for each property."""
    head = f"{page.body[:5000]}\n"
    return sum(f"\n{name}: {value}\n" in head for name, value in _properties(database, row).items())


def _properties(database: Database, row: list[str]) -> dict[str, str]:
    cells = enumerate(zip(database.columns, row, strict=True))
    return {name: cell for n, (name, cell) in cells if cell.strip() and n != database.title_column}


def _adopt(database: Database, number: int, page: Record) -> None:
    database.pages[number] = page
    if "database" in page.fields or not database.id:
        return
    properties = _properties(database, database.cells[number])
    plain = {name: RELATED.sub(", ", cell).removesuffix(", ") for name, cell in properties.items()}
    page.fields |= {name.lower(): v for name, v in plain.items() if name.lower() in COMMON_FIELDS}
    page.fields |= {"database": database.record.title, "properties": plain}
    for name, cell in properties.items():
        if RELATED.search(cell):
            line = rf"(?m)^({re.escape(name)}: )(.*)"
            page.body = re.sub(line, lambda match: match[1] + _linked(match[2]), page.body, count=1)


def _pageless(database: Database) -> Iterator[Record]:
    times: Counter[str] = Counter()
    for number, row in enumerate(database.cells):
        if number not in database.pages and any(cell.strip() for cell in row):
            title = _name(row[database.title_column])
            times[title] += 1
            key = f"{database.id} {title} {times[title]}"
            lines = "".join(f"{name}: {v}\n" for name, v in _properties(database, row).items())
            source = f"{database.record.source}: row {number + 1}"
            record = Record(source, key, "row", title, f"# {title}\n\n{lines}")
            _adopt(database, number, record)
            yield record


def _link(label: str, address: str) -> str:
    return f"[{label.replace('[', '(').replace(']', ')')}]({address})"


def _linked(cell: str) -> str:
    *pieces, rest = RELATED.split(cell)
    links = map(_link, pieces[::2], pieces[1::2])
    return ", ".join(filter(None, [*links, rest]))


def _table(database: Database) -> str:
    if not database.columns:
        return ""
    rows = [database.columns, ["---"] * len(database.columns)]
    for number, row in enumerate(database.cells):
        rows.append([_linked(cell) for cell in row])
        if page := database.pages.get(number):
            title = _name(row[database.title_column])
            rows[-1][database.title_column] = _link(title, f"/{quote(page.source)}")
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)
