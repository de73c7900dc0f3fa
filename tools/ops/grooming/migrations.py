"""Rename, split or fill in a field. Each proposes the change to one entry, if it needs one."""

import json

from common.changes import edited
from common.studio import Studio
from errors import Refused
from formats import editing, frontmatter
from ops.grooming.batches import Proposal
from rules.vault.canon import Repair
from store.entry import Entry
from store.journal import Change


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
