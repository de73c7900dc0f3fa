"""Entries against their capsules, by way of the JSON Schema that a capsule compiles to."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple, TypedDict

from common.studio import Studio
from rules import BY_STRICTNESS, ERROR, WARNING, FileCheck, Problem
from store.capsules import Capsule
from store.entry import Entry, is_uid

_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$"
# type -> (its schema, how to say it)
_TYPES: dict[str, tuple[dict[str, Any], str]] = {
    "text": ({"type": "string"}, "text"),
    "uid": ({"type": "string", "pattern": "^[0-9a-f]{8}$", "maxLength": 8}, "a uid (8 hex digits)"),
    "date": ({"type": "string", "format": "date"}, "a real date, written YYYY-MM-DD"),
    "time": ({"type": "string", "pattern": _TIME}, "a time such as 2026-03-01T09:30:00Z"),
    "integer": ({"type": "integer"}, "a whole number"),
    "number": ({"type": "number"}, "a number"),
    "flag": ({"type": "boolean"}, "true or false"),
    "map": ({"type": "object"}, "a map of keys to values"),
    "any": ({}, "anything"),
}


JsonSchema = TypedDict(
    "JsonSchema",
    {
        "$schema": str,
        "title": str,
        "type": str,
        "required": list[str],
        "properties": dict[str, object],
    },
)


class Fault(NamedTuple):
    """One way in which an entry breaks what is demanded of it."""

    field: str
    message: str
    fix: str


def json_schema(capsule: Capsule) -> JsonSchema:
    """What an entry's fields must satisfy once they are typed."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": capsule.name,
        "type": "object",
        "required": capsule.required,
        "properties": {name: _field_schema(field) for name, field in capsule.fields.items()},
    }


def _field_schema(field: Mapping[str, Any]) -> dict[str, Any]:
    one = {"enum": field["values"]} if field["type"] == "enum" else _TYPES[field["type"]][0]
    return {"type": "array", "items": one} if field.get("list") else one


@functools.cache
def _validator(schema: str) -> Any:
    from jsonschema import Draft202012Validator, FormatChecker

    return Draft202012Validator(json.loads(schema), format_checker=FormatChecker(["date"]))


def _fits(studio: Studio, capsule: Capsule, name: str, value: Any) -> bool:
    """A field at a time and remembered, since statuses, dates and parents repeat across a vault."""
    known = studio.answers.setdefault(_fits, {})
    if (capsule.name, name) not in known:
        known[capsule.name, name] = _validator(json.dumps(_field_schema(capsule.fields[name]))), {}
    validator, verdicts = known[capsule.name, name]
    key = repr(value)
    if key not in verdicts:
        verdicts[key] = validator.is_valid(value)
    return bool(verdicts[key])


def _is_plainly_right(field: Mapping[str, Any], value: Any) -> bool:
    """Most values are, and importing jsonschema to hear so would be a quarter of a write."""
    items = value if field.get("list") else [value]
    if type(items) is not list:
        return False
    if field["type"] == "enum":
        return all(map(field["values"].__contains__, items))
    is_right = _PLAINLY_RIGHT.get(field["type"])
    return is_right is not None and all(map(is_right, items))


def _is_day(value: Any) -> bool:
    try:
        return bool(date.fromisoformat(value).isoformat() == value)
    except (TypeError, ValueError):
        return False


_PLAINLY_RIGHT: dict[str, Callable[[Any], bool]] = {
    "text": lambda value: type(value) is str,
    "uid": is_uid,
    "date": _is_day,
    "time": lambda value: type(value) is str and bool(re.search(_TIME, value)),
    "integer": lambda value: type(value) is int,
    "flag": lambda value: type(value) is bool,
    "map": lambda value: type(value) is dict,
    "any": lambda value: True,
}


def _missing(capsule: Capsule, entry: Entry) -> Iterator[Fault]:
    for name in capsule.required:
        if entry.fields.get(name) in (None, "", []):
            message = f"`{name}` is required for a {entry.type}"
            yield Fault(name, message, f"Give it one: `--set {name}=…`.")


def _misfits(studio: Studio, entry: Entry, enums: bool) -> Iterator[Fault]:
    capsule = studio.capsule(entry.type)
    for name, value in entry.fields.items():
        field = capsule.fields.get(name)
        if field is None or value is None or (field["type"] == "enum") != enums:
            continue
        if not _is_plainly_right(field, value) and not _fits(studio, capsule, name, value):
            wanted = f"one of {', '.join(field['values'])}" if enums else _TYPES[field["type"]][1]
            shown = json.dumps(value, ensure_ascii=False)[:80]
            each = "each item of " if field.get("list") else ""
            yield Fault(name, f"`{name}` cannot be {shown}", f"Make {each}`{name}` {wanted}.")


def faults(studio: Studio, entry: Entry) -> Iterator[Fault]:
    """Each way in which the entry breaks its capsule."""
    yield from _missing(studio.capsule(entry.type), entry)
    yield from _misfits(studio, entry, enums=True)
    yield from _misfits(studio, entry, enums=False)


def _amended(studio: Studio, entry: Entry, name: str, fault: str) -> str | None:
    """The severity of a rule that an amendment added."""
    severity = studio.capsule(entry.type).fields.get(name, {}).get(fault)
    return severity if severity in (ERROR, WARNING) else None


def missing_fields(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if entry.fields:  # a file with no frontmatter is reported once, as that
        for name, message, _ in _missing(studio.capsule(entry.type), entry):
            if name != "uid":
                fix = f"Add a `{name}:` line to the frontmatter."
                yield Problem(entry.path, message, fix, 1, _amended(studio, entry, name, "missing"))


def unknown_values(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    for name, message, fix in _misfits(studio, entry, enums=True):
        yield Problem(entry.path, message, fix, name, _amended(studio, entry, name, "misfit"))


def wrong_shapes(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    for name, message, fix in _misfits(studio, entry, enums=False):
        yield Problem(entry.path, message, fix, name, _amended(studio, entry, name, "misfit"))


def unknown_type(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if entry.type not in studio.capsules:
        message = f"no capsule defines the type `{entry.type}`, so only `core` applies"
        fix = "Correct the type, or define it in vault/capsules/TYPE.capsule.md."
        yield Problem(entry.path, message, fix, "type")


CHECKS = [
    FileCheck("schema.required", BY_STRICTNESS, "A required field is missing", missing_fields),
    FileCheck(
        "schema.enum", BY_STRICTNESS, "A value is not in its enum or aliases", unknown_values
    ),
    FileCheck("schema.shape", BY_STRICTNESS, "A value is not of its field's type", wrong_shapes),
    FileCheck("schema.unknown-type", WARNING, "No capsule defines the entry's type", unknown_type),
]
