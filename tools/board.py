"""Show work as a kanban, with its progress by project and by target.

Reads only. A board of a project covers all that is below it. A saved board or a collection can be
named too. Finished work shows what proves it; an unproven `done` is "claimed, unverified".

Example:
    board
    board "Website launch" --target v2 --owner builder
    board --type task --type decision --rollup

Labels of finished work:
- verified: it closed on an independent pass of its checks. "changed since": a deliverable has.
- accepted on NAME's word: it has no checks. accepted by NAME despite FLAG: they were shown that.
- closed by a person: their own task. imported, unverified: it was done in another tracker.
- closed, disputed: one clone failed, rejected or changed it while another closed it. A principal
  accepts or rejects it.
- claimed, unverified: `done` was typed, the receipt was forged or changed, or the requirements were
  edited by hand after the claim.

Notes:
- Open cards come after all that they wait for, then by priority and due date; finished ones newest
  first, after any that are unproven. A collection keeps its own order. Archived entries are left
  out. Counts cover every card, whatever --limit says.
- Cancelled work is left out of the percentage, and unverified work does not raise it. For speed,
  only tasks that differ from what a tool left are examined; `validate` examines all.
- The JSON has `columns[name, meta_status, total, cards]`, and up to 50 `projects` and `targets`.
  Each of those, and the board, has `total`, `rollup`, `cancelled`, `unverified` and `percent_done`.

---
uid: "1580705f"
type: tool
hub: rendering
---
"""

import os
from itertools import zip_longest

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix
from rules.proof import standing
from views import boards
from views.boards import Board, Card, Column

SHOWN_ROLLUP_ROWS = 8
NARROWEST_COLUMN, WIDEST_COLUMN = 20, 44

_COLOURS = {"To Do": "blue", "In Progress": "yellow", "Done": "green"}


def declare(parser: Parser) -> None:
    parser.add_argument("scope", nargs="?", help="a project, hub, collection or saved board")
    parser.add_argument("--type", action="append", default=[], help="default: task; may repeat")
    parser.add_argument("--owner", metavar="NAME", help="only this owner's")
    parser.add_argument("--target", help="only work for this release or milestone")
    parser.add_argument("--rollup", action="store_true", help="three columns, not one a status")
    parser.add_limit(10)


def run(studio: Studio, args: Arguments) -> Result:
    return {**studio.while_sweeping(lambda: _board(studio, args))}


def _board(studio: Studio, args: Arguments) -> Board:
    scope = None
    if args.scope:
        from rules.vault import inboxes

        scope = inboxes.place(studio, args.scope, "collection", "board")
    types = [kind.lower() for kind in args.type]
    for kind in set(types) - set(studio.capsules):
        if not studio.index.entries(kind):
            fix = Fix("See ", Call("query", "--type", "capsule"), ".")
            raise BadInput(f"There is no type {kind!r}.", fix)
    return boards.view(
        studio,
        scope,
        types,
        owner=args.owner,
        target=args.target,
        rollup=args.rollup,
        limit=args.limit,
        offset=args.offset,
    )


def describe(result: Result) -> str:
    if columns := [column for column in result["columns"] if column["total"]]:
        heading = f"{terminal.style(result['title'], 'bold')}  {_progress(result)}"
        lines = [heading, *_kanban(columns, result["offset"])]
    else:
        add = worded(Call("triage", "add", "--type=task", "…", by_person=True))
        lines = [f"Nothing is on the board of {result['title']}. Add work: {add}"]
    for name in ("projects", "targets"):
        if shown := result[name][:SHOWN_ROLLUP_ROWS]:
            total = result[f"{name}_total"]
            more = f" ({len(shown)} of {total})" if total > len(shown) else ""
            rows = ((terminal.shorten(item["title"], 28), _progress(item)) for item in shown)
            lines += ["", terminal.style(name.title() + more, "bold"), terminal.table(rows, "  ")]
    if unreadable := result["unreadable"]:
        validate = worded(Call("validate", by_person=True))
        lines += ["", f"{terminal.count(len(unreadable), 'file')} cannot be read: {validate}"]
    return "\n".join(lines)


def _kanban(columns: list[Column], offset: int) -> list[str]:
    """Columns that do not fit side by side are shared evenly among several bands."""
    room = _screen_width() + 2
    bands = _divided_up(len(columns), max(1, room // (NARROWEST_COLUMN + 2)))
    abreast = _divided_up(len(columns), bands)
    width = max(NARROWEST_COLUMN, min(WIDEST_COLUMN, room // abreast - 2))
    lines = []
    for start in range(0, len(columns), abreast):
        drawn = [_draw(column, width, offset) for column in columns[start : start + abreast]]
        lines.append("")
        for cells in zip_longest(*drawn, fillvalue=""):
            lines.append("  ".join(c + " " * (width - terminal.width(c)) for c in cells).rstrip())
    return lines


def _divided_up(total: int, parts: int) -> int:
    return (total + parts - 1) // parts


def _screen_width() -> int:
    if (stated := os.environ.get("COLUMNS", "")).isdecimal():
        return int(stated)
    if os.isatty(1):
        return os.get_terminal_size(1).columns or 100
    return 100


def _progress(tally: Result) -> str:
    filled, (to_do, doing, _) = tally["percent_done"] // 10, tally["rollup"].values()
    bar = terminal.style("█" * filled, "green") + terminal.style("░" * (10 - filled), "dim")
    text = f"{bar} {tally['percent_done']}% done, {doing:,} in progress, {to_do:,} to do"
    claimed = f", {tally['unverified']:,} unverified" if tally["unverified"] else ""
    return text + terminal.style(claimed, "red")


def _draw(column: Column, width: int, offset: int) -> list[str]:
    heading = terminal.shorten(f"{column['name'].upper()} {column['total']:,}", width)
    colour = _COLOURS.get(column["meta_status"] or "", "red")
    lines = [terminal.style(heading, colour), terminal.style("─" * width, colour)]
    for card in column["cards"]:
        lines += _wrapped(card["title"], width)
        lines += (terminal.style(terminal.shorten(t, width), c) for t, c in _notes(card))
        lines.append("")
    if (more := column["total"] - offset - len(column["cards"])) > 0:
        return [*lines, terminal.style(f"and {more:,} more", "dim")]
    return lines[:-1] if column["cards"] else lines


def _notes(card: Card) -> list[tuple[str, str]]:
    """The lines under a card's title, each with its colour."""
    notes = [(" ".join(filter(None, (card["uid"], card["priority"], card["owner"]))), "dim")]
    if card["overdue"]:
        notes.append((f"overdue {card['due']}", "red"))
    elif card["due"] and card["meta_status"] != "Done":
        notes.append((f"due {card['due']}", "dim"))
    notes += ((f"waits for {title}", "yellow") for _, title in card["awaited"])
    if proof := card["proof"]:
        is_bad = proof["state"] in (standing.UNVERIFIED, standing.DISPUTED, standing.FAILED)
        notes.append((proof["label"], "red" if is_bad else "cyan"))
    return notes


def _wrapped(title: str, width: int) -> list[str]:
    """At most two lines."""
    title = " ".join(title.split())
    first = terminal.shorten(title, width)
    if first == title:
        return [title]
    first = first[:-1] if title[len(first) - 1] == " " else first[:-1].rsplit(" ", 1)[0]
    return [first, terminal.shorten(title[len(first) :], width)]


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
