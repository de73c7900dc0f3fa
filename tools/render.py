"""Render the Studio as markdown for people: views/, HEARTBEAT.md, TODO.md and navigation blocks.

The same Studio always gives the same bytes, and only files that change are rewritten. A page that
was edited by hand is kept in the recycle folder before it is replaced.

Example:
    render
    render --check

---
uid: "b49bc575"
type: tool
hub: rendering
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.studio import Studio
from views.pages import render
from views.reports import describe_rendering


def declare(parser: Parser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit 1 on a difference"
    )


def run(studio: Studio, args: Arguments) -> Result:
    result = render(studio, args.actor, args.check)
    if args.check and result["changed_total"]:
        message = f"{terminal.count(result['changed_total'], 'file')} not as `render` would write."
        result |= failure(message, "Make any change in the entries, then run `render`.")
    return result


TOOL = Tool(__file__, __doc__, declare, run, describe_rendering)

if __name__ == "__main__":
    TOOL.main()
