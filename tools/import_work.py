"""Bring in work from Tropo, Backlog.md, beads, org-os or a folder of markdown.

Only reads the source. Each record becomes an entry or is listed with its reason. Run it again to
resume, or to take in new records; what is already here is left alone.

Example:
    import_work ~/code/shop/backlog --dry-run
    import_work ~/code/shop/.beads/issues.jsonl --into 3fa9

---
uid: "6d1c84e2"
type: tool
hub: library
---
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from common import terminal
from common.changes import appended, new_entry, preview
from common.cli import Arguments, Parser, Result, Tool
from common.commit import commit
from common.studio import Studio
from errors import BadInput
from formats import records
from formats.frontmatter import field_name, parse
from formats.links import Targets, relink
from formats.records import Found, Keepsake, Record, Skip, as_list
from formats.trackers import READERS, mapping, tropo
from formats.trackers.mapping import Mapping, translate, word
from host import clock, progress
from host.files import contents
from ops.importing import Planned, commit_planned, free_uid, taken_uids
from rules.agents import memories
from rules.vault import graph, inboxes, schema
from store.capsules import Capsule
from store.entry import is_uid, sha256
from store.events import Actor, Event
from store.journal import Change
from views.reports import ALREADY, describe_skips

IMPORTED = "tropo.entry.imported"
FILES_KEPT = "tropo.import.kept"


def declare(parser: Parser) -> None:
    parser.add_argument("path", type=Path, help="a folder, or a beads .jsonl file")
    parser.add_argument("--format", choices=list(READERS), help="when it is not told rightly")
    parser.add_argument("--into", metavar="PROJECT", help="the project for records with no parent")
    parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")
    parser.add_limit(10_000)


def run(studio: Studio, args: Arguments) -> Result:
    actor = studio.actors.acting(args.actor)
    format_, root = _locate(studio, args.path, args.format)
    job = Import(studio, actor, format_, root)
    found = list(READERS[format_].read(root, job.map))
    if not any(isinstance(item, Record) for item in found):
        reasons = [f"{item.source}: {item.reason}" for item in found if isinstance(item, Skip)]
        raise BadInput(
            "\n".join([f"Read as {format_}, {root} holds nothing to import.", *reasons[:5]]),
            "Check the path, or name the format with --format.",
        )
    pending, files = job.plan(found, inboxes.place(studio, args.into).uid if args.into else None)
    if args.dry_run:
        entries = list(pending)
    else:
        # Files first, so that no entry ever links to an attachment that is not there.
        files = commit_planned(studio, files, job.files_event, job.skipped)
        entries = commit_planned(studio, pending, job.entries_event, job.skipped)
    failed = {skip.source for skip in job.skipped if not skip.reason.startswith(ALREADY)}
    kept = [item for item in found if isinstance(item, Keepsake) and item.source not in failed]
    remembered = _take_in_memories(studio, kept, None if args.dry_run else job.files_event([]))
    skipped = sorted(job.skipped, key=lambda skip: skip.reason.startswith(ALREADY))
    return {
        "format": format_,
        "path": str(root),
        "dry_run": args.dry_run,
        "found": len(found),
        "imported": len(entries),
        "types": dict(Counter(job.types[source] for source, _ in entries).most_common()),
        "files_kept": len(files),
        "memories": remembered,
        "skipped": [vars(skip) for skip in skipped[args.offset :][: args.limit]],
        "skipped_total": len(skipped),
        "set_aside": dict((+job.set_aside).most_common()),
    }


def _locate(studio: Studio, given: Path, format_: str | None) -> tuple[str, Path]:
    path = given.expanduser().resolve(strict=True)
    for name in [format_] if format_ else READERS:
        if root := READERS[name].locate(path):
            if studio.root.is_relative_to(root) or root.is_relative_to(studio.root / "vault"):
                fix = "Name a folder that neither holds this Studio nor is in its vault."
                raise BadInput(f"Importing {root} would import this Studio into itself.", fix)
            return name, root
    raise BadInput(
        f"{given} is not laid out as {format_ or 'any source that can be imported'}.",
        "Give a folder, a .md file or a beads .jsonl file. For Word use import_docx, and for "
        "other documents ingest.",
    )


class Import:
    """Works out what one source would add. It writes nothing."""

    def __init__(self, studio: Studio, actor: Actor, format_: str, root: Path) -> None:
        self.studio, self.actor, self.format, self.root = studio, actor, format_, root
        self.map: Mapping = {}
        for name in ("common", format_):
            self.map |= parse(records.read_text(studio.kernel / f"import/{name}.md")).fields["map"]
        self.names_in_use = {kind: studio.index.named(kind) for kind in self.map["found_by_name"]}
        self.targets = Targets()
        self.skipped: list[Skip] = []
        self.set_aside: Counter[str] = Counter()
        self.marks: dict[str, list[str]] = {}  # by uid: how a later run knows the record again
        self.types: dict[str, str] = {}  # by place in the source

    def plan(
        self, found: list[Found], parent: str | None
    ) -> tuple[Iterator[Planned], list[Planned]]:
        """The entries to write, made as they are asked for, and the other files."""
        self.skipped += [item for item in found if isinstance(item, Skip)]
        everything = self._distinct([item for item in found if isinstance(item, Record)])
        uids = self._assign_uids(everything)
        keepsakes = {item: self._home(item) for item in found if isinstance(item, Keepsake)}
        for keepsake, home in keepsakes.items():
            if keepsake.kind == "attachment":
                self.targets.add(_link_to(home), [keepsake.source])
        for record in everything:
            record.type = self._type(record)
            if uids[record.source] != record.uid:
                names = [record.key, record.source]
                self.targets.add(f"{uids[record.source]}.md", names, record.names)
        for record in everything:
            record.uid = uids[record.source]
            record.body = relink(record.body, self.targets, record.source)
            self._resolve_links(record)
        for relation in graph.ACYCLIC:
            self._break_cycles(everything, relation)
        files = []
        for keepsake, home in keepsakes.items():
            if keepsake.kind == "attachment" and _link_to(home) not in self.targets.used:
                self.skipped.append(Skip(keepsake.source, "not markdown, and nothing links to it"))
            elif (self.studio.root / home).exists():
                self.skipped.append(Skip(keepsake.source, f"{ALREADY} as {home}"))
            else:
                files += self._attempt(keepsake, self._copy)
        return self._entries([r for r in everything if r.uid in self.marks], parent), files

    def _entries(self, new: list[Record], parent: str | None) -> Iterator[Planned]:
        for record in progress.progress(new, "Importing"):
            if parent and not record.links.get("member_of"):
                record.links["member_of"] = [parent]
            yield from self._attempt(record, self._entry)

    def entries_event(self, changes: Sequence[Change]) -> Event:
        uids = (PurePosixPath(change.path).stem for change in changes)
        event = self.files_event(changes)
        marks = {uid: self.marks[uid] for uid in uids}
        return event._replace(type=IMPORTED, data={**(event.data or {}), "marks": marks})

    def files_event(self, changes: Sequence[Change]) -> Event:
        return Event(FILES_KEPT, self.actor, data={"format": self.format, "from": self.root.name})

    def _attempt(self, item: Any, prepare: Callable[[Any], Change]) -> list[Planned]:
        try:
            return [(item.source, prepare(item))]
        except BadInput as error:
            self.skipped.append(records.unreadable(item.source, error))
        except UnicodeError:
            self.skipped.append(Skip(item.source, "holds text that is not valid Unicode"))
        return []

    # Which records are new, and their uids

    def _distinct(self, everything: list[Record]) -> list[Record]:
        """A merge can leave one record in a source twice. The one changed last is taken."""
        latest: dict[tuple[str, str], Record] = {}
        for record in everything:
            mapping.apply(record, self.map)
            rival = latest.setdefault((record.key, record.identity), record)
            if rival is not record:
                old, new = sorted((rival, record), key=lambda r: str(r.fields.get("modified", "")))
                latest[record.key, record.identity] = new
                self.skipped.append(Skip(old.source, f"the same record as {new.source}"))
        return sorted(latest.values(), key=lambda record: record.recycled is not None)

    def _marks(self, record: Record) -> list[str]:
        """One mark outlives a move of the source, and the other an edit of the record."""
        texts = (f"{self.format} {record.key} {part}" for part in (record.identity, self.root))
        return [sha256(text.encode(errors="replace"))[:16] for text in texts]

    def _assign_uids(self, everything: list[Record]) -> dict[str, str]:
        """A uid for each record, by its place in the source. New ones are noted in `marks`."""
        here = dict(self.studio.index.database.rows("SELECT uid, title FROM entries"))
        known = {
            mark: uid
            for event in self.studio.log.of_type(IMPORTED)
            for uid, marks in event["data"].get("marks", {}).items()
            for mark in marks
        }
        marks = {record.source: self._marks(record) for record in everything}
        earlier: dict[str, str] = {}  # by uid, so that no entry stands for two records
        for which in (0, 1):
            matched = set(earlier.values())
            for source in (source for source in marks if source not in matched):
                if uid := known.get(marks[source][which]):
                    earlier.setdefault(uid, source)
        uids = {source: uid for uid, source in earlier.items()}
        taken = taken_uids(self.studio)
        for record in everything:
            if record.uid and here.get(record.uid) == record.title:  # copied in by hand
                uids.setdefault(record.source, record.uid)
            if record.source not in uids:
                uids[record.source] = free_uid(marks[record.source][0], taken, record.uid)
            if (uid := uids[record.source]) in here:
                self.skipped.append(Skip(record.source, f"{ALREADY} as {uid}"))
            else:
                self.marks[uid] = marks[record.source]
        return uids

    # Edges

    def _resolve_links(self, record: Record) -> None:
        declared = self.studio.capsule(record.type).fields
        edges = {
            name: name for name in record.fields if declared.get(name, {}).get("type") == "uid"
        }
        mapping.apply(record, {"links": edges})
        for edge, names in record.links.items():
            uids = []
            for name in names:
                uid = (self.targets.named(name, record.source) or name).removesuffix(".md")
                if is_uid(uid):
                    uids.append(uid)
                else:
                    self._set_link_aside(record, edge, name)
            record.links[edge] = list(dict.fromkeys(uids))

    def _break_cycles(self, everything: list[Record], relation: str) -> None:
        """Walk depth first, and set aside each link that leads back into the current path."""
        unvisited = {record.uid: record for record in reversed(everything)}
        while unvisited:
            start = unvisited.popitem()[1]
            path = {start.uid: (start, iter(list(start.links.get(relation, ()))))}
            while path:
                record, onward = path[next(reversed(path))]
                target = next(onward, None)
                if target is None:
                    path.popitem()
                elif target in path:
                    record.links[relation].remove(target)
                    self._set_link_aside(record, relation, path[target][0].key)
                elif following := unvisited.pop(target, None):
                    path[target] = following, iter(list(following.links.get(relation, ())))

    def _set_link_aside(self, record: Record, edge: str, name: str) -> None:
        kept = record.fields[f"imported_{edge}"] = as_list(record.fields.get(f"imported_{edge}"))
        kept.append(name)
        self.set_aside[edge] += record.uid in self.marks

    # One entry

    def _type(self, record: Record) -> str:
        capsule = self.studio.capsules.get(record.type)
        if record.type in self.map["demoted"] or (capsule and capsule.made_by):
            record.fields["imported_type"] = record.type
            return "document"
        return record.type

    def _entry(self, record: Record) -> Change:
        capsule = self.studio.capsule(record.type)
        fields = self._fields(record, capsule)
        change = self._compose(record, fields)
        faults = {name for name, *_ in schema.faults(self.studio, preview(self.studio, change))}
        if faults & set(capsule.required) and record.type != "document":
            record.fields["imported_type"], record.type = record.type, "document"
            return self._entry(record)
        if faults:
            for name in [name for name in fields if field_name(name) in faults]:
                self._set_field_aside(fields, name)
            change = self._compose(record, fields)
        self.types[record.source] = record.type
        return change

    def _compose(self, record: Record, fields: dict[str, Any]) -> Change:
        title = " ".join(record.title.split())
        fields = {**fields, "uid": record.uid}
        change = new_entry(self.studio, self.actor, record.type, title, fields, record.body)
        if record.recycled is not None:
            return change._replace(
                path=f"recycle/{record.recycled or clock.today()}/{record.uid}.md"
            )
        return change

    def _fields(self, record: Record, capsule: Capsule) -> dict[str, Any]:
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
        self.set_aside["status"] += not alike
        return alike[0] if alike else capsule.start

    def _set_field_aside(self, fields: dict[str, Any], name: str) -> None:
        self.set_aside[name] += 1
        aside = f"imported_{name}"
        while aside in fields:
            aside = f"imported_{aside}"
        fields[aside] = fields.pop(name)

    # Other files

    def _home(self, keepsake: Keepsake) -> str:
        """Where a file is kept. Another file of that name is never replaced."""
        home = PurePosixPath("vault/imported", self.format, keepsake.source)
        if (present := contents(self.studio.root / home)) is not None:
            content = keepsake.path.read_bytes()
            if content != present:
                home = home.with_stem(f"{home.stem}.{sha256(content)[:8]}")
        return str(home)

    def _copy(self, keepsake: Keepsake) -> Change:
        return Change(self._home(keepsake), None, records.read_bytes(keepsake.path))


def _take_in_memories(studio: Studio, kept: list[Keepsake], event: Event | None) -> int:
    """Add what old memories say to ours, as lessons: nothing is pinned until it is ratified.

    With no event nothing is written. An agent's memory waits for an agent of that name.
    """
    said: dict[memories.Owner, dict[str, memories.Episode]] = {}
    for file in (file for file in kept if file.kind == "memory"):
        owner = memories.of_agent(file.agent) if file.agent else memories.THE_STUDIO
        for time_, text in _recollections(file.path):
            episode = memories.Episode(memories.id_from(text), "lesson", text, time_, "import")
            said.setdefault(owner, {}).setdefault(episode.id, episode._replace(about=file.source))
    added = 0
    for owner, episodes in said.items():
        with studio.locked():
            known = {episode.id for episode in memories.load(studio, owner).episodes}
            new = [episode._asdict() for episode in episodes.values() if episode.id not in known]
            if new and event:
                lines = "\n".join(map(json.dumps, new))
                commit(studio, [appended(studio, owner.log, lines)], event)
        added += len(new)
    return added


def _recollections(path: Path) -> Iterator[tuple[str, str]]:
    """Time and text. What cannot be read is still in the copy of the file that is kept."""
    with suppress(BadInput):
        text = records.read_text(path)
        if path.suffix == ".md":
            yield from (("", passage) for passage in memories.passages(text))
        else:
            yield from tropo.memory_lines(text)


def _link_to(path: str) -> str:
    return quote(f"../{path.removeprefix('vault/')}")


def describe(result: Result) -> str:
    verb = "Would import" if result["dry_run"] else "Imported"
    types = ", ".join(f"{kind} {number:,}" for kind, number in result["types"].items())
    entries = terminal.count(result["imported"], "entry", "entries")
    lines = [f"{verb} {entries} from {result['path']} ({result['format']})"]
    lines += [f"  {types}"] if types else []
    if result["files_kept"]:
        lines.append(f"  and {terminal.count(result['files_kept'], 'file')}, in vault/imported")
    if result["memories"]:
        lines.append(f"  and {terminal.count(result['memories'], 'memory', 'memories')}")
    if aside := [f"{name} {n:,}" for name, n in result["set_aside"].items()]:
        lines.append(f"Kept as imported_FIELD, with no effect here: {', '.join(aside)}")
    return "\n".join(lines + describe_skips(result["skipped"], result["skipped_total"]))


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
