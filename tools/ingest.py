"""Register a source and file its content as knowledge entries, or bring them up to date.

Reads a folder, a git repository, HTML pages, a feed, a Notion export or a transcript. An entry is
rewritten only where the source changed and you did not. With no source named, every
registered one is read. Nothing is fetched without --fetch.

Example:
    ingest ~/handbook --domain operations
    ingest https://example.org/feed.xml --fetch
    ingest --take 3fa9

---
uid: "b93e57a1"
type: tool
hub: library
---
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import terminal
from common.changes import edited, new_entry
from common.cli import Arguments, Parser, Result, Tool, failure
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Refused, TropoError
from formats.frontmatter import as_read
from formats.links import Targets, relink
from formats.records import Record, Skip, as_list
from formats.sources import origins
from host import clock, progress
from ops.entries import create
from ops.importing import Planned, commit_planned, free_uid, taken_uids
from rules import writes
from store.entry import RECYCLED, Entry, Summary, is_uid, sha256
from store.events import Actor, Event
from store.journal import Change
from views.reports import describe_skips

FILED, SYNCED = "tropo.source.filed", "tropo.source.synced"
TEXTS = ("description", "url", "author", "published", "duration", "transcript")
LISTS = ("tags", "speakers", "media")
COUNTS = ("added", "updated", "unchanged")
REPORTS = ("conflicts", "missing", "skipped")


def declare(parser: Parser) -> None:
    parser.add_argument("source", nargs="?", help="a path, a URL or a source's uid; default: all")
    parser.add_argument("--fetch", action="store_true", help="allow reaching a URL")
    parser.add_argument("--kind", choices=origins.KINDS, help="when it is not told rightly")
    parser.add_argument("--title", help="the name of a new source")
    parser.add_argument("--domain", help="the knowledge domain of a new source and its entries")
    parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")
    side = parser.add_mutually_exclusive_group()
    side.add_argument("--take", metavar="UID", help="settle this entry's conflict: the source wins")
    side.add_argument("--keep", metavar="UID", help="settle this entry's conflict: your text wins")
    parser.add_limit(1000)


def run(studio: Studio, args: Arguments) -> Result:
    actor = studio.actors.acting(args.actor)
    if reference := args.take or args.keep:
        entry = studio.index.get(reference)
        if entry.type != "knowledge" or not entry.text("source"):
            raise BadInput(f"{entry.label} was not ingested.", "Give the uid of a conflict.")
        args.source = entry.text("source")
        args.take, args.keep = args.take and entry.uid, args.keep and entry.uid
    if args.source:
        return _report([Sync(studio, actor, args, *_named(studio, args.source)).run()], [], args)
    if args.kind or args.title or args.domain:
        raise BadInput("--kind, --title and --domain describe one source.", "Name it too.")
    done, passed_over, failed = [], [], 0
    for source in studio.index.entries("source"):
        if source.status in ("active", "failed") and source.state == "active":
            try:
                done.append(Sync(studio, actor, args, source.text("location"), source).run())
            except TropoError as error:
                passed_over.append(Skip(source.label, f"{error.message} {error.fix}"))
                failed += not isinstance(error, Refused)
    result = _report(done, passed_over, args)
    if failed:
        message = f"{terminal.count(failed, 'source')} could not be read."
        result |= failure(message, "Mend what is listed, or run `transition UID paused`.")
    return result


def _named(studio: Studio, given: str) -> tuple[str, Entry | None]:
    """The location that was meant, and its source if one is registered."""
    location = _location(studio, given, Path.cwd())
    if not origins.is_remote(given) and not Path(given).exists() and is_uid(given.ljust(8, "0")):
        source = studio.index.get(given)
        if source.type != "source" or source.area == RECYCLED:
            fix = "List them with `query --type source`."
            raise BadInput(f"{source.label} is not a live source.", fix)
        return source.text("location"), source
    for source in studio.index.entries("source"):
        stated = filter(None, map(source.text, ("location", "url", "feed_url")))
        if location in (_location(studio, text, studio.root) for text in stated):
            return location, source
    return location, None


def _location(studio: Studio, stated: str, seen_from: Path) -> str:
    """One spelling for a place: relative inside the Studio, so that it holds in a clone."""
    if origins.is_remote(stated):
        return stated
    path = (seen_from / os.path.expanduser(stated)).resolve()
    return str(path.relative_to(studio.root) if path.is_relative_to(studio.root) else path)


class Sync:
    """One pass over one source."""

    def __init__(
        self, studio: Studio, actor: Actor, args: Arguments, location: str, source: Entry | None
    ) -> None:
        self.studio, self.actor, self.args = studio, actor, args
        self.location, self.source = location, source
        self.added = self.updated = self.unchanged = 0
        self.conflicts: list[dict[str, Any]] = []
        self.missing: list[Summary] = []
        self.skipped: list[Skip] = []
        self.replaced: dict[str, Change] = {}  # by entry path: a copy of the edits that --take ends

    def run(self) -> "Sync":
        kind, items = self._read()
        if not self.source and not self.args.dry_run:
            self._register(kind)
        planned = self._plan(items, kind)
        if not self.args.dry_run:
            if self.replaced:
                commit(self.studio, list(self.replaced.values()), self._event([]))
            planned = commit_planned(self.studio, planned, self._event, self.skipped)
            state = {"location": self.location, "kind": kind, "last_synced": clock.today()}
            self._record(state | {"content_count": len(items), "last_error": None}, "active")
        self.added = sum(change.before is None for _, change in planned)
        at_odds = {conflict["path"] for conflict in self.conflicts}
        self.updated = sum(bool(c.before) and c.path not in at_odds for _, c in planned)
        return self

    def _read(self) -> tuple[str, list[Record]]:
        address = self._address()
        known = self.source.text("kind") if self.source else None
        try:
            kind, found = origins.read(
                address, self.args.kind or (known if known in origins.KINDS else None)
            )
            items: dict[str, Record] = {}
            for item in found:
                if isinstance(item, Skip):
                    self.skipped.append(item)
                elif items.setdefault(item.key, item) is not item:
                    self.skipped.append(Skip(item.source, f"repeats {items[item.key].source}"))
        except BadInput as error:
            if self.source and not self.args.dry_run:
                self._record({"last_error": error.message}, "failed")
            raise BadInput(f"{self.location}: {error.message}.", error.fix) from None
        except ModuleNotFoundError as error:
            raise BadInput(
                f"Reading this source needs the Python package {error.name}.",
                "Run `make setup-ingest` in the Studio, or install tropo-studio[ingest].",
            ) from None
        if not items and not self.source:
            reasons = [f"{skip.source}: {skip.reason}" for skip in self.skipped[:5]]
            message = "\n".join([f"{self.location} holds nothing to ingest.", *reasons])
            raise BadInput(message, "Check the path, or name its kind with --kind.")
        return kind, list(items.values())

    def _address(self) -> str:
        if not self.location:
            fix = "Give it one with `edit UID --set location=PATH_OR_URL`."
            raise Refused("The source has no `location`.", fix)
        if origins.is_remote(self.location):
            if not self.args.fetch:
                raise Refused(
                    f"{self.location} is not on this machine.", "Add --fetch to reach it."
                )
            return self.location
        root = self.studio.root
        path = (root / Path(self.location).expanduser()).resolve()
        if root.is_relative_to(path) or path.is_relative_to(root / "vault/files"):
            fix = "Name a folder that neither holds this Studio nor is its vault."
            raise BadInput(f"Ingesting {path} would file this Studio in itself.", fix)
        return str(path)

    def _register(self, kind: str) -> None:
        remote = origins.is_remote(self.location)
        method = {"git": "git", "feed": "rss"}.get(kind, "scrape") if remote else "local"
        title = self.args.title or (self.location if remote else Path(self.location).name)
        fields = {"location": self.location, "kind": kind, "sync_method": method}
        with self.studio.locked():
            self.source = _named(self.studio, self._address())[1] or create(
                self.studio, self.actor, "source", title, fields | {"domain": self.args.domain}, ""
            )

    def _record(self, fields: dict[str, Any], status: str) -> None:
        assert self.source
        with self.studio.locked():
            source = self.studio.index.get(self.source.uid)
            # A pause is someone's choice, and stays; but bootstrap's only waits for the first read.
            is_first = "last_synced" in fields and not source.text("last_synced")
            if source.status in ("active", "failed") or (source.status == "paused" and is_first):
                fields["status"] = status
            change = edited(self.studio, source, fields)
            if change.before != change.after:
                writes.allow(self.studio, self.actor, source, change)
                commit(self.studio, [change], Event(SYNCED, self.actor, source.uid))

    def _event(self, changes: Sequence[Change]) -> Event:
        return Event(FILED, self.actor, data={"source": self.source and self.source.uid})

    def _plan(self, items: list[Record], kind: str) -> list[Planned]:
        source_uid = self.source.uid if self.source else ""
        condition = "type = 'knowledge' AND json_extract(fields, '$.source') = ?"
        filed = {e.text("source_key"): e for e in self.studio.index.select(condition, source_uid)}
        taken, targets = taken_uids(self.studio), Targets()
        for item in items:
            entry = filed.get(item.key)
            item.uid = entry.uid if entry else free_uid(f"{source_uid} {item.key}", taken)
            addresses = [item.source, *item.names, str(item.fields.get("url") or item.source)]
            targets.add(f"{item.uid}.md", addresses, [item.title])
        planned = []
        for item in progress.progress(items, "Reading"):
            parts = _parts(item, relink(item.body, targets, item.source))
            try:
                if change := self._change(item, parts, filed.pop(item.key, None)):
                    planned.append((item.source, change))
            except TropoError as error:
                self.skipped.append(Skip(item.source, f"{error.message} {error.fix}"))
            except UnicodeError:
                self.skipped.append(Skip(item.source, "holds text that is not valid Unicode"))
        if kind != "feed":  # a feed drops its older items as a matter of course
            self.missing = [e.summary() for key, e in filed.items() if key and e.area != RECYCLED]
        return planned

    def _change(self, item: Record, parts: dict[str, Any], entry: Entry | None) -> Change | None:
        provenance = {
            "source_hash": sha256(json.dumps(parts, sort_keys=True).encode()),
            "revision": item.fields.get("revision"),
            "ingested": clock.today(),
        }
        if entry is None:
            change = self._new(item, parts, provenance)
        elif entry.area == RECYCLED:
            self.skipped.append(Skip(item.source, "recycled here, so it is not filed again"))
            return None
        elif entry.text("source_hash") == provenance["source_hash"] and entry.uid != self.args.take:
            self.unchanged += 1
            return None
        else:
            change = self._merged(entry, parts, provenance)
        if change.before == change.after:
            return None
        writes.allow(self.studio, self.actor, entry, change)
        return change

    def _new(self, item: Record, parts: dict[str, Any], provenance: dict[str, Any]) -> Change:
        fields = {name: value for name, value in parts.items() if name not in ("title", "body")}
        if self.source:
            fields |= {"source": self.source.uid, "domain": self.source.fields.get("domain")}
        fields |= {"uid": item.uid, "source_key": item.key, **provenance, "filed": _digests(parts)}
        title, body = parts["title"], parts["body"]
        return new_entry(self.studio, self.actor, "knowledge", title, fields, body)

    def _merged(self, entry: Entry, parts: dict[str, Any], provenance: dict[str, Any]) -> Change:
        """Part by part: the source's change is taken unless that part was also edited here."""
        filed = entry.fields.get("filed")
        base = filed if isinstance(filed, dict) else {}
        current = {**entry.fields, "body": self.studio.body(entry)}
        names = list({**base, **parts})
        theirs, ours = _digests(parts), _digests({name: current.get(name) for name in names})
        updates, clashes = {}, []
        for name in names:
            if entry.uid == self.args.take or ours.get(name) == base.get(name):
                updates[name] = parts.get(name)
            elif theirs.get(name) not in (base.get(name), ours.get(name)):
                clashes.append(name)
        if entry.uid == self.args.take and ours != base:
            copy = f"recycle/{clock.today()}/replaced/{entry.uid}.{entry.hash[:8]}.md"
            if not (self.studio.root / copy).exists():
                self.replaced[entry.path] = Change(copy, None, self.studio.text(entry).encode())
        if clashes and entry.uid != self.args.keep:
            self.conflicts.append({**entry.summary(), "parts": clashes})
            agreed = theirs | {name: base.get(name) for name in clashes}
            updates |= {"filed": {k: v for k, v in agreed.items() if v}, "conflict": clashes}
        else:
            updates |= {**provenance, "filed": theirs, "conflict": None}
        body = updates.pop("body", None)
        return edited(self.studio, entry, updates, body=body)


