"""Find entries by their words, their fields, or SQL.

Reads only. Every word must appear; "quoted words" must appear together, and a word that ends in *
matches by its beginning. Archived entries are hidden unless asked for. Kernel files are included
when you give words, a type or a hub, and come after the Studio's own entries.

Example:
    query launch plan --type task --where "meta_status=In Progress"
    query --sql "SELECT type, count(*) FROM entries GROUP BY type"

---
uid: "2f7ce9d5"
type: tool
hub: library
---
"""

import json
import re
import sqlite3
import time
from typing import Any

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput
from formats.frontmatter import as_read, field_name
from formats.search_text import WORD_BREAK, searchable
from store.entry import Entry, hub_uid, is_uid
from store.index import COLUMNS, from_row

MAX_TERMS = 64
SQL_SECONDS = 10
_COMPUTED = ("uid", "type", "title", "status", "state", "meta_status", "area", "path")


def declare(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", help="any text; put -- before text that starts with -")
    parser.add_argument("--type", action="append", metavar="T", help="only this type; may repeat")
    parser.add_argument(
        "--where", action="append", default=[], metavar="K=V", help="also K!=V; K= for unset"
    )
    parser.add_argument("--all", action="store_true", help="include archived, recycled and kernel")
    parser.add_argument("--sql", metavar="SELECT", help="read the tables entries, edges and events")
    parser.add_limit(25)


def run(studio: Studio, args: Arguments) -> Result:
    if args.sql:
        return _read_only(studio.index.database.connection, args.sql, args.offset, args.limit)
    if args.words:  # a plain listing takes less time than a second process does
        return studio.while_sweeping(lambda: _matches(studio, args))
    return _matches(studio, args)


def _matches(studio: Studio, args: Arguments) -> Result:
    database = studio.index.database
    words = " ".join(args.words).strip()
    conditions, values = _filters(studio, args, bool(words))
    match, literals = _search_terms(words)
    source, order = "entries", "type, entries.title, uid"
    if match or literals:
        # Left to itself, SQLite would read the whole row of every hit.
        source = "search CROSS JOIN entries INDEXED BY entries_by_id ON entries.id = search.rowid"
    for literal in literals:
        conditions.append("instr(lower(search.title || ' ' || keywords || ' ' || body), lower(?))")
        values.append(literal)
    if match:
        conditions.append("search MATCH ?")
        values.append(match)
        order = "bm25(search, 8, 4, 1), uid"
    selection = f"FROM {source} WHERE {' AND '.join(conditions) or 1}"
    page = database.rows(
        f"SELECT entries.id {selection} ORDER BY area = 'kernel', {order} LIMIT ? OFFSET ?",
        [*values, args.limit, args.offset],
    )
    is_all = args.offset == 0 and len(page) < args.limit
    return {
        "total": len(page) if is_all else database.value(f"SELECT count(*) {selection}", values),
        "offset": args.offset,
        "entries": _listing(studio, [row for (row,) in page], match),
        "unreadable": studio.index.unreadable(),
        "unknown_types": [] if page else _unknown_types(studio, args.type or []),
    }


def _unknown_types(studio: Studio, kinds: list[str]) -> list[str]:
    used = "SELECT count(*) FROM entries WHERE type = lower(?)"
    return [
        kind
        for kind in kinds
        if kind.lower() not in studio.capsules and not studio.database.value(used, [kind])
    ]


def _search_terms(words: str) -> tuple[str, list[str]]:
    """A full-text expression in which nothing typed is syntax, and the terms to find verbatim."""
    terms = [
        a or b for a, b in re.findall(r'"([^"]+)"|(\S+)', searchable(words.replace("\0", " ")))
    ]
    if len(terms) > MAX_TERMS:
        raise BadInput(f"A search takes at most {MAX_TERMS} words.", "Keep the distinctive ones.")
    phrases, literals = [], []
    for term in terms:
        is_word = any(character.isalnum() for character in term)
        if is_word:
            phrases.append('"' + term.replace('"', '""') + ('"*' if term.endswith("*") else '"'))
        # The tokeniser drops marks: it would take C++ for C, and a lone mark for nothing at all.
        if term.endswith(("+", "#")) or (not is_word and (len(terms) == 1 or not term.isascii())):
            literals.append(term)
    return " ".join(phrases), literals or ([] if phrases else terms)


def _filters(studio: Studio, args: Arguments, has_words: bool) -> tuple[list[str], list[Any]]:
    conditions: list[str] = []
    values: list[Any] = []
    names = set()
    if args.type:
        conditions.append("type IN (SELECT lower(value) FROM json_each(?))")
        values.append(json.dumps(args.type))
    for clause in args.where:
        parts = re.fullmatch(r'\s*([^=!"]*[^=!"<>~\s])\s*(!?)==?(.*)', clause, re.DOTALL)
        if not parts:
            fix = "Write it like `--where owner=ada`. For other comparisons, use --sql."
            raise BadInput(f"{clause!r} is not KEY=VALUE or KEY!=VALUE.", fix)
        name, condition, parameters = _field_filter(studio, parts[1], parts[3].strip())
        names.add(name)
        conditions.append(f"NOT ({condition})" if parts[2] else condition)
        values += parameters
    if not args.all and not names & {"area", "uid"}:
        with_kernel = has_words or args.type or names & {"subsystem_hub", "hub", "type"}
        conditions.append("+area != 'recycled'" if with_kernel else "+area = 'vault'")
        conditions += [] if "state" in names else ["state != 'archived'"]
    return conditions, values


def _field_filter(studio: Studio, name: str, value: str) -> tuple[str, str, list[Any]]:
    """The field's name, and a condition that reads the value as each type's capsule would."""
    declaring = [c for c in studio.capsules.values() if field_name(name) in c.fields]
    name = field_name(name) if declaring or field_name(name) in _COMPUTED else name
    if name == "meta_status":
        squeezed = re.sub(r"[\s_-]", "", value).lower()
        return name, "lower(replace(coalesce(meta_status, ''), ' ', '')) = ?", [squeezed]
    if value and not is_uid(value) and any(c.fields[name]["type"] == "uid" for c in declaring):
        value = (studio.index.find(hub_uid(value.lower())) or studio.index.get(value)).uid
    by_type = {}
    for capsule in declaring:
        typed = capsule.typed(name, value)
        by_type[capsule.name] = as_read(typed[0] if typed and isinstance(typed, list) else typed)
    wanted = "coalesce(json_extract(?, '$.\"' || entries.type || '\"'), ?) COLLATE NOCASE"
    parameters = [json.dumps({kind: v for kind, v in by_type.items() if v != value}), value]
    if name in _COMPUTED:
        return name, f"entries.{name} = {wanted}", parameters
    items = "SELECT 1 FROM json_each(fields, ?) AS item WHERE item.type != 'null'"
    if not value:
        return name, f"NOT EXISTS ({items})", [f'$."{name}"']
    as_text = "iif(item.type IN ('true', 'false'), item.type, CAST(item.value AS TEXT))"
    return name, f"EXISTS ({items} AND {as_text} = {wanted})", [f'$."{name}"', *parameters]


def _listing(studio: Studio, rows: list[int], match: str) -> list[dict[str, Any]]:
    database, chosen = studio.database, json.dumps(rows)
    among = "IN (SELECT value FROM json_each(?))"
    found = database.rows(f"SELECT id, {COLUMNS} FROM entries WHERE id {among}", [chosen])
    entries: dict[int, Entry] = {row[0]: from_row(row[1:]) for row in found}
    snippets = {}
    if match:
        # SQLite's snippet takes time by the square of the hits, so a long body gets a plain cut.
        cut = "'…' || substr(body, max(1, instr(lower(body), lower(?)) - 40), 110) || '…'"
        snippet = f"iif(length(body) > 50000, {cut}, snippet(search, 2, '«', '»', '…', 16))"
        sql = f"SELECT rowid, {snippet} FROM search(?) WHERE +rowid {among}"
        snippets = dict(database.rows(sql, [match.split('"')[1], match, chosen]))
    return [
        {
            **entries[row].summary(),
            "owner": entries[row].text("owner") or None,
            "description": entries[row].text("description") or None,
            "snippet": " ".join(snippets.get(row, "").replace(WORD_BREAK, "").split()) or None,
        }
        for row in rows
        if row in entries
    ]


def _read_only(connection: sqlite3.Connection, sql: str, offset: int, limit: int) -> Result:
    deadline = time.monotonic() + SQL_SECONDS
    # The full-text table issues this pragma itself; `query_only` is what stops every write.
    forbidden = (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA, sqlite3.SQLITE_TRANSACTION)
    connection.execute("PRAGMA query_only = ON")
    longest = connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2**25)
    connection.set_authorizer(
        lambda action, name, *_: int(action in forbidden and name != "data_version")
    )
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        cursor = connection.execute(sql)
        rows, total = [], 0
        for total, row in enumerate(cursor, 1):
            if offset < total <= offset + limit:
                rows.append([*map(_as_json, row)])
    except (sqlite3.OperationalError, sqlite3.ProgrammingError, sqlite3.DataError) as error:
        raise _bad_sql(error) from None
    except sqlite3.DatabaseError as error:
        raise _bad_sql(error) if error.sqlite_errorcode == sqlite3.SQLITE_AUTH else error from None
    finally:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        connection.set_authorizer(None)
        connection.set_progress_handler(None, 0)
        connection.execute("PRAGMA query_only = OFF")
    columns = [column[0] for column in cursor.description or ()]
    return {"total": total, "offset": offset, "columns": columns, "rows": rows}


