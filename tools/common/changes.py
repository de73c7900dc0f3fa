"""Prepare changes for `commit`. Nothing here writes, and nothing here asks the gates."""

import os
from collections.abc import Mapping
from typing import Any

from common import kernel_path  # noqa: F401
from common.studio import Studio
from errors import BadInput
from formats import editing, frontmatter
from host import clock, files
from store.entry import Entry, nav_span, read
from store.events import Actor
from store.journal import Change


def mint_uid(studio: Studio) -> str:
    """A uid that no live, recycled or logged entry has had."""
    while True:
        uid = os.urandom(4).hex()
        if not (
            uid in studio.minted
            or studio.index.find(uid)
            or studio.log.has_history(uid)
            or (studio.root / entry_path(uid)).exists()
        ):
            studio.minted.add(uid)
            return uid


def next_in_sequence(studio: Studio, kind: str, name: str) -> int:
    """One more than any entry of this type has, be it recycled or waiting in this commit."""
    key = (next_in_sequence, kind, name)
    last: int = studio.answers.get(key) or studio.index.highest(kind, name)
    studio.answers[key] = last + 1
    return last + 1


def entry_path(uid: str) -> str:
    return f"vault/files/{uid}.md"


def new_entry(
    studio: Studio,
    actor: Actor,
    kind: str,
    title: str,
    fields: Mapping[str, Any] | None = None,
    body: str | None = None,
) -> Change:
    """`fields` may hold a `uid` from `mint_uid`. With no body, the capsule's template is used."""
    capsule, fields = studio.capsule(kind), dict(fields or {})
    uid = fields.pop("uid", None) or mint_uid(studio)
    complete = {"uid": uid, "type": kind, "title": title, "status": capsule.start or None}
    for name, field in capsule.fields.items():
        if "default" in field:
            complete[name] = capsule.typed(name, field["default"])
        elif field.get("sequence") and fields.get(name) is None:
            complete[name] = fields[name] = next_in_sequence(studio, kind, name)
    complete |= {"state": "active", **fields}
    complete.setdefault("created", clock.today())
    complete.setdefault("created_by", actor.name)
    text = editing.compose(complete, capsule.template if body is None else body)
    return Change(entry_path(uid), None, text.encode())


def edited(
    studio: Studio,
    entry: Entry,
    fields: Mapping[str, Any] | None = None,
    *,
    body: str | None = None,
    append: str | None = None,
) -> Change:
    """Set fields (None removes one), replace the body, or add a paragraph to it."""
    before = (studio.root / entry.path).read_bytes()
    original = frontmatter.decode(before)
    text = editing.with_fields(original, fields or {})
    if body is not None:
        navigation = text[slice(*span)] if (span := nav_span(text)) else ""
        text = editing.with_body(text, navigation + body)
    if append:
        text = editing.with_paragraph(text, append)
    # Only where a file already keeps this date: stamping every file would make merges conflict.
    if text != original and entry.fields.get("modified") and "modified" not in (fields or {}):
        text = editing.with_fields(text, {"modified": clock.today()})
    return Change(entry.path, before, text.encode())


def written(studio: Studio, path: str, content: str | bytes | None) -> Change:
    """Give any file of the Studio this content; None removes it."""
    after = content.encode() if isinstance(content, str) else content
    return Change(path, files.contents(studio.root / path), after)


def appended(studio: Studio, path: str, line: str) -> Change:
    """Add one line to an append-only file."""
    before = files.contents(studio.root / path)
    gap = b"\n" if before and not before.endswith(b"\n") else b""
    return Change(path, before, (before or b"") + gap + line.encode() + b"\n")


def preview(studio: Studio, change: Change) -> Entry:
    """The entry as it will read once the change has landed."""
    try:
        return read(change.path, change.after or b"", studio.capsules).entry
    except BadInput as error:
        raise BadInput(f"Nothing was written, because {error.message}.", error.fix) from None