def _parts(item: Record, body: str) -> dict[str, Any]:
    """What a source says of an item. Its other fields are nested, where they have no power."""
    rest = {name: value for name, value in item.fields.items() if name != "revision"}
    parts: dict[str, Any] = {"title": " ".join(item.title.split()), "body": body.strip("\n")}
    for name in (*TEXTS, *LISTS):
        values = as_list(rest.get(name))
        if values and all(isinstance(value, str) for value in values):
            del rest[name]
            listed = [part.strip() for v in values for part in v.split(",") if part.strip()]
            parts[name] = (
                ", ".join(values) if name in TEXTS else listed if name == "tags" else values
            )
    return parts | ({"source_fields": rest} if rest else {})


def _digests(parts: dict[str, Any]) -> dict[str, str]:
    stated = {name: as_read(value) for name, value in parts.items() if value and str(value).strip()}
    return {name: sha256(json.dumps(value).encode())[:12] for name, value in stated.items()}


def _report(syncs: list[Sync], passed_over: list[Skip], args: Arguments) -> Result:
    result: Result = {
        "dry_run": args.dry_run,
        "sources": [{"uid": s.source and s.source.uid, "location": s.location} for s in syncs],
        **{name: sum(getattr(sync, name) for sync in syncs) for name in COUNTS},
    }
    for name in REPORTS:
        listed = [item for sync in syncs for item in getattr(sync, name)]
        if name == "skipped":
            listed = [vars(skip) for skip in (*passed_over, *listed)]
        result |= {name: listed[args.offset :][: args.limit], f"{name}_total": len(listed)}
    return result


def describe(result: Result) -> str:
    if not result["sources"] and not result["skipped"]:
        return "No source is active. `ingest PATH` registers one, or starts one that is paused."
    lines = [f"Source {s['uid'] or '(new)'} {s['location']}" for s in result["sources"]]
    counts = ", ".join(f"{result[name]:,} {name}" for name in COUNTS)
    lines.append(f"Dry run: {counts}" if result["dry_run"] else counts)
    for name, heading in (
        (
            "conflicts",
            "Changed on both sides; yours is kept. Settle with --take UID or --keep UID:",
        ),
        ("missing", "No longer in the source, and kept here:"),
    ):
        if result[name]:
            lines += [heading, terminal.table(((e["uid"], e["title"]) for e in result[name]), "  ")]
    return "\n".join(lines + describe_skips(result["skipped"], result["skipped_total"]))


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
