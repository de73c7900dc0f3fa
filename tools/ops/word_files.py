"""Open the Word files that a Studio has imported, and compare them with their entries."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from formats.word.errors import EditRefused, WordError
from rules.vault import word_sources
from store.entry import Entry

if TYPE_CHECKING:
    from formats.word.package import Package

SHOWN_LINES = 40


class Version(NamedTuple):
    """One state of a Word file, as the Studio keeps it."""

    data: bytes
    markdown: str
    pictures: dict[str, bytes]  # by file name
    sidecar: str


def find_imported(studio: Studio, entry: Entry) -> word_sources.Imported | None:
    """By its working copy or by its sidecar."""
    return next((each for each in word_sources.imported(studio) if entry in each), None)


def find_template(studio: Studio, name: str) -> Entry | None:
    templates = studio.index.entries(word_sources.TEMPLATE)
    return next((t for t in templates if name.casefold() in (t.title.casefold(), t.uid)), None)


@contextmanager
def reporting(subject: str) -> Iterator[None]:
    """Turn the Word library's errors into the Studio's."""
    try:
        yield
    except WordError as error:
        kind = Refused if isinstance(error, EditRefused) else BadInput
        raise kind(f"{subject}: {error.message}.", error.fix) from error


def open_word(file: Path) -> "Package":
    from formats.word.package import MAX_BYTES, Package

    if not file.is_file():
        raise BadInput(f"There is no file at {file}.", "Check the path.")
    if file.stat().st_size > MAX_BYTES:
        raise BadInput(f"{file} is over {MAX_BYTES >> 20} MiB.", "Compress its pictures in Word.")
    with reporting(str(file)):
        return Package(file.read_bytes())


def open_original(studio: Studio, entry: Entry) -> "Package":
    path = word_sources.original_path(entry.uid)
    if not word_sources.has_original(studio, entry):
        raise Refused(f"{path} is missing or was changed.", word_sources.RESTORE)
    return open_word(studio.root / path)


def original_of(studio: Studio, artifact: Entry) -> Version:
    return read_version(open_original(studio, artifact), artifact.uid)


def media_folder(uid: str) -> str:
    """As seen from a file in vault/files."""
    return word_sources.attachments(uid).replace("vault", "..", 1)


def read_version(package: "Package", uid: str) -> Version:
    from formats.word.read import read
    from formats.word.render import escape, render
    from formats.word.survey import survey

    document = read(package, media_folder(uid))
    pictures = {Path(key).name: package.parts[part] for key, part in document.pictures.items()}
    held = "".join(f"- {escape(line)}\n" for line in survey(package))
    sidecar = f"The Word file also holds these, and an export keeps them.\n\n{held}" if held else ""
    return Version(package.data, render(document).strip("\n"), pictures, sidecar)


def drift_refusal(studio: Studio, known: word_sources.Imported, now: Version) -> Refused:
    """Shows what each side changed since the version that they have in common."""
    from formats.word.compare import differences

    copy, artifact = known
    base = original_of(studio, artifact)
    sides = {
        "word": differences(base.markdown, now.markdown) + differences(base.sidecar, now.sidecar),
        "studio": differences(base.markdown, studio.body(copy)),
    }
    lines = [f"{artifact.text('source_path')} has changed since {copy.label} was made from it."]
    for heading, changes in zip(("In Word:", "In the working copy:"), sides.values(), strict=True):
        shown = changes[:SHOWN_LINES]
        if rest := len(changes) - len(shown):
            shown.append(f"and {rest} more lines; --json has all")
        lines += [heading, *(f"  {line}" for line in shown or ["no change to the text"])]
    fix = Fix(
        "Run ",
        Call("import_docx", copy.uid, "--take", "both"),
        ", `--take word` or `--take studio`. The version that is not taken is kept in recycle/.",
    )
    return Refused("\n".join(lines), fix, changes=sides)
