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

from typing import NamedTuple

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.commit import commit
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix, Refused, TropoError
from formats.records import Skip, refused
from ops import origins, sources
from ops.filing import Conflict, Filing
from ops.importing import commit_planned
from ops.sources import Source
from store.entry import Entry
from store.events import Actor, Event
from views import skips

FILED = "tropo.source.filed"

_HEADINGS = {
    "conflicts": "Changed on both sides; yours is kept. Settle with --take UID or --keep UID:",
    "missing": "No longer in the source, and kept here:",
}


class Ingested(NamedTuple):
    """What came of one source."""

    source: Source
    added: int
    updated: int
    unchanged: int
    conflicts: list[Conflict]
    missing: list[Entry]
    skipped: list[Skip]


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
    named = args.source
    if reference := args.take or args.keep:
        entry = studio.index.get(reference)
        if entry.type != "knowledge" or not entry.text("source"):
            raise BadInput(f"{entry.label} was not ingested.", "Give the uid of a conflict.")
        named = entry.text("source")
    if named:
        return _report([_ingest(studio, actor, sources.named(studio, named), args)], [], args)
    if args.kind or args.title or args.domain:
        raise BadInput("--kind, --title and --domain describe one source.", "Name it too.")
    done, passed_over, failed = [], [], 0
    for entry in studio.index.entries("source"):
        if entry.status in ("active", "failed") and entry.state == "active":
            try:
                done.append(_ingest(studio, actor, Source(entry.text("location"), entry), args))
            except TropoError as error:
                passed_over.append(refused(entry.label, error))
                if not isinstance(error, Refused):
                    failed += 1
    result = _report(done, passed_over, args)
    if failed:
        fix = Fix("Mend what is listed, or run ", Call("transition", "UID", "paused"), ".")
        result |= failure(f"{terminal.count(failed, 'source')} could not be read.", fix)
    return result


def _ingest(studio: Studio, actor: Actor, source: Source, args: Arguments) -> Ingested:
    kind, items, skipped = _read(studio, actor, source, args)
    if not source.entry and not args.dry_run:
        source = sources.register(studio, actor, source.location, kind, args.title, args.domain)
    take = studio.index.get(args.take).uid if args.take else None
    keep = studio.index.get(args.keep).uid if args.keep else None
    filing = Filing(studio, actor, source.entry, take, keep)
    planned = filing.changes(items)
    skipped += filing.skipped
    if source.entry and not args.dry_run:
        event = Event(FILED, actor, data={"source": source.entry.uid})
        if filing.displaced:
            commit(studio, filing.displaced, event)
        planned = commit_planned(studio, planned, lambda _: event, skipped)
        sources.record_sync(studio, actor, source.entry, source.location, kind, len(items))
    at_odds = {conflict.entry.path for conflict in filing.conflicts}
    return Ingested(
        source,
        added=sum(change.before is None for _, change in planned),
        updated=sum(bool(change.before) and change.path not in at_odds for _, change in planned),
        unchanged=filing.unchanged,
        conflicts=filing.conflicts,
        missing=[] if kind == "feed" else filing.missing,  # a feed drops its older items
        skipped=skipped,
    )


def _read(studio: Studio, actor: Actor, source: Source, args: Arguments) -> sources.Content:
    address, kind = sources.address_of(studio, source.location, args.fetch), args.kind
    if not kind and source.entry and source.entry.text("kind") in origins.KINDS:
        kind = source.entry.text("kind")
    try:
        content = sources.read(address, kind)
    except BadInput as error:
        if source.entry and not args.dry_run:
            sources.record_failure(studio, actor, source.entry, error.message)
        raise BadInput(f"{source.location}: {error.message}.", error.fix) from None
    except ModuleNotFoundError as error:
        setup = Call("setup-ingest", by_person=True)
        fix = Fix("Run ", setup, " in the Studio, or install tropo-studio[ingest].")
        raise BadInput(f"Reading this source needs the Python package {error.name}.", fix) from None
    if not content.items and not source.entry:
        reasons = [f"{skip.source}: {skip.reason}" for skip in content.skipped[:5]]
        message = "\n".join([f"{source.location} holds nothing to ingest.", *reasons])
        raise BadInput(message, "Check the path, or name its kind with --kind.")
    return content


def _report(done: list[Ingested], passed_over: list[Skip], args: Arguments) -> Result:
    conflicts = [conflict for each in done for conflict in each.conflicts]
    missing = [entry for each in done for entry in each.missing]
    skipped = passed_over + [skip for each in done for skip in each.skipped]
    page = slice(args.offset, args.offset + args.limit)
    return {
        "dry_run": args.dry_run,
        "sources": [
            {"uid": entry.uid if entry else None, "location": location}
            for location, entry in (each.source for each in done)
        ],
        "added": sum(each.added for each in done),
        "updated": sum(each.updated for each in done),
        "unchanged": sum(each.unchanged for each in done),
        "conflicts": [{**entry.summary(), "parts": parts} for entry, parts in conflicts[page]],
        "conflicts_total": len(conflicts),
        "missing": [entry.summary() for entry in missing[page]],
        "missing_total": len(missing),
        "skipped": skips.listed(skipped[page], worded),
        "skipped_total": len(skipped),
    }


def describe(result: Result) -> str:
    if not result["sources"] and not result["skipped"]:
        return "No source is active. `ingest PATH` registers one, or starts one that is paused."
    lines = [f"Source {s['uid'] or '(new)'} {s['location']}" for s in result["sources"]]
    counts = "{added:,} added, {updated:,} updated, {unchanged:,} unchanged".format(**result)
    lines.append(f"Dry run: {counts}" if result["dry_run"] else counts)
    for name, heading in _HEADINGS.items():
        if result[name]:
            lines += [heading, terminal.table(((e["uid"], e["title"]) for e in result[name]), "  ")]
    return "\n".join(lines + skips.by_reason(result["skipped"], result["skipped_total"]))


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
