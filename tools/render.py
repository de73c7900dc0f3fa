"""Render the Studio as markdown for people: views/, HEARTBEAT.md, TODO.md and navigation blocks.

The same Studio always gives the same bytes, and only files that change are rewritten. A page that
was edited by hand is kept in the recycle folder before it is replaced.

Example:
    render
    render --check

Notes:
- views/README.md leads to the tree, the boards, the crew, the threads and the decisions. Git
  ignores views/ and HEARTBEAT.md; delete those lines from .gitignore to read them on GitHub.
- Obsidian fills views/projects/*.base from the entries, so only a new project or a task's first
  subtask needs another run. Your columns and sorting stay until the table must change.
- A navigation block is outside every hash, and what is typed in it is replaced.
- With a federation.yaml, .well-known/ has the names and ids of members, decisions and projects with
  `public: true`, and the statuses of the last two, as ERC-4824 documents. Links are relative unless
  its `identity` has a `daoURI`.

Limits:
- Pages show 50 cards a column, 12 neighbours of a kind, 100 threads and 7 daily logs of 40 events.

---
uid: "b49bc575"
type: tool
hub: rendering
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.studio import Studio
from errors import Call, Fix
from ops.page_files import AS_RENDERED, PageFiles, stale_blocks
from views import findings, nav_blocks, organisation, pages, rendering
from views.navigation import Map


def declare(parser: Parser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit 1 on a difference"
    )


def run(studio: Studio, args: Arguments) -> Result:
    if not args.check:
        return {**rendering.render(studio, args.actor)}
    found = _check(studio)
    if not found["changed_total"]:
        return {**found}
    message = f"{terminal.count(found['changed_total'], 'file')} not as `render` would write."
    fix = Fix("Make any change in the entries, then run ", Call("render"), ".")
    return {**found, **failure(message, fix)}


def _check(studio: Studio) -> rendering.Rendered:
    graph, files = Map(studio), PageFiles(studio)
    blocks = stale_blocks(studio, nav_blocks.for_entry_files(studio, graph))
    origins = {change.path: AS_RENDERED for change in blocks}
    composed = pages.compose(studio, graph, findings.totals(findings.all_findings(studio)))
    for file in files.stale(composed, organisation.published(studio)):
        origins[file.path] = file.origin
    no_ticks = rendering.Ticks(closed=[], not_done=[])
    return rendering.report(studio, len(files.hashes), origins, no_ticks, checked=True)


def describe(result: Result) -> str:
    if not result["checked"]:
        return rendering.describe(result)
    stale = [path for path in result["changed"] if path not in result["hand_edited"]]
    lines = [f"Edited by hand: {path}" for path in result["hand_edited"]]
    lines += (f"Differs: {path}" for path in stale[:20])
    return "\n".join(lines) or "Every view is as `render` would write it."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