def _as_json(cell: object) -> object:
    """JSON has neither bytes nor infinity, so those become text."""
    if isinstance(cell, bytes):
        return cell.hex()
    return (
        {float("inf"): "Inf", float("-inf"): "-Inf"}.get(cell, cell)
        if isinstance(cell, float)
        else cell
    )


def _bad_sql(error: sqlite3.Error) -> BadInput:
    fix = f"Give one SELECT over entries, edges or events that ends within {SQL_SECONDS} seconds."
    return BadInput(f"The SQL was not run to its end: {error}.", fix)


def describe(result: Result) -> str:
    if "rows" in result:
        shown = len(result["rows"])
        lines = [terminal.table([result["columns"], *result["rows"]])]
    else:
        entries, lines = result["entries"], []
        shown = len(entries)
        rows = (
            (terminal.style(e["uid"], "cyan"), e["type"], e["status"], e["title"]) for e in entries
        )
        for entry, line in zip(entries, terminal.table(rows).split("\n"), strict=False):
            lines.append(line)
            if detail := entry["snippet"] or (entry["area"] != "vault" and entry["description"]):
                lines.append(terminal.style(f"          {terminal.shorten(detail, 110)}", "dim"))
    end = result["offset"] + shown
    more = f"; {shown} shown. Continue with --offset {end}" if end < result["total"] else ""
    lines.append(f"{terminal.count(result['total'], 'match', 'matches')}{more}.")
    for kind in result.get("unknown_types", []):
        lines.append(f"There is no type {kind!r}; `query --type capsule` lists the types.")
    for file in result.get("unreadable", [])[:10]:
        lines.append(
            terminal.style("Unreadable: {path}:{line}: {message}".format(**file), "yellow")
        )
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
