"""Which records of another program are new, their uids, and the links among them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from common.studio import Studio
from errors import BadInput
from formats import records
from formats.frontmatter import parse
from formats.links import Targets, relink
from formats.records import Found, Keepsake, Record, Skip, as_list
from formats.trackers import mapping
from formats.trackers.mapping import Mapping
from host import progress
from host.files import contents
from ops.import_fields import Translator
from ops.importing import ALREADY, PlannedEntry, free_uid, taken_uids
from rules.vault import graph
from store.entry import is_uid, sha256
from store.events import Actor, Event
from store.journal import Change
from store.queries.importing import titles_by_uid

IMPORTED = "tropo.entry.imported"
FILES_KEPT = "tropo.import.kept"


class ImportPlan:
    """Works out what one source would add. It writes nothing."""

    def __init__(self, studio: Studio, actor: Actor, format_: str, root: Path) -> None:
        self.studio, self.actor, self.format, self.root = studio, actor, format_, root
        self.map: Mapping = {}
        for name in ("common", format_):
            self.map |= parse(records.read_text(studio.kernel / f"import/{name}.md")).fields["map"]
        self.translator = Translator(studio, actor, format_, self.map)
        self.targets = Targets()
        self.skipped: list[Skip] = []
        self.already_here: list[Skip] = []
        self.marks: dict[str, list[str]] = {}  # by uid: how a later run knows the record again

    def changes(
        self, found: list[Found], parent: str | None
    ) -> tuple[Iterator[PlannedEntry], list[PlannedEntry]]:
        """The entries to write, made as they are asked for, and the other files."""
        self.skipped += [item for item in found if isinstance(item, Skip)]
        everything = self._distinct([item for item in found if isinstance(item, Record)])
        uids = self._assign_uids(everything)
        keepsakes = {item: self._home(item) for item in found if isinstance(item, Keepsake)}
        for keepsake, home in keepsakes.items():
            if keepsake.kind == "attachment":
                self.targets.add(_link_to(home), [keepsake.source])
        for record in everything:
            record.type = self.translator.type_of(record)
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
                self.already_here.append(Skip(keepsake.source, f"{ALREADY} as {home}"))
            else:
                files += self._attempt(keepsake, self._copy)
        return self._entries([r for r in everything if r.uid in self.marks], parent), files

    def _entries(self, new: list[Record], parent: str | None) -> Iterator[PlannedEntry]:
        for record in progress.progress(new, "Importing"):
            if parent and not record.links.get("member_of"):
                record.links["member_of"] = [parent]
            yield from self._attempt(record, self.translator.entry)

    def entries_event(self, changes: Sequence[Change]) -> Event:
        uids = (PurePosixPath(change.path).stem for change in changes)
        event = self.files_event(changes)
        marks = {uid: self.marks[uid] for uid in uids}
        return event._replace(type=IMPORTED, data={**(event.data or {}), "marks": marks})

    def files_event(self, changes: Sequence[Change]) -> Event:
        return Event(FILES_KEPT, self.actor, data={"format": self.format, "from": self.root.name})

    def _attempt(self, item: Any, prepare: Callable[[Any], Change]) -> list[PlannedEntry]:
        try:
            return [PlannedEntry(item.source, prepare(item))]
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
        here = titles_by_uid(self.studio.index)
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
                self.already_here.append(Skip(record.source, f"{ALREADY} as {uid}"))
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
        if record.uid in self.marks:
            self.translator.set_aside[edge] += 1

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


def _link_to(path: str) -> str:
    return quote(f"../{path.removeprefix('vault/')}")
