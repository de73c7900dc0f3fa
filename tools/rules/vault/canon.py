"""The canonical spelling of an entry's frontmatter, where that is provably the same meaning."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from formats import editing, frontmatter
from store.capsules import Capsule
from store.entry import is_uid

_NUMBER_TO_YAML = r"[0-9]+(?:e[0-9]+)?|0b[01]+"


class Repair(NamedTuple):
    """One thing that is mended in a file."""

    kind: str
    message: str


class _Bare(NamedTuple):
    """Where a field's value stands without quotes."""

    key: str
    start: int
    end: int


def respelled(capsule: Capsule, text: str) -> tuple[str, list[Repair]]:
    """The text in canon, and what that took."""
    document = frontmatter.parse(text, with_nodes=True)
    unquoted = list(_needing_quotes(capsule, text, document))
    repairs = [Repair("quoting", f"put quotes around `{bare.key}`") for bare in unquoted]
    for _, start, end in reversed(unquoted):
        text = text[:start] + json.dumps(text[start:end], ensure_ascii=False) + text[end:]
    doubtful = {note.field for note in document.notes if note.kind != "unquoted"}
    updates = {}
    for key, stated in document.fields.items():
        name = key if key in capsule.fields else frontmatter.field_name(key)
        typed = capsule.typed(name, stated)
        if stated and name in capsule.fields and frontmatter.as_read(typed) != stated:
            kind = _kind_of_repair(capsule.fields[name], stated, typed)
            if kind and key not in doubtful:
                updates[key] = typed
                repairs.append(Repair(kind, f"`{key}`: {_shown(stated)} -> {_shown(typed)}"))
    if updates:
        text = editing.with_fields(text, updates)
    return text, list(dict.fromkeys(repairs))


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:60]


def _kind_of_repair(field: dict[str, Any], stated: Any, typed: Any) -> str | None:
    """None where the tidy form would lose something: a wikilink, a time of day, a leading zero."""
    words = stated if isinstance(stated, list) else [stated]
    if not all(isinstance(word, str) and "[" not in word for word in words):
        return None
    if field["type"] in ("enum", "flag") and isinstance(stated, list) == isinstance(typed, list):
        return "alias"
    if field["type"] in ("integer", "number") or (field["type"] == "date" and len(words[0]) > 10):
        return None
    return "shape"


def _needing_quotes(capsule: Capsule, text: str, document: frontmatter.Document) -> Iterator[_Bare]:
    """Each bare value that another YAML reader would reject or misread."""
    rejected = {note.line for note in document.notes if note.kind == "unquoted"}
    offset = document.span[0] if document.span else 0
    seen = set()
    for key, (_, node) in sorted(document.nodes.items(), key=lambda item: document.lines[item[0]]):
        holds_uids = key == "uid" or capsule.fields.get(key, {}).get("type") == "uid"
        if not holds_uids and not rejected:
            continue
        for scalar in _bare_scalars(node):
            start, end = offset + scalar.start_mark.index, offset + scalar.end_mark.index
            value = text[start:end]
            misread = holds_uids and is_uid(value) and re.fullmatch(_NUMBER_TO_YAML, value)
            is_rejected = rejected and text.count("\n", 0, start) + 1 in rejected
            if (misread or is_rejected) and start not in seen:
                seen.add(start)
                yield _Bare(key, start, end)


def _bare_scalars(node: Any) -> Iterator[Any]:
    if node.id == "scalar":
        if not node.style:
            yield node
    else:
        for item in node.value:
            yield from _bare_scalars(item if node.id == "sequence" else item[1])
