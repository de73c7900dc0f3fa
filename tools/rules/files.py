"""Each file can be read, says what it was meant to say, and has one uid of its own."""

import json
import re
from collections.abc import Iterator
from functools import partial

from common.entry import VAULT, Entry, is_uid
from common.studio import Studio
from rules import BY_STRICTNESS, ERROR, WARNING, Check, FileCheck, Problem

_QUOTE = "Put quotes around the value."


def unreadable_files(studio: Studio) -> Iterator[Problem]:
    for file in studio.index.unreadable():
        yield Problem(file["path"], file["message"], file["fix"], file["line"])


def parser_notes(kind: str, message: str, fix: str, studio: Studio) -> Iterator[Problem]:
    sql = "SELECT path, notes FROM entries WHERE notes != '[]' AND area != 'recycled'"
    for path, notes in studio.index.database.rows(sql):
        for found, field, line in json.loads(notes):
            if found == kind:
                yield Problem(path, message.format(field), fix, line)


def conflict_line(text: str) -> int | None:
    """Where git's conflict markers begin, unless they are quoted in a code block."""
    found = re.search(r"(?ms)^<{7} .*?^={7}\r?$.*?^>{7} ", text) if "<<<<<<< " in text else None
    if found is None or text.count("\n```", 0, found.start()) % 2:
        return None
    return text.count("\n", 0, found.start()) + 1


def merge_conflict(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if line := conflict_line(text):
        fix = "Keep what is right, delete the marker lines, and run `make sync`."
        yield Problem(entry.path, "git left a merge conflict here", fix, line)


def missing_uid(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if not is_uid(entry.fields.get("uid")):
        lacks = "a uid of 8 hex digits" if entry.fields else "frontmatter"
        yield Problem(
            entry.path, f"the file lacks {lacks}", "Run `make adopt` to give it one.", "uid"
        )


def misnamed_file(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    name = f"vault/files/{entry.uid}.md"
    if entry.area == VAULT and is_uid(entry.fields.get("uid")) and entry.path != name:
        message = "the file is not named after its uid, so links to it do not open"
        yield Problem(entry.path, message, f"Rename it to {name}.", "uid")


def shared_uids(studio: Studio) -> Iterator[Problem]:
    shared = "uid IN (SELECT uid FROM entries GROUP BY uid HAVING count(*) > 1)"
    for entry in studio.index.select(shared):
        first = studio.index.find(entry.uid)
        if first and first.path != entry.path:
            message = f"the uid {entry.uid} also belongs to {first.path}"
            yield Problem(
                entry.path, message, "Run `groom --apply` to give the copy its own.", "uid"
            )


CHECKS = [
    Check("file.unreadable", ERROR, "A file or its frontmatter cannot be read", unreadable_files),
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
