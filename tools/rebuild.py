"""Rebuild everything that is derived from the files, and validate.

Writes vault/00-index.sqlite and vault/00-index.jsonl, runs `render`, and logs an event if the
findings have changed. No other command needs this first: each read updates the index by itself.

Example:
    rebuild
    rebuild --only 3fa9

---
uid: "9d297db7"
type: tool
hub: library
---
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.studio import Studio
from errors import BadInput, Refused
from host.files import replace_file
from store.log import Log
from store.queries import upkeep

JSONL_INDEX = "vault/00-index.jsonl"


def declare(parser: Parser) -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", metavar="UID", help="read this one entry again")
    scope.add_argument("--index-only", action="store_true", help="skip validation and views")


def run(studio: Studio, args: Arguments) -> Result:
    if args.only:
        entry = studio.index.get(args.only)
        studio.indexer.read_again(entry.path)
        return {"uid": entry.uid, **_export(studio)}
    with studio.database.transaction():
        Log(studio.root, studio.database).keep_dropped()
        studio.database.clear()
        studio.indexer.sweep()
    studio.refresh()
    result = _export(studio)
    if args.index_only:
        return result
    from common.verbs import worded
    from store import validations
    from views import findings, rendering

    def take(found: list[findings.Finding]) -> None:
        result.update(findings.report(found, worded))
        _log_if_changed(studio, args.actor, result)

    try:
        result["views"] = rendering.render(studio, args.actor, take)
    except BadInput:  # unreadable settings are a finding to report, and must not stop the report
        take(findings.all_findings(studio))
    validations.keep(studio.root, validations.tally(result))
    if result["errors"]:
        result |= failure(*findings.objection_to(result["errors"]))
    return result


def _log_if_changed(studio: Studio, actor_name: str | None, totals: Mapping[str, Any]) -> None:
    """A Studio begins clean. With nobody named there is no event, and the next rebuild logs it."""
    from common.commit import commit
    from store import validations
    from store.events import Event
    from views import rendering

    found = validations.tally(totals)

    def has_changed() -> bool:
        last = validations.last_logged(studio.log)
        return found != (last.found if last else validations.CLEAN)

    if has_changed() and (actor := rendering.asker(studio, actor_name)):
        with suppress(Refused), studio.locked():  # as with a newer format: the report must go on
            if has_changed():
                commit(studio, [], Event(validations.VALIDATED, actor, data=found._asdict()))


def _export(studio: Studio) -> Result:
    """Write the JSONL index, a row an entry, for programs that do not read SQLite."""
    replace_file(studio.root / JSONL_INDEX, upkeep.as_json_lines(studio.index), durable=False)
    census = upkeep.census(studio.index)
    return {
        "indexed": census.in_vault,
        "other_files": census.elsewhere,
        "unreadable": studio.index.unreadable(),
    }


def describe(result: Result) -> str:
    if "uid" in result:
        return f"Read {result['uid']} again."
    entries = terminal.count(result["indexed"], "entry", "entries")
    lines = [f"Indexed {entries}."]
    if "findings" in result:
        from views import findings_text, rendering

        if "views" in result:
            lines.append(rendering.describe(result["views"]))
        else:
            lines.append("No views: `render` says why.")
        return "\n".join([*lines, findings_text.describe(result)])
    lines += (
        "Unreadable: {path}:{line}: {message}".format(**file) for file in result["unreadable"]
    )
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
