"""Read back the ticks in TODO.md, and rewrite it with all that needs a human.

A ticked task is closed through the ordinary gates, as whoever runs this. A tick never approves or
vouches for anything: the line then shows the command that does. Lines added by hand are kept.

Example:
    todo --as ada

---
uid: "be3516ed"
type: tool
hub: rendering
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import worded
from ops.todo_file import TODO
from views.attention import HEADINGS
from views.rendering import refresh_todo
from views.todo_page import MAX_A_SECTION, left_out


def declare(parser: Parser) -> None:
    parser.add_limit(MAX_A_SECTION)


def run(studio: Studio, args: Arguments) -> Result:
    todo = refresh_todo(studio, args.actor)
    page = todo.needs[args.offset : args.offset + args.limit]
    return {
        "path": str(studio.root / TODO),
        "changed": todo.changed,
        **todo.ticks,
        "needs": [{**need._asdict(), "command": worded(need.command)} for need in page],
        "total": len(todo.needs),
        "unreadable": todo.unreadable,
    }


def describe(result: Result) -> str:
    lines = [f"Closed {uid}." for uid in result["closed"]]
    lines += (f"Not done: {item['reason']}" for item in result["not_done"])
    for kind, heading in HEADINGS.items():
        section = [need for need in result["needs"] if need["kind"] == kind]
        rows = [(terminal.shorten(n["title"], 50), n["detail"], n["command"]) for n in section]
        if rows:
            lines += [terminal.style(heading, "bold"), terminal.table(rows, "  ")]
    if more := result["total"] - len(result["needs"]):
        lines.append(f"And {more:,} more.")
    if not result["total"]:
        lines.append("Nothing needs you.")
    if result["unreadable"]:
        lines.append(worded(left_out(len(result["unreadable"]))))
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
