"""A task's diff as a page shows it: by file, coloured, and with what is tedious folded."""

from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import groupby, pairwise
from typing import NamedTuple, TypedDict

from common.studio import Studio
from formats import highlighting, pictures, plain_text, safe_html, unified_diff
from formats.highlighting import Pieces
from formats.unified_diff import FileDiff, Line
from ops.proof import hand_ins, snapshots
from store.entry import sha256
from views.work_evidence import Evidence

LARGE_FILE = 400  # lines of diff
UNFOLDED_LINES = COLOURED_LINES = 3000  # in all
PREVIEWS, LONGEST_MARKDOWN = 12, 200_000
_GENERATED = (
    *("*.lock", "*-lock.json", "*-lock.yaml", "*.sum", "*.min.js", "*.min.css", "*.map", "*.snap"),
    *("*_pb2.py", "*.pb.go", "*.generated.*", "dist/*", "vendor/*", "*/dist/*", "*/vendor/*"),
)


class ShownLine(NamedTuple):
    """A list in JSON, since a diff may have tens of thousands."""

    sign: str
    old: int
    new: int
    text: str | Pieces


class ShownFile(TypedDict):
    path: str
    added: int
    removed: int
    facts: list[str]
    folded: str  # why, or empty
    lines: list[ShownLine]
    pictures: tuple[str | None, str | None] | None  # before and after
    html: str | None  # of markdown, as it now reads


class ShownDiff(TypedDict):
    digest: str
    files: list[ShownFile]


def of_evidence(studio: Studio, evidence: Evidence) -> ShownDiff:
    """A file for which the work is held comes first, and is never folded."""
    flagged = {flag["path"] for flag in evidence["flags"] if flag["holds"]}
    read = sorted(unified_diff.files(evidence["diff"]), key=lambda f: f.path not in flagged)
    contents, shown, unfolded = dict(_contents(studio, evidence)), list[ShownFile](), 0
    for file in read:
        folded = "" if file.path in flagged else _why_folded(file, unfolded)
        is_coloured = not folded and unfolded + len(file.lines) <= COLOURED_LINES
        unfolded += 0 if folded else len(file.lines)
        shown.append(_shown(file, folded, is_coloured, contents.get(file.path)))
    return {"digest": sha256(evidence["diff"].encode(errors="replace"))[:12], "files": shown}


def _why_folded(file: FileDiff, unfolded: int) -> str:
    if any(fnmatch(file.path, pattern) for pattern in _GENERATED):
        return "generated"
    if len(file.lines) > LARGE_FILE:
        return "large"
    return "one of many" if unfolded > UNFOLDED_LINES else ""


def _shown(
    file: FileDiff, folded: str, is_coloured: bool, sides: tuple[bytes, bytes] | None
) -> ShownFile:
    lines, facts = _legible(file.lines), list(map(plain_text.spelled_out, file.facts))
    if (name := plain_text.spelled_out(file.path)) != file.path:
        facts.append(f"named {name}")
    if file.is_new or file.is_deleted:
        facts.insert(0, "new" if file.is_new else "deleted")
    shown: ShownFile = {
        "path": file.path,
        "added": sum(line.sign == "+" for line in lines),
        "removed": sum(line.sign == "-" for line in lines),
        "facts": facts,
        "folded": folded,
        "lines": _coloured(file.path, lines) if is_coloured else [ShownLine(*ln) for ln in lines],
        "pictures": None,
        "html": None,
    }
    if sides and pictures.is_picture(file.path):
        before, after = (pictures.address(file.path, content) for content in sides)
        shown["pictures"] = (before, after)
    elif sides and 0 < len(sides[1]) <= LONGEST_MARKDOWN:
        # Its links lead into a repository, which the pages cannot show.
        shown["html"] = safe_html.from_markdown(sides[1].decode("utf-8-sig", "replace"), "..", "")
    return shown


def _legible(lines: list[Line]) -> list[Line]:
    """A carriage return is left out only where every line ends in one."""
    unended = {line for line, after in pairwise(lines) if after.text.startswith("\\ No newline")}
    is_crlf = all(ln.text.endswith("\r") for ln in lines if ln.sign != "@" and ln not in unended)
    ending = "\r" if is_crlf else ""
    return [ln._replace(text=plain_text.spelled_out(ln.text.removesuffix(ending))) for ln in lines]


def _coloured(path: str, lines: list[Line]) -> list[ShownLine]:
    """Each side of each hunk by itself, so that a removed quote does not colour what was added."""
    shown = list[ShownLine]()
    for is_head, group in groupby(lines, key=lambda line: line.sign == "@"):
        hunk = list(group)
        texts: dict[Line, Pieces] = {}
        if not is_head:
            for side in ([ln for ln in hunk if ln.old], [ln for ln in hunk if ln.new]):
                pieces = highlighting.highlighted(path, [line.text for line in side])
                texts.update(zip(side, pieces, strict=False))
        shown += (ShownLine(*line[:3], texts.get(line, line.text)) for line in hunk)
    return shown


def _contents(studio: Studio, evidence: Evidence) -> Iterator[tuple[str, tuple[bytes, bytes]]]:
    """Before and after, of the first few pictures and markdown files in each repository."""
    if not any(_has_preview(file["path"]) for file in evidence["files"]):
        return
    for number, snapshot in enumerate(evidence["snapshots"]):
        if trees := snapshots.repository_of(studio, snapshot):
            changes = trees.changes(snapshot["base"], snapshot["tree"])
            lead = hand_ins.path_lead(evidence["snapshots"], number)
            for path in list(filter(_has_preview, changes))[:PREVIEWS]:
                before, after = trees.read(changes[path])
                yield lead + path, (before, after)


def _has_preview(path: str) -> bool:
    return pictures.is_picture(path) or path.lower().endswith((".md", ".markdown"))
