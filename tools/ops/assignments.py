"""Fields as people type them: KEY=VALUE."""

from typing import Any

from common.studio import Studio
from errors import BadInput, Refused
from formats.frontmatter import field_name
from store.capsules import Capsule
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
    if field.get("type") == "uid":
        values = [_uid(studio, part) for value in values for part in _references(studio, value)]
    if field.get("list"):
        return [item for value in values for item in capsule.typed(name, value)] or None
    if len(values) > 1:
        return capsule.typed(name, values)
    return capsule.typed(name, values[0] if values else None)


def _references(studio: Studio, text: str) -> list[str]:
    """Commas part them, unless the whole is a title."""
    if "," in text and studio.index.titled(text):
        return [text]
    return [part.strip() for part in text.split(",")]


def _uid(studio: Studio, reference: str) -> str:
    if is_uid(reference):
        return reference
    return (studio.index.find(hub_uid(reference.lower())) or studio.index.get(reference)).uid
