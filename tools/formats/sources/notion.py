"""Reads a Notion export, zipped or unpacked: its pages, and its databases as tables."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from errors import BadInput
from formats import records
from formats.records import Record, Skip
from formats.sources import documents

# Notion ends each name with the page's id, which outlives a change of title.
NAME = re.compile(r"(?P<title>.*?) ?(?P<id>[0-9a-f]{32})(?:_all)?")
MAX_UNPACKED_BYTES = 1_000_000_000


def is_export(folder: Path) -> bool:
    return any(NAME.fullmatch(path.stem) for path in folder.iterdir())


def read(path: Path) -> Iterator[Record | Skip]:
    files = list(_folder(path) if path.is_dir() else _archive(path))
    names = {file[0] for file in files if not isinstance(file, Skip)}
    for file in files:
        if isinstance(file, Skip):
            yield file
        elif file[0].removesuffix(".csv") + "_all.csv" in names:
            yield Skip(file[0], "one view of a database that is also there in full")
        else:
            try:
                yield _record(*file)
            except BadInput as error:
                yield records.unreadable(file[0], error)


def _is_page(name: str) -> bool:
    return name.lower().endswith((*documents.READABLE, ".csv"))


def _folder(root: Path) -> Iterator[tuple[str, bytes] | Skip]:
    for path in records.walk(root):
        if isinstance(path, Skip):
            yield path
            continue
        name = records.relative(path, root)
        try:
            yield (name, records.read_bytes(path)) if _is_page(name) else _attachment(name)
        except BadInput as error:
            yield records.unreadable(name, error)


def _archive(path: Path) -> Iterator[tuple[str, bytes] | Skip]:
    """A large export is a zip of zips, so one more level is opened."""
    room = MAX_UNPACKED_BYTES
    try:
        with zipfile.ZipFile(path) as outer:
            archives = [outer]
            for archive in archives:
                room -= sum(member.file_size for member in archive.infolist())
                if room < 0:
                    raise BadInput("unpacks to more than 1 GB", "Export fewer pages at a time.")
                for member in archive.infolist():
                    name = member.filename
                    if archive is outer and name.endswith(".zip") and "/" not in name:
                        archives.append(zipfile.ZipFile(io.BytesIO(archive.read(member))))
                    elif _is_page(name) and member.file_size <= records.MAX_FILE_BYTES:
                        yield name, archive.read(member)
                    elif not member.is_dir():
                        yield _attachment(name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise BadInput(f"not a readable zip file: {error}", "Export it again.") from error


def _attachment(name: str) -> Skip:
    return Skip(name, "an attachment, not a page")


def _record(source: str, data: bytes) -> Record:
    path = PurePosixPath(source)
    if path.suffix == ".csv":
        record = Record(source, source, "table", path.stem, _table(records.decode(data)))
        record.names.append(source.replace("_all.csv", ".csv"))
    else:
        record = documents.read(source, data, path.suffix.lower())
    if name := NAME.fullmatch(path.stem):
        record.key = name["id"] + (".csv" if path.suffix == ".csv" else "")
        if record.title == path.stem:
            record.title = name["title"] or "Untitled"
    return record


def _table(text: str) -> str:
    try:
        rows = [row for row in csv.reader(io.StringIO(text)) if row]
    except csv.Error as error:
        raise BadInput(f"not a readable CSV file: {error}", "Export it again.") from error
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if cells:
        cells.insert(1, ["---"] * len(cells[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)
