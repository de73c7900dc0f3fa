"""Make an entry of another program's record. A field that cannot stand is renamed."""

from collections import Counter

from common.changes import new_entry, preview
from common.studio import Studio
from formats.frontmatter import field_name
from formats.records import Record, as_list
from formats.trackers.mapping import Mapping, translate, word
from host import clock
from rules.vault import schema
from store.capsules import Capsule
from store.entry import Fields
from store.events import Actor
from store.journal import Change


class Translator:
    def __init__(self, studio: Studio, actor: Actor, format_: str, field_map: Mapping) -> None:
        self.studio, self.actor, self.format, self.map = studio, actor, format_, field_map
        self.names_in_use = {kind: studio.index.named(kind) for kind in self.map["found_by_name"]}
        self.set_aside: Counter[str] = Counter()  # by field
        self.types: dict[str, str] = {}  # what each record became, by its place in the source

    def type_of(self, record: Record) -> str:
        capsule = self.studio.capsules.get(record.type)
        if record.type in self.map["demoted"] or (capsule and capsule.made_by):
            record.fields["imported_type"] = record.type
            return "document"
        return record.type

    def entry(self, record: Record) -> Change:
        capsule = self.studio.capsule(record.type)
        fields = self._fields(record, capsule)
        change = self._compose(record, fields)
        faults = {name for name, *_ in schema.faults(self.studio, preview(self.studio, change))}
        if faults & set(capsule.required) and record.type != "document":
            record.fields["imported_type"], record.type = record.type, "document"
            return self.entry(record)
        if faults:
            for name in [name for name in fields if field_name(name) in faults]:
                self._set_field_aside(fields, name)
            change = self._compose(record, fields)
        self.types[record.source] = record.type
        return change

    def _compose(self, record: Record, fields: Fields) -> Change:
        title = " ".join(record.title.split())
        fields = {**fields, "uid": record.uid}
        change = new_entry(self.studio, self.actor, record.type, title, fields, record.body)
        if record.recycled is not None:
            return change._replace(
                path=f"recycle/{record.recycled or clock.today()}/{record.uid}.md"
            )
        return change

    def _fields(self, record: Record, capsule: Capsule) -> Fields:
        fields = {name: value for name, value in record.fields.items() if as_list(value)}
        barred = self._barred(record, capsule)
        for name in [name for name in fields if field_name(name) in barred]:
            self._set_field_aside(fields, name)
        for edge, uids in record.links.items():
            if uids and edge in fields:
                self._set_field_aside(fields, edge)
            if uids:
                fields[edge] = uids
        if (status := fields.pop("status", None)) is not None:
            fields["status"] = self._status(capsule, status)
            is_put_off = word(status) in self.map["put_off"] and "not_before" not in fields
            if is_put_off and "blocked" in capsule.moves:
                fields["status"] = "blocked"
            if word(status) != word(fields["status"]):
                fields.setdefault("imported_status", status)
        if priority := translate(fields.get("priority"), self.map["priorities"]):
            fields["priority"] = priority
        if isinstance(owners := fields.get("owner"), list):
            fields.update(owner=owners[0], imported_owner=owners if len(owners) > 1 else None)
        if isinstance(fields.get("owner"), str):
            fields["owner"] = fields["owner"].removeprefix("@")
        return fields | {"imported_from": self.format, "imported_id": record.key}

    def _barred(self, record: Record, capsule: Capsule) -> set[str]:
        """The fields that a source may not set here."""
        barred = {name for name, field in capsule.fields.items() if field.get("set_by")}
        barred |= {"uid", "type", "title", *self.map["powerless"]}
        if str(record.fields.get("name")) in self.names_in_use.get(record.type, ()):
            barred.add("name")
        return barred - {"created_by"}

    def _status(self, capsule: Capsule, theirs: object) -> str:
        """By the capsule's own words, else the map's, else the nearest in the same rollup."""
        stated = "published" if word(theirs) == "locked" else word(theirs)  # a lock is an approval
        if not capsule.moves:
            return stated
        tables = self.map["statuses"]
        as_task = translate(stated, tables["task"])
        for status in (stated, translate(stated, tables.get(capsule.name)), as_task):
            if (ours := capsule.typed("status", status)) in capsule.moves:
                return str(ours)
        rollup = self.studio.capsule("task").rollup.get(as_task or "")
        alike = [s for s in capsule.moves if capsule.rollup[s] == rollup and as_task != "cancelled"]
        if alike:
            return alike[0]
        self.set_aside["status"] += 1
        return capsule.start

    def _set_field_aside(self, fields: Fields, name: str) -> None:
        self.set_aside[name] += 1
        aside = f"imported_{name}"
        while aside in fields:
            aside = f"imported_{aside}"
        fields[aside] = fields.pop(name)
