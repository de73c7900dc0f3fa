"""Capsules: the only home of each type's fields, aliases, lifecycle, gates and rollup."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from errors import BadInput

FIELD_TYPES = ("text", "enum", "uid", "date", "time", "integer", "number", "flag", "map", "any")
ROLLUPS = ("To Do", "In Progress", "Done")
APPROVED = "vault/capsules/approved/"  # a copy of each capsule file as a principal approved it
KNOWINGLY = "knowingly"
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

FieldRule = dict[str, Any]  # what a capsule's frontmatter declares of one field; its keys are open


class Capsule(NamedTuple):
    """A type with all that it inherits folded in. capsule.capsule.md describes each part."""

    name: str
    path: str
    version: str
    strict: bool
    required: list[str]
    fields: dict[str, FieldRule]
    searched: list[str]  # the fields that full-text search covers, besides title and body
    start: str  # the status of a new entry
    moves: dict[str, list[str]]
    gates: dict[str, list[str]]  # by `to` or `from>to`
    rollup: dict[str, str]  # status -> To Do, In Progress or Done
    template: str
    made_by: str  # the one tool that creates this type; empty when `create` may
    definition: dict[str, Any]  # the rest of the frontmatter, for keys that one rule alone reads

    def gates_for(self, source: str, target: str) -> list[str]:
        return [*self.gates.get(target, ()), *self.gates.get(f"{source}>{target}", ())]

    def authority_fields(self) -> list[str]:
        """Those that only a principal sets."""
        return [name for name, field in self.fields.items() if is_true(field.get("authority"))]

    def typed(self, name: str, value: Any) -> Any:
        """The value in its canonical form. One that does not fit comes back for the validator."""
        field = self.fields.get(name)
        if field is None or value is None or field["type"] == "any":
            return value
        if not field.get("list"):
            if isinstance(value, str):
                return value if field["type"] == "text" else _typed_scalar(field, value)
            single = value[0] if isinstance(value, list) and len(value) == 1 else value
            return _typed_scalar(field, single) if single != [] else None
        if isinstance(value, str) and (field["type"] == "uid" or field.get("commas")):
            value = [part.strip() for part in value.split(",")]
        items = value if isinstance(value, list) else [value]
        return [_typed_scalar(field, item) for item in items if item not in (None, "")]


def is_true(value: Any) -> bool:
    return FLAGS.get(str(value).lower(), False)


def _typed_scalar(field: FieldRule, value: Any) -> Any:
    kind = field["type"]
    if kind == "uid":
        while isinstance(value, list) and len(value) == 1:  # an unquoted [[wikilink]]
            value = value[0]
    elif kind == "text" and isinstance(value, dict) and len(value) == 1:
        ((key, rest),) = value.items()  # `- Output: a table` was meant as one line of text
        return f"{key}: {rest}" if isinstance(rest, str) else value
    if kind == "text" or not isinstance(value, str):
        return value
    word = value.strip().lower()
    if kind == "enum":
        word = word.replace(" ", "-").replace("_", "-")
        return word if word in field["values"] else field.get("aliases", {}).get(word, value)
    if kind == "uid":
        word = word.strip("[]").partition("|")[0]
        return word if len(word) == 8 else value
    if kind == "flag":
        return FLAGS.get(word, value)
    if kind in ("integer", "number") and re.fullmatch(r"-?[0-9]{1,18}", word):
        return int(word)
    if kind == "number" and re.fullmatch(r"-?[0-9]{0,18}\.[0-9]+", word):
        return float(word)
    needs_tidying = kind == "date" and (len(word), word[4::3]) != (10, "--")
    if needs_tidying and (day := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([t ].*)?", word)):
        return f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}"
    return value


def build(path: str, definition: dict[str, Any], body: str, parent: Capsule | None) -> Capsule:
    """Fold a capsule's frontmatter onto its parent's. Raises BadInput when it is malformed."""
    rest = dict(definition)
    fields = dict(parent.fields) if parent else {}
    for name, field in take_map(rest, "fields").items():
        fields[name] = field_rule(name, field, fields.get(name, {}))
    lifecycle = take_map(rest, "lifecycle")
    moves = lists_from(take_map(lifecycle.copy(), "moves"))
    gates = lists_from(lifecycle.get("gates"))
    start = str(lifecycle.get("start") or next(iter(moves), parent.start if parent else ""))
    buckets = lists_from(take_map(rest, "rollup"))
    rollup = {status: bucket for bucket, statuses in buckets.items() for status in statuses}
    if moves:
        status = {"type": "enum", "values": list(moves), "aliases": lifecycle.get("aliases") or {}}
        fields["status"] = field_rule("status", status, {})
        named = {start, *(target for targets in moves.values() for target in targets)}
        named |= {status for move in gates for status in move.split(">")}
        _require(named <= set(moves), f"the lifecycle never defines {sorted(named - set(moves))}")
        _require(set(moves) <= set(rollup), "the rollup must place every status")
    elif parent:
        moves, rollup = parent.moves, rollup or parent.rollup
        gates = {m: [*parent.gates.get(m, ()), *gates.get(m, ())] for m in parent.gates | gates}
    _require(set(buckets) <= set(ROLLUPS), f"the rollup's keys are {', '.join(ROLLUPS)}")
    strictness = rest.get("strictness") or ("strict" if parent and parent.strict else "loose")
    _require(strictness in ("strict", "loose"), "`strictness` is strict or loose")
    required = lists_from({"required": rest.get("required")})["required"]
    return Capsule(
        name=str(rest["defines"]),
        path=path,
        version=str(rest.get("version") or "1"),
        strict=strictness == "strict",
        required=list(dict.fromkeys([*(parent.required if parent else ()), *required])),
        fields=fields,
        searched=[name for name, field in fields.items() if field.get("searched")],
        start=start,
        moves=moves,
        gates=gates,
        rollup=rollup,
        template=template_of(body) or (parent.template if parent else ""),
        made_by=str(rest.get("made_by") or ""),
        definition=rest,
    )


def template_of(body: str) -> str:
    template = re.search(r"^## Template\s+(`{3,})\w*\r?\n(.*?)^\1", body, re.MULTILINE | re.DOTALL)
    return template[2] if template else ""


def field_rule(name: str, declared: Any, inherited: FieldRule) -> FieldRule:
    declared = {"type": declared} if isinstance(declared, str) else declared
    _require(isinstance(declared, dict), f"the field `{name}` needs a type")
    field = {"type": "text", **inherited, **declared}
    _require(
        field["type"] in FIELD_TYPES, f"the type of `{name}` is one of {', '.join(FIELD_TYPES)}"
    )
    for switch in field.keys() & {"list", "commas", "searched", "sequence"}:
        field[switch] = FLAGS.get(str(field[switch]).lower(), False)
    if field["type"] == "enum":
        values = field["values"] = lists_from({name: field.get("values")})[name]
        _require(bool(values), f"the enum `{name}` needs `values`")
        aliases = field["aliases"] = take_map(field, "aliases")
        _require(
            all(to in values for to in aliases.values()), f"an alias of `{name}` leads nowhere"
        )
    return field


def take_map(definition: dict[str, Any], key: str) -> Any:
    value = definition.pop(key, None) or {}
    _require(isinstance(value, dict), f"`{key}` must be a map")
    return value


def lists_from(mapping: Any) -> dict[str, list[str]]:
    _require(isinstance(mapping or {}, dict), "`gates` must be a map")
    lists = {k: [v] if isinstance(v, str) else v or [] for k, v in (mapping or {}).items()}
    for key, items in lists.items():
        words = isinstance(items, list) and all(isinstance(item, str) for item in items)
        _require(words, f"`{key}` must be a list of words")
    return lists


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise BadInput(f"the capsule is malformed: {problem}", "Compare it with a kernel capsule.")


def defined_type(path: str, definition: Mapping[str, Any]) -> str:
    return str(definition.get("defines") or path.rpartition("/")[2].partition(".")[0]).lower()
