"""Fields as people type them: KEY=VALUE."""

import json
from typing import Any

from common.studio import Studio
from errors import BadInput, Refused
from formats.frontmatter import field_name, parse_yaml
from store.capsules import Capsule, FieldRule
from store.entry import Fields, hub_uid, is_uid


def typed_fields(studio: Studio, capsule: Capsule, pairs: list[str]) -> Fields:
    """Typed fields from KEY=VALUE arguments. An empty value gives None, which removes a field."""
    given: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise BadInput(f"{pair!r} is not KEY=VALUE.", "Write it like priority=high.")
        name = field_name(name) if field_name(name) in capsule.fields else name.strip()
        values = given.setdefault(name, [])
        if value:
            values.append(value)
    if fixed := given.keys() & {"uid", "type"}:
        raise Refused(f"An entry's `{min(fixed)}` cannot be set.", "Create a new entry instead.")
    if any(values and field_name(name) == "meta_status" for name, values in given.items()):
        raise Refused("`meta_status` is computed and never stored.", "Set `status` instead.")
    return {name: _value(studio, capsule, name, values) for name, values in given.items()}


def _value(studio: Studio, capsule: Capsule, name: str, values: list[str]) -> Any:
    field = capsule.fields.get(name, {})
    if len(values) > 1 and field and not field.get("list"):
        raise BadInput(f"`{name}` takes one value and got {len(values)}.", "Give it once.")
    if field.get("list"):
        items = [item for value in values for item in _items(studio, capsule, name, value)]
        return capsule.typed(name, items) or None
    if field.get("type") == "uid":
        values = [_uid(studio, part) for value in values for part in _references(studio, value)]
    if len(values) > 1:
        return capsule.typed(name, values)
    return capsule.typed(name, values[0] if values else None)


def _items(studio: Studio, capsule: Capsule, name: str, text: str) -> list[Any]:
    field = capsule.fields[name]
    if field["type"] != "uid":
        listed = bracketed_list(name, field, text)
        return capsule.typed(name, text) if listed is None else listed
    listed = None if studio.index.titled(text) else bracketed_list(name, field, text)
    return [
        _uid(studio, part) for part in (_references(studio, text) if listed is None else listed)
    ]


def bracketed_list(name: str, field: FieldRule, text: str) -> list[str] | None:
    """The items of `["a", "b"]`. None for text that only has brackets, such as `[ -f x ]`."""
    text = text.strip()
    if not (text.startswith("[") and text.endswith("]")) or text.startswith("[["):
        return None
    if field["type"] == "uid" or field.get("commas"):
        items = parse_yaml(f"items: {text}".encode(errors="replace"), name).fields["items"]
        if not _is_texts(items):
            raise BadInput(f"`{name}` got {text}, which is no list of words.", "Write it as a,b.")
        return list(items)
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        return None
    is_shell_test = text.startswith("[ ") and len(items) < 2  # `[ "$HOME" ]` is JSON too
    return items if _is_texts(items) and not is_shell_test else None


def _is_texts(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(item, str) for item in items)


def _references(studio: Studio, text: str) -> list[str]:
    """Commas part them, unless the whole is a title."""
    if "," in text and studio.index.titled(text):
        return [text]
    return [part.strip() for part in text.split(",")]


def _uid(studio: Studio, reference: str) -> str:
    if is_uid(reference):
        return reference
    return (studio.index.find(hub_uid(reference.lower())) or studio.index.get(reference)).uid
