"""List the newest events of the log, oldest first.

Reads only.

Example:
    query_events --type tropo.message --limit 10

---
uid: "2cd9ba6c"
type: tool
hub: link
---
"""

import json

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio


def declare(parser: Parser) -> None:
    parser.add_argument("--type", metavar="T", help="a type, or the first parts of one")
    parser.add_limit(50)


def run(studio: Studio, args: Arguments) -> Result:
    log = studio.log
    condition, values = "1", []
    if args.type:
        condition, values = (
            "type = ? OR type BETWEEN ? AND ?",
            [args.type, f"{args.type}.", f"{args.type}.~"],
        )
    newest = f"SELECT line FROM events WHERE {condition} ORDER BY clock DESC, time DESC, id DESC"
    rows = log.database.rows(f"{newest} LIMIT ? OFFSET ?", [*values, args.limit, args.offset])
    return {
        "total": log.database.value(f"SELECT count(*) FROM events WHERE {condition}", values),
        "events": [json.loads(line) for (line,) in reversed(rows)],
        "damage": log.damage(),
    }


def describe(result: Result) -> str:
    rows = [(e["id"], e["time"], e["actorname"], e["type"]) for e in result["events"]]
    return f"{terminal.table(rows)}\n{len(rows)} of {terminal.count(result['total'], 'event')}."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
