"""Imported Word files: whether each source is still the one that its working copy was made from."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from errors import Call, Fix
from rules import ERROR, WARNING, Check, Problem
from store.entry import VAULT, Entry, sha256

ARTIFACT, WORKING_COPY, TEMPLATE = "external-artifact", "working-copy", "docx-template"
EXPORTED = "tropo.word.exported"
IMPORT_FOLDER = "import"
RESTORE = "Restore it from git."


class Imported(NamedTuple):
    copy: Entry
    artifact: Entry


def attachments(uid: str) -> str:
    return f"vault/attachments/{uid}"


def original_path(uid: str) -> str:
    return f"{attachments(uid)}/original.docx"


def source_path(studio: Studio, file: Path) -> str:
    """Relative where the file is in the Studio, so that it holds in every clone."""
    file = file.resolve()
    return (file.relative_to(studio.root) if file.is_relative_to(studio.root) else file).as_posix()


def imported(studio: Studio) -> list[Imported]:
    """Working copies brought over from another system have no original, and are plain entries."""
    return [
        Imported(copy, artifact)
        for copy in studio.index.entries(WORKING_COPY)
        for uid in copy.texts("derived_from")[:1]
        if (artifact := studio.index.find(uid)) and artifact.text("original_hash")
    ]


def source_of(studio: Studio, artifact: Entry) -> Path:
    return studio.root / artifact.text("source_path")


def file_hash(file: Path) -> str | None:
    try:
        return sha256(file.read_bytes()) if file.is_file() else None
    except PermissionError:
        return None


def has_drifted(studio: Studio, artifact: Entry) -> bool:
    return file_hash(source_of(studio, artifact)) not in (None, artifact.text("source_hash"))


def has_original(studio: Studio, entry: Entry) -> bool:
    return file_hash(studio.root / original_path(entry.uid)) == entry.text("original_hash")


def word_files(folder: Path) -> list[Path]:
    """Without the lock files that Word and LibreOffice leave beside an open document."""
    found = (file for file in folder.rglob("*") if file.suffix.lower() in (".docx", ".doc"))
    return sorted(file for file in found if file.is_file() and file.name[0] not in "~.")


def known_sources(studio: Studio) -> set[str]:
    return {entry.text("source_path") for entry in studio.index.matching(type=ARTIFACT)}


def _in_use(studio: Studio) -> list[Imported]:
    return [each for each in imported(studio) if each.copy.state != "archived"]


def drifted_sources(studio: Studio) -> Iterator[Problem]:
    for copy, artifact in _in_use(studio):
        if has_drifted(studio, artifact):
            message = f"{artifact.text('source_path')} has changed since it was imported"
            fix = Fix(
                "Run ", Call("import_docx", copy.uid), "; if both sides changed, it shows how."
            )
            yield Problem(copy.path, message, fix, "derived_from")


def missing_sources(studio: Studio) -> Iterator[Problem]:
    for copy, artifact in _in_use(studio):
        if not source_of(studio, artifact).is_file():
            message = f"{artifact.text('source_path')} is not here, so its changes go unnoticed"
            fix = f"If it moved, import it from there. If it is finished, archive {copy.uid}."
            yield Problem(artifact.path, message, fix, "source_path")


def damaged_originals(studio: Studio) -> Iterator[Problem]:
    for entry in [each.artifact for each in _in_use(studio)] + studio.index.entries(TEMPLATE):
        if entry.text("original_hash") and not has_original(studio, entry):
            message = f"{original_path(entry.uid)} is missing or was changed"
            yield Problem(entry.path, message, RESTORE, "original_hash")


def waiting_files(studio: Studio) -> Iterator[Problem]:
    files = {source_path(studio, file) for file in word_files(studio.root / IMPORT_FOLDER)}
    if not files:
        return
    fix = Fix("Run ", Call("import_docx", by_person=True), ".")
    for path in sorted(files - known_sources(studio)):
        yield Problem(path, "this Word file has not been imported", fix)


def text_hash(studio: Studio, entry: Entry) -> str:
    return sha256(studio.body(entry).encode())


def outdated_exports(studio: Studio) -> Iterator[Problem]:
    """Only each entry's latest export, while it lies there as it was written, ready to be sent."""
    latest = {event.get("subject"): event["data"] for event in studio.log.of_type(EXPORTED)}
    for uid, made in latest.items():
        entry = studio.index.find(str(uid))
        if entry is None or (entry.area, entry.state) != (VAULT, "active"):
            continue
        is_behind = made.get("text_hash") != text_hash(studio, entry)
        if is_behind and file_hash(studio.root / str(made.get("out"))) == made.get("hash"):
            export = Call("export_docx", entry.uid)
            fix = Fix("Run ", export, " again before it is sent, or delete that file.")
            yield Problem(entry.path, f"the text has changed since {made['out']} was made", fix)


CHECKS = [
    Check("word.export-behind", WARNING, "An export is older than its entry", outdated_exports),
    Check("word.drift", WARNING, "A Word file changed after its import", drifted_sources),
    Check("word.source-missing", WARNING, "An imported Word file is gone", missing_sources),
    Check("word.original", ERROR, "The kept copy of a Word file is damaged", damaged_originals),
    Check("word.waiting", WARNING, "A Word file waits in the import folder", waiting_files),
]
