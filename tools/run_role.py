"""Run one role in the Studio's harness, unattended: confined, guarded and with a time limit.

The run is a commission. It may write only to a private folder, and reaches the Studio through this
process, which fixes its name. Its transcript is kept in .tropo-local/runs/. It costs what the
harness costs, so only a principal or an enabled job starts one.

Example:
    run_role superintendent
    run_role researcher "Which of our suppliers deliver on Sundays?"

---
uid: "4011e0e7"
type: tool
hub: link
---
"""

from common.cli import Arguments, Parser, Result, Tool, failure, text_or_stdin
from common.studio import Studio
from crew import harnesses
from crew.roles import ROUTINE, enlist, run_role
from rules.authority import principals


def declare(parser: Parser) -> None:
    parser.add_argument("role", help="`catalog role` lists them")
    parser.add_argument("query", nargs="?", default=ROUTINE, type=text_or_stdin, help="its job")


def run(studio: Studio, args: Arguments) -> Result:
    caller = studio.actors.acting(args.actor)
    principals.require_principal(caller, "start a run that spends")
    harnesses.chosen(studio)
    enlist(studio, caller)
    ran = run_role(studio, args.role, args.query)
    if ran["fault"]:
        fix = f"Its transcript is {ran['transcript']}."
        return {**ran, **failure(f"The run failed: {ran['fault']}.", fix)}
    return {**ran}


def describe(result: Result) -> str:
    note = f"\nIt ran unconfined: {result['unconfined']}." if result["unconfined"] else ""
    return f"{result['name']}: {result['response'] or 'no response'}{note}"


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
