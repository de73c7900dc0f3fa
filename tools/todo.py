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
from views.attention import HEADINGS
from views.todo_page import MAX_A_SECTION, left_out_line, refresh

_NOTHING = "Nothing needs you."


def declare(parser: Parser) -> None:
    parser.add_limit(MAX_A_SECTION)


def run(studio: Studio, args: Arguments) -> Result:
    result = refresh(studio, args.actor)
    return {**result, "needs": result["needs"][args.offset : args.offset + args.limit]}


def describe(result: Result) -> str:
    lines = [f"Closed {uid}." for uid in result["closed"]]
    lines += (f"Not done: {item['reason']}" for item in result["not_done"])
    for kind, heading in HEADINGS.items():
        section = [need for need in result["needs"] if need["kind"] == kind]
        rows = [(terminal.shorten(n["title"], 50), n["detail"], n["command"]) for n in section]
        lines += [terminal.style(heading, "bold"), terminal.table(rows, "  ")] if rows else []
    if more := result["total"] - len(result["needs"]):
        lines.append(f"And {more:,} more.")
    lines += [] if result["total"] else [_NOTHING]
    lines += [left_out_line(len(result["unreadable"]))] if result["unreadable"] else []
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
