"""Reads one file of a source, by what its name says that it is."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from errors import BadInput
from formats import records
from formats.records import Record, Skip

PLAIN = (".txt", ".rst", ".adoc", ".org")
PAGES = (".html", ".htm", ".xhtml")
TRANSCRIPTS = (".vtt", ".srt")
READABLE = (*records.MARKDOWN, ".mdx", *PLAIN, *PAGES, *TRANSCRIPTS, ".pdf")


def read_folder(root: Path) -> Iterator[Record | Skip]:
    for path in records.walk(root):
        yield path if isinstance(path, Skip) else read_file(path, records.relative(path, root))


def read_file(path: Path, source: str) -> Record | Skip:
    suffix = path.suffix.lower()
    if suffix == ".docx":
        return Skip(source, "a Word file; import_docx brings it in")
    if suffix not in READABLE:
        return Skip(source, "not a kind of document that can be read")
    try:
        return read(source, records.read_bytes(path), suffix)
    except BadInput as error:
        return records.unreadable(source, error)


def read(source: str, data: bytes, suffix: str) -> Record:
    if suffix in PAGES:
        from formats.sources import pages

        return pages.read(source, data)
    if suffix in TRANSCRIPTS:
        from formats.sources import transcripts

        return transcripts.read(source, records.decode(data))
    if suffix == ".pdf":
        return _pdf(source, data)
    if suffix in PLAIN:
        return Record(source, source, "text", PurePosixPath(source).stem, records.decode(data))
    return records.markdown_record(source, records.decode(data))


def _pdf(source: str, data: bytes) -> Record:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pdf = pypdf.PdfReader(io.BytesIO(data))
        text = "\n\n".join(page.extract_text().strip() for page in pdf.pages)
        title = pdf.metadata.title if pdf.metadata else None
    except Exception as error:  # pypdf raises built-in errors too on a damaged file
        raise BadInput(f"not a readable PDF: {error}", "Save it again, unencrypted.") from error
    if not text.strip():
        raise BadInput("a PDF with no text in it", "Run it through text recognition first.")
    return Record(source, source, "text", str(title or PurePosixPath(source).stem), text + "\n")
