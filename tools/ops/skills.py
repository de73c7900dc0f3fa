"""A skill in the form that other programs read."""

import re
from typing import Any

from common.studio import Studio
from formats import editing, frontmatter
from store.entry import Entry, Fields

PREFACES = {
    "role": "Act only under the name of your commission. If you were given none, ask your caller"
    ' to run `python3 .tropo/tools/commission.py start {name} "QUERY"` and to pass on what it'
    " prints.\n\n",
    "action": "Each command below is a script: run `NAME` as `python3 .tropo/tools/NAME.py`.\n\n",
}


def is_portable_name(name: str) -> bool:
    return len(name) <= 56 and bool(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name))


def skill_text(studio: Studio, entry: Entry, name: str, marks: Fields) -> bytes:
    """In the Agent Skills format, which allows few keys, and only text under `metadata`."""
    stated = frontmatter.parse(studio.text(entry)).fields if entry.type == "skill" else {}
    header = {key: stated.pop(key, None) for key in ("license", "compatibility", "allowed-tools")}
    nested = stated.pop("metadata", None)
    rest = stated | (nested if isinstance(nested, dict) else {}) | marks
    fields = {
        "name": name,
        "description": description_of(entry),
        **{key: _flat(value) for key, value in header.items() if value},
        "metadata": {
            k: _flat(v) for k, v in rest.items() if v and k not in ("name", "description")
        },
    }
    return editing.compose(fields, body_of(studio, entry)).encode()


def supporting_files(studio: Studio, entry: Entry) -> dict[str, bytes]:
    source = studio.root / entry.path
    if source.name != "SKILL.md":
        return {}
    found = sorted(source.parent.rglob("*"))
    files = (file for file in found if file.is_file() and not file.is_symlink() and file != source)
    return {file.relative_to(source.parent).as_posix(): file.read_bytes() for file in files}


def body_of(studio: Studio, entry: Entry) -> str:
    return PREFACES.get(entry.type, "").format(name=entry.text("name")) + studio.body(entry)


def description_of(entry: Entry) -> str:
    when = f" {entry.text('activation')}" if entry.text("activation") else ""
    return " ".join(((entry.text("description") or entry.title) + when).split())[:1024]


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_flat(item)}" for key, item in value.items())
    return "; ".join(map(_flat, value)) if isinstance(value, list) else str(value)
