"""Rebuild everything that is derived from the files, and validate.

Writes vault/00-index.sqlite and vault/00-index.jsonl, and runs `render`. No other command needs
this first: each read brings the index up to date by itself.

Example:
    rebuild
    rebuild --only 3fa9

---
uid: "9d297db7"
type: tool
hub: library
---
"""

from contextlib import suppress

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.studio import Studio
from errors import BadInput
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
        upkeep.distrust(studio.index, entry.path)
        studio.indexer.sync([entry.path])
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
    from views import findings, rendering

    # Unreadable settings are a finding to report, and must not stop the report.
    with suppress(BadInput):
        result["views"] = rendering.render(studio, args.actor)
    result.update(findings.report(findings.all_findings(studio), worded))
    if result["errors"]:
        result |= failure(*findings.objection_to(result["errors"]))
    return result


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
        from views import rendering, reports

        if "views" in result:
            lines.append(rendering.describe(result["views"]))
        else:
            lines.append("No views: `render` says why.")
        return "\n".join([*lines, reports.describe_findings(result)])
    lines += (
        "Unreadable: {path}:{line}: {message}".format(**file) for file in result["unreadable"]
    )
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
