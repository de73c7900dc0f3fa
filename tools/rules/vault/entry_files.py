"""Each file can be read, says what it was meant to say, and has one uid of its own."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from errors import Call, Fix
from rules import BY_STRICTNESS, ERROR, WARNING, Check, FileCheck, Problem
from rules.vault import conflict_copies
from store.entry import VAULT, Entry, area_of, is_uid
from store.events import LOG
from store.queries import upkeep
from store.survey import storable

WRITTEN_OFF = "tropo.entry.written-off"

_QUOTE = "Put quotes around the value."
# Atomic groups, so that many markers with no end cost one pass.
_CONFLICT = r"(?ms)(?>.*?^(<{7}) )(?>.*?^={7}\r?$).*?^>{7} "
_OTHER_ENDING = r"(?i)\.(?:md|markdown|mdown|mkd)(?:\.txt)?$"  # Notepad adds .txt


class Vanished(NamedTuple):
    """An entry that tools left in the vault and no file now holds."""

    uid: str
    path: str


def unreadable_files(studio: Studio) -> Iterator[Problem]:
    set_aside = {copy.path for copy in conflict_copies.copies(studio)}
    for file in studio.index.unreadable():
        if file["path"] not in set_aside:
            yield Problem(file["path"], file["message"], file["fix"], file["line"])


def unread_endings(studio: Studio) -> Iterator[Problem]:
    for parent, folders, names in os.walk(studio.root / "vault/files"):
        folders[:] = [name for name in folders if name[0] != "."]
        for name in names:
            if name.endswith(".md") or name[0] == ".":
                continue
            if ending := re.search(_OTHER_ENDING, name):
                path = storable(Path(parent, name).relative_to(studio.root).as_posix())
                message = f"no tool reads this file, because its name ends in {ending[0]}"
                yield Problem(path, message, "Rename it so that it ends in .md.")


def vanished(studio: Studio) -> dict[str, Vanished]:
    """By uid."""
    log, found = studio.log, {}
    for uid in upkeep.uids_only_in_log(studio.index, log):
        history = log.history(uid)
        if history[-1]["type"] == WRITTEN_OFF:
            continue
        changes = (change for event in history for change in event["data"].get("changes", ()))
        by_path = {
            str(change.get("path")): change for change in changes if change.get("uid") == uid
        }
        for path, last in by_path.items():
            # A file that is there and unreadable is reported as that.
            if (
                last.get("after")
                and area_of(path) == VAULT
                and not os.path.lexists(studio.root / path)
            ):
                found[uid] = Vanished(uid, path)
    return found


def vanished_entries(studio: Studio) -> Iterator[Problem]:
    from host import git

    for uid, path in vanished(studio).values():
        title = studio.log.recorded(uid).get("title")
        label = f'{uid} "{title.value}"' if title else uid
        in_git = f"git (`git log -- {path}`) or " if git.is_committed(studio.root, LOG) else ""
        fix = Fix(
            f"Bring it back from {in_git}a backup. ",
            "If it was meant to go, a principal runs ",
            Call("recycle", uid, "--reason", "TEXT"),
            ".",
        )
        yield Problem(path, f"the log knows {label}, and its file is gone", fix)


def parser_notes(kind: str, message: str, fix: str, studio: Studio) -> Iterator[Problem]:
    for path, note in upkeep.parser_notes(studio.index):
        if note.kind == kind:
            yield Problem(path, message.format(note.field), fix, note.line)


def conflict_line(text: str) -> int | None:
    """Where git's conflict markers begin, unless they are quoted in a code block."""
    found = re.match(_CONFLICT, text) if "<<<<<<< " in text else None
    if found is None or text.count("\n```", 0, found.start(1)) % 2:
        return None
    return text.count("\n", 0, found.start(1)) + 1


def merge_conflict(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if line := conflict_line(text):
        sync = Call("sync", by_person=True)
        fix = Fix("Keep what is right, delete the marker lines, and run ", sync, ".")
        yield Problem(entry.path, "git left a merge conflict here", fix, line)


def missing_uid(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if not is_uid(entry.fields.get("uid")):
        lacks = "a uid of 8 hex digits" if entry.fields else "frontmatter"
        fix = Fix("Run ", Call("adopt", by_person=True), " to give it one.")
        yield Problem(entry.path, f"the file lacks {lacks}", fix, "uid")


def misnamed_file(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    name = f"vault/files/{entry.uid}.md"
    if entry.area == VAULT and is_uid(entry.fields.get("uid")) and entry.path != name:
        message = "the file is not named after its uid, so links to it do not open"
        yield Problem(entry.path, message, f"Rename it to {name}.", "uid")


def shared_uids(studio: Studio) -> Iterator[Problem]:
    for entry in upkeep.sharing_a_uid(studio.index):
        first = studio.index.find(entry.uid)
        if first and first.path != entry.path:
            message = f"the uid {entry.uid} also belongs to {first.path}"
            fix = Fix("Run ", Call("groom", "--apply"), " to give the copy its own.")
            yield Problem(entry.path, message, fix, "uid")


CHECKS = [
    Check("file.unreadable", ERROR, "A file or its frontmatter cannot be read", unreadable_files),
    Check(
        "file.ending",
        WARNING,
        "A markdown file is not named .md, so it is not read",
        unread_endings,
    ),
    Check("file.vanished", WARNING, "An entry was deleted and not recycled", vanished_entries),
    Check(
        "file.unquoted",
        WARNING,
        "A value was read as meant, but other YAML readers will reject it",
        partial(parser_notes, "unquoted", "the value of `{}` needs quotes", _QUOTE),
    ),
    Check(
        "file.cut-comment",
        WARNING,
        "An unquoted `#` cuts a value short",
        partial(
            parser_notes, "cut-comment", "`{}` ends at the `#`, which starts a comment", _QUOTE
        ),
    ),
    Check(
        "file.cut-anchor",
        WARNING,
        "An unquoted `&` takes the first word off a value",
        partial(parser_notes, "cut-anchor", "`{}` loses its first word to the `&`", _QUOTE),
    ),
    Check(
        "file.duplicate-key",
        BY_STRICTNESS,
        "A key appears twice, so one value is ignored",
        partial(parser_notes, "duplicate-key", "`{}` is given twice", "Delete one of the lines."),
    ),
    FileCheck("file.conflict", ERROR, "A merge conflict is unresolved", merge_conflict),
    FileCheck("uid.missing", WARNING, "A hand-made file has no uid yet", missing_uid),
    FileCheck("uid.file-name", WARNING, "A file is not named after its uid", misnamed_file),
    Check("uid.duplicate", ERROR, "Two files have one uid", shared_uids),
]
