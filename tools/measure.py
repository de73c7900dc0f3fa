"""Say how the crew is doing, from the log. Each figure gives its denominator and what it covers.

Reads only. It also gives the Studio's own metrics: findings, pending items and knowledge by domain.

Example:
    measure
    measure --days 30

Notes:
- A run is completed if it ended landed, queued, drafted or pull-request. One that started outside
  the period is a "completion with no attempt", and counts nowhere else.
- Cost and tokens include runs with no task: roles, plans, replies and the smoke test.
- "Accepted first time" is done and never sent back. The cost per accepted task counts all its runs.
- A veto is what you rejected, or sent back or cancelled in review. Your calls are those, approvals,
  and others' work that you accepted. Waiting is the median time from another's change to your call.
- A pipeline run closed cleanly if no step was failed, retried or skipped.
- A wider grant is suggested once you have accepted ten gated tasks in a row. Nothing changes.

---
uid: "3ea5a4e0"
type: tool
hub: test-harness
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, natural
from common.studio import Studio
from views import crew_figures, health


def declare(parser: Parser) -> None:
    parser.add_argument("--days", type=natural, metavar="N", help="only the last N (default: all)")


def run(studio: Studio, args: Arguments) -> Result:
    figures = crew_figures.figures(studio, args.days)
    return {"days": args.days, "figures": figures, **health.metrics(studio)}


def describe(result: Result) -> str:
    rows = [
        (f["name"], f["value"], f"{f['counted']} of {f['of']}", f["covers"])
        for f in result["figures"]
    ]
    domains = ", ".join(f"{name} {number}" for name, number in result["coverage"].items())
    state = "Errors {errors}, warnings {warnings}, pending items {pending}.".format(**result)
    return f"{terminal.table(rows)}\n\n{state} Knowledge by domain: {domains or 'none yet'}."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
