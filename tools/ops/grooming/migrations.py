"""Rename, split or fill in a field, in each entry of a type that needs it."""

import json
from functools import partial

from common.changes import edited
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from formats import editing, frontmatter
from ops.assignments import typed_fields
from ops.grooming.batches import Grooming, Proposal
from rules import writes
from rules.vault.canon import Repair
from store.entry import Entry
from store.journal import Change


def migrate(job: Grooming, kind: str, migration: str, given: str, at: str) -> None:
    studio = job.studio
    entries = studio.index.entries(kind)
    if not entries and kind not in studio.capsules:
        fix = Fix("See ", Call("query", "--type", "capsule"), ".")
        raise BadInput(f"There is no type {kind!r}.", fix)
    field, *targets = _fields_named(migration, given, at)
    names = {frontmatter.field_name(each) for each in (field, *targets)}
    if fixed := names & {"uid", "type", "status"}:
        raise Refused(f"`{min(fixed)}` cannot be migrated.", "Use `transition` for a status.")
    writes.require_settable(studio, kind, names)
    job.facts |= {"migration": f"{migration} {given}", "type": kind}
    if migration == "rename":
        job.repair_each(entries, partial(rename, studio, field, targets[0]))
    elif migration == "split":
        job.repair_each(entries, partial(split, studio, field, targets, at))
    else:
        name, value = typed_fields(studio, studio.capsule(kind), [given]).popitem()
        job.repair_each(entries, partial(backfill, studio, name, value))


def _fields_named(migration: str, given: str, at: str) -> list[str]:
    """The field that is migrated, and then those that it becomes."""
    field, _, value = given.partition("=")
    targets = [part.strip() for part in value.split(",")]
    if migration == "backfill":
        targets, is_shaped = [], bool(value)
    elif migration == "rename":
        is_shaped = len(targets) == 1
    else:
        is_shaped = bool(at) and len(set(targets)) == len(targets) > 1
    names = [field.strip(), *targets]
    if not is_shaped or not all(names):
        fix = Fix("See ", Call("groom", "--help"), ".")
        raise BadInput(f"--{migration} cannot take {given!r}.", fix)
    return names


def rename(studio: Studio, old: str, new: str, entry: Entry) -> Proposal | None:
    """Only the key is rewritten, so the value, its comment and its place stay."""
    if old not in entry.fields or old == new:
        return None
    _require_vacant(entry, [new])
    before = (studio.root / entry.path).read_bytes()
    text = editing.with_fields(frontmatter.decode(before), {new: None})
    document = frontmatter.parse(text, with_nodes=True)
    assert document.span
    key = old
    if key not in document.nodes:
        key = next(each for each in document.nodes if frontmatter.field_name(each) == old)
    node, offset = document.nodes[key][0], document.span[0]
    spelled = new if new.replace("-", "_").isidentifier() else json.dumps(new)
    text = text[: offset + node.start_mark.index] + spelled + text[offset + node.end_mark.index :]
    repair = Repair("rename", f"`{old}` -> `{new}`")
    return Proposal(entry, Change(entry.path, before, text.encode()), [repair])


def split(studio: Studio, name: str, targets: list[str], at: str, entry: Entry) -> Proposal | None:
    if entry.fields.get(name) is None:
        return None
    parts = [part.strip() for part in entry.text(name).split(at)]
    if len(parts) != len(targets) or not all(parts):
        if name in targets and len(parts) == 1:
            return None  # split already
        raise Refused(f"`{name}` does not cut into {len(targets)} parts.", "Split it with `edit`.")
    _require_vacant(entry, [target for target in targets if target != name])
    capsule = studio.capsule(entry.type)
    values = {t: capsule.typed(t, part) for t, part in zip(targets, parts, strict=True)}
    repair = Repair("split", f"`{name}` -> {', '.join(f'`{target}`' for target in targets)}")
    return Proposal(entry, edited(studio, entry, {name: None} | values), [repair])


def backfill(studio: Studio, name: str, value: object, entry: Entry) -> Proposal | None:
    if entry.fields.get(name) not in (None, "", []):
        return None
    repair = Repair("backfill", f"`{name}` = {json.dumps(value)}")
    return Proposal(entry, edited(studio, entry, {name: value}), [repair])


def _require_vacant(entry: Entry, names: list[str]) -> None:
    for name in names:
        if entry.fields.get(name) is not None:
            raise Refused(f"It already has `{name}`.", "Choose between the values with `edit`.")
