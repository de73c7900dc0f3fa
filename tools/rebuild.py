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
from store.entry import Entry

JSONL_INDEX = "vault/00-index.jsonl"


def declare(parser: Parser) -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", metavar="UID", help="read this one entry again")
    scope.add_argument("--index-only", action="store_true", help="skip validation and views")


def run(studio: Studio, args: Arguments) -> Result:
    if args.only:
        entry = studio.index.get(args.only)
        studio.database.rows("UPDATE files SET stamp = 0, raw = NULL WHERE path = ?", [entry.path])
        studio.indexer.sync([entry.path])
        return {"uid": entry.uid, **_export(studio)}
    with studio.database.transaction():
        studio.database.clear()
        studio.indexer.sweep()
    studio.refresh()
    result = _export(studio)
    if args.index_only:
        return result
    from common.verbs import worded
    from views import findings, pages

    # Unreadable settings are a finding to report, and must not stop the report.
    with suppress(BadInput):
        result["views"] = pages.render(studio, args.actor)
    result.update(findings.report(findings.all_findings(studio), worded))
    if result["errors"]:
        result |= failure(*findings.objection_to(result["errors"]))
    return result


def _export(studio: Studio) -> Result:
    """Write the JSONL index, a row an entry, for programs that do not read SQLite."""
    pairs = ", ".join(f"'{name}', {name}" for name in Entry._fields[:-1])
    sql = f"SELECT CAST(json_object({pairs}, 'fields', json(fields)) AS BLOB) FROM entries"
    database = studio.index.database
    rows = database.connection.execute(f"{sql} ORDER BY path")
    replace_file(studio.root / JSONL_INDEX, (row + b"\n" for (row,) in rows), durable=False)
    return {
        "indexed": database.value("SELECT count(*) FROM entries WHERE area = 'vault'"),
        "other_files": database.value("SELECT count(*) FROM entries WHERE area != 'vault'"),
        "unreadable": studio.index.unreadable(),
    }


def describe(result: Result) -> str:
    if "uid" in result:
        return f"Read {result['uid']} again."
    entries = terminal.count(result["indexed"], "entry", "entries")
    lines = [f"Indexed {entries}."]
    if "findings" in result:
        from views import reports

        lines.append(
            reports.describe_rendering(result["views"])
            if "views" in result
            else "No views: `render` says why."
        )
        return "\n".join([*lines, reports.describe_findings(result)])
    lines += (
        "Unreadable: {path}:{line}: {message}".format(**file) for file in result["unreadable"]
    )
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
