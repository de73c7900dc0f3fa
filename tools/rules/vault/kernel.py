"""The kernel is what was shipped: a manifest lists each file's hash, and the log the manifest's."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from common.studio import Studio, remembered
from errors import Call, Fix
from host import files
from rules import ERROR, WARNING, Check, Problem
from store.entry import content_hash

MANIFEST = ".tropo/MANIFEST.json"
UPDATED, ROLLED_BACK = "tropo.kernel.updated", "tropo.kernel.rolled-back"
CONTINUED = "tropo.kernel.continued"  # lists files for which an update's own event has no room

_REPLACE = Call("update_kernel", "SOURCE", "--replace-edited", by_person=True)
_RESTORE = Fix("Restore it from git, or have a principal run ", _REPLACE, ".")


def manifest_of(contents: Mapping[str, bytes]) -> bytes:
    hashes = {path: content_hash(content) for path, content in sorted(contents.items())}
    return json.dumps({"files": hashes}, indent=1).encode() + b"\n"


def hashes_in(manifest: bytes | None) -> dict[str, str]:
    """Each path's hash. Empty when there is no such manifest as we write."""
    try:
        hashes = dict(json.loads(manifest or b"")["files"])
    except (ValueError, TypeError, KeyError):
        return {}
    inside = all(path.startswith(".tropo/") and ".." not in path.split("/") for path in hashes)
    return hashes if inside else {}


@remembered
def shipped(studio: Studio) -> dict[str, str]:
    """What the manifest lists, unless it was rewritten by hand."""
    manifest = files.contents(studio.root / MANIFEST)
    recorded = {
        change.get("after")
        for event in studio.log.of_type("tropo.studio.created", UPDATED, ROLLED_BACK)
        for change in event["data"].get("changes", ())
        if change.get("path") == MANIFEST
    }
    # A log that has lost those events is reported by its own checks.
    return {} if recorded and content_hash(manifest or b"") not in recorded else hashes_in(manifest)


def _file_hash(file: Path) -> str | None:
    return content_hash(file.read_bytes()) if file.is_file() else None


def edited_files(studio: Studio) -> Iterator[Problem]:
    indexed = studio.index.kernel_hashes()
    for path, expected in shipped(studio).items():
        # Only hidden files, and those whose bytes differ, have to be read.
        if indexed.get(path) != expected and (found := _file_hash(studio.root / path)) != expected:
            message = "was changed after it was shipped" if found else "is missing"
            yield Problem(path, f"this kernel file {message}", _RESTORE)


def foreign_files(studio: Studio) -> Iterator[Problem]:
    if ours := shipped(studio):
        for path in studio.index.kernel_hashes().keys() - ours.keys() - {MANIFEST}:
            fix = "Move it under vault/ (capsules, tools, playbooks, roles, skills), or delete it."
            yield Problem(path, "this file is in the kernel's folder and was not shipped", fix)


def unsound_manifest(studio: Studio) -> Iterator[Problem]:
    if not shipped(studio):
        message = "the manifest is missing or is not one that the log recorded"
        yield Problem(MANIFEST, f"{message}, so kernel edits cannot be seen", _RESTORE)


CHECKS = [
    Check("kernel.edited", ERROR, "A kernel file was changed or deleted", edited_files),
    Check("kernel.foreign", WARNING, "A file was added to the kernel's folder", foreign_files),
    Check("kernel.manifest", ERROR, "The kernel's manifest cannot be believed", unsound_manifest),
]
