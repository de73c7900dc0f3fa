"""Fold an approved amendment onto a capsule. It can add and tighten, and can take nothing away."""

from collections.abc import Iterator
from typing import Any

from store.capsules import (
    FLAGS,
    ROLLUPS,
    Capsule,
    FieldRule,
    field_rule,
    lists_from,
    take_map,
    template_of,
)
from store.entry import Fields

# What describes the file or its approval, and says nothing about the type.
_ABOUT = """uid type defines title description hub version status state name tags owner created
    modified source source_hash trial""".split()  # noqa: SIM905


def amend(base: Capsule, stated: Fields, body: str) -> tuple[Capsule, list[str]]:
    """The capsule as amended, and each way in which the amendment tried to loosen it.

    Where there is any, the capsule comes back as it was. While an amendment is on `trial`, what it
    adds gives warnings; afterwards, errors. Raises BadInput when it is malformed.
    """
    rest = {key: value for key, value in stated.items() if key not in _ABOUT}
    on_trial = FLAGS.get(str(stated.get("trial")).lower(), False)
    severity = "warning" if on_trial else "error"
    fields, faults = dict(base.fields), []
    for name, declared in take_map(rest, "fields").items():
        if name not in fields:
            fields[name] = {**field_rule(name, declared, {}), "misfit": severity}
        elif name == "status":
            faults.append("statuses belong under `lifecycle`")
        else:
            fields[name] = _widened(name, declared, fields[name])
            faults += _field_faults(name, base.fields[name], fields[name])
    required = lists_from({"required": rest.pop("required", None)})["required"]
    for name in (name for name in required if name not in base.required):
        if name in fields:
            fields[name] = {**fields[name], "missing": severity}
        else:
            faults.append(f"it requires `{name}` and does not declare it under `fields`")

    lifecycle = take_map(rest, "lifecycle").copy()
    stated_moves, stated_gates = (lists_from(lifecycle.get(key)) for key in ("moves", "gates"))
    buckets = lists_from(take_map(rest, "rollup"))
    moves, gates = _united(base.moves, stated_moves), _united(base.gates, stated_gates)
    rollup = {status: bucket for bucket in ROLLUPS for status in buckets.get(bucket, ())}
    if base.moves:
        status = {"values": list(moves), "aliases": take_map(lifecycle, "aliases")}
        fields["status"] = _widened("status", status, fields["status"])
        faults += _field_faults("status", base.fields["status"], fields["status"])
    faults += _lifecycle_faults(base, moves, gates, rollup)
    faults += (f"it removes the gates of `{m}`" for m in base.gates if stated_gates.get(m) == [])
    if lifecycle.get("start", base.start) != base.start:
        faults.append("it changes the status in which entries start")

    strictness = rest.pop("strictness", None)
    if strictness not in (None, "strict", "strict" if base.strict else "loose"):
        faults.append(f"it changes `strictness` to {strictness}")
    for key, value in rest.items():
        is_harmless = (key, value) == ("extends", "core") or (key == "permanent" and value)
        if value != base.definition.get(key) and not is_harmless:
            faults.append(f"it changes `{key}`")
    if stated.get("status") in ("active", "retired"):
        rest["status"] = stated["status"]
    if faults:
        return base, faults
    return base._replace(
        version=f"{base.version.partition('+')[0]}+{str(stated.get('source_hash'))[:8]}",
        strict=base.strict or (strictness == "strict" and not on_trial),
        required=list(dict.fromkeys([*base.required, *required])),
        fields=fields,
        searched=[name for name, field in fields.items() if field.get("searched")],
        moves=moves,
        gates=gates,
        rollup=rollup | base.rollup,
        template=template_of(body) or base.template,
        definition=base.definition | {k: v for k, v in rest.items() if k != "extends"},
    ), []


def _united(base: dict[str, list[str]], more: dict[str, list[str]]) -> dict[str, list[str]]:
    return {k: list(dict.fromkeys([*base.get(k, ()), *more.get(k, ())])) for k in base | more}


def _widened(name: str, declared: Any, old: FieldRule) -> FieldRule:
    if isinstance(declared, dict) and old["type"] == "enum":
        declared = dict(declared)
        declared |= _united(
            {"values": old["values"]}, lists_from({"values": declared.get("values")})
        )
        declared["aliases"] = old["aliases"] | take_map(declared, "aliases")
    return field_rule(name, declared, old)


def _field_faults(name: str, old: FieldRule, new: FieldRule) -> Iterator[str]:
    may_differ = {"values", "aliases", "searched"} | ({"default"} - old.keys())
    for key in sorted(new.keys() - may_differ):
        if (new[key] or None) != (old.get(key) or None):
            yield f"it changes the `{key}` of the field `{name}`"
    for alias, meaning in old.get("aliases", {}).items():
        if new["aliases"][alias] != meaning or alias in set(new["values"]) - set(old["values"]):
            yield f"it changes what `{name}: {alias}` means"


def _lifecycle_faults(
    base: Capsule, moves: dict[str, list[str]], gates: dict[str, list[str]], rollup: dict[str, str]
) -> Iterator[str]:
    """A new status may only be a stop along a move that is allowed already, with the same gates."""
    for status in base.rollup.keys() & rollup.keys():
        if rollup[status] != base.rollup[status]:
            yield f"it changes how `{status}` rolls up"
    named = {s for targets in moves.values() for s in targets}
    named |= {s for move in gates.keys() - base.gates.keys() for s in move.split(">")}
    yield from (f"it never defines the status `{s}`" for s in sorted(named - moves.keys()))
    for source, targets in moves.items():
        if source not in base.moves and (not base.moves or rollup.get(source) in (None, "Done")):
            yield f"the new status `{source}` must extend a lifecycle, as To Do or In Progress"
        for target in targets:
            if target in base.moves.get(source, ()):
                continue
            if (source in base.moves) == (target in base.moves):
                yield f"it opens a new way from `{source}` to `{target}`"
            if target in base.moves:
                continue
            for end in moves.get(target, ()):
                is_allowed = end in base.moves.get(source, ()) and f"{source}>{end}" not in gates
                if end != source and not is_allowed:
                    yield f"it opens a new way from `{source}` to `{end}`, through `{target}`"
