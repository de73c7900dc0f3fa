"""Read back the ticks in TODO.md, and rewrite it with all that needs a human.

A ticked task is closed through the ordinary gates, as whoever runs this. A tick never approves or
vouches for anything: the line then shows the command that does. Lines added by hand are kept.
The file is everyone's, and what is printed is the asker's own.

Example:
    todo --as ada

Notes:
- A tick is x, v or a check mark. Any other mark is cleared. A section lists 50 items.

---
uid: "be3516ed"
type: tool
hub: rendering
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import typed, worded
from ops.todo_file import TODO
from views import attention, glance
from views.attention import HEADINGS, Need
from views.rendering import asker, refresh_todo
from views.todo_page import MAX_A_SECTION, first_look, left_out


def declare(parser: Parser) -> None:
    parser.add_argument("--glance", action="store_true", help="only look, also at what is running")
    parser.add_limit(MAX_A_SECTION)


def run(studio: Studio, args: Arguments) -> Result:
    if args.glance:
        needs = attention.needs_of(studio, asker(studio, args.actor), attention.needs(studio))
        return {
            **_page(needs, args),
            **glance.at_work(studio),
            "closed": [],
            "not_done": [],
            "unreadable": studio.index.unreadable(),
            "conflicts": glance.conflicts(studio),
        }
    todo = refresh_todo(studio, args.actor)
    return {
        "path": str(studio.root / TODO),
        "changed": todo.changed,
        **todo.ticks,
        **_page(attention.needs_of(studio, asker(studio, args.actor), todo.needs), args),
        "unreadable": todo.unreadable,
        "conflicts": glance.conflicts(studio),
    }


def _page(needs: list[Need], args: Arguments) -> Result:
    page = needs[args.offset : args.offset + args.limit]
    return {"needs": [_listed(need) for need in page], "total": len(needs)}


def _listed(need: Need) -> Result:
    look = first_look(need)
    return {**need._asdict(), "command": worded(need.command), "look": look and worded(look)}


def _describe_conflicts(paths: list[str]) -> list[str]:
    heading = terminal.style("A sync waits on a conflict", "bold")
    mend = f"In each file keep what is right, delete the marker lines, and run: {typed('sync')}"
    return [heading, *(f"  {path}" for path in paths), f"  {mend}"]


def _describe_work(result: Result) -> list[str]:
    rows = [(t["uid"], terminal.shorten(t["title"], 60), t["holder"]) for t in result["running"]]
    lines = [terminal.style("Running", "bold"), terminal.table(rows, "  ")]
    if not rows:
        lines = ["Nothing is running."]
    if result["ready"]:
        ready = terminal.count(result["ready"], "task is", "tasks are")
        return [*lines, f"{ready} ready for an agent: {typed('board')}"]
    return [*lines, f"No task is ready. Add one: {typed('task', TEXT='What to do')}"]


def describe(result: Result) -> str:
    lines = [f"Closed {uid}." for uid in result["closed"]]
    lines += (f"Not done: {item['reason']}" for item in result["not_done"])
    if result["conflicts"]:
        lines += _describe_conflicts(result["conflicts"])
    for kind, heading in HEADINGS.items():
        rows = [
            (terminal.shorten(need["title"], 50), need["detail"], need["look"] or need["command"])
            for need in result["needs"]
            if need["kind"] == kind
        ]
        if rows:
            lines += [terminal.style(heading, "bold"), terminal.table(rows, "  ")]
    if more := result["total"] - len(result["needs"]):
        lines.append(f"And {more:,} more.")
    if any(need["look"] for need in result["needs"]):
        lines.append(f"See the evidence of each, and decide: {typed('accept')}")
    if not (result["total"] or result["conflicts"]):
        lines.append("Nothing needs you.")
    if "running" in result:
        lines += _describe_work(result)
    if result["unreadable"]:
        lines.append(worded(left_out(len(result["unreadable"]))))
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
