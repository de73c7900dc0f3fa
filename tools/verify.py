"""Verify someone else's work: run its checks, or judge it, and write a receipt.

Runs each of the entry's `checks` on a clean copy of what was handed in, and then the trials. Work
that is in no git repository is checked where it lies. Writes a receipt and one event. A failing
check is a fail whatever the verdict, and exits with 1. A pass may still be held by a flag.

Example:
    verify 3fa9 --as checker
    verify 3fa9 --verdict pass --evidence "Read the page on a phone; all three links work."
    verify 3fa9 --dry-run

Who is someone else:
- Not anyone who ever held the task, or an agent that was ever assigned it, under any name; nor
  their successor, or an actor that such an agent registered; nor an agent that created or edited a
  task with no claim and no owner. A commissioned reviewer is, and its receipt says whose it was.
- In a session whose TROPO_ACTOR did the work, --as is refused too, but for a commission.

Notes:
- Each check runs by `sh -c`. The receipt keeps the last 2,000 characters of its output. A missing
  deliverable is a fail. With no checks, or checks that passed before, give --verdict and
  --evidence.
- The latest receipt decides. After a judged fail only another verdict gives a pass. Sending work
  back, reopening it or handing in other code voids its receipts. One after the close changes
  nothing.
- A `load_bearing` task needs build, review, and cold-boot from someone new to it. Without checks,
  its build is judged too.
- It refuses a check or deliverable that is blank or that YAML misreads, a `repo` that was typed by
  hand, a deliverable that contains the log or vault/files, and a check that changes a deliverable.
  Text over 16 MiB is hashed byte for byte.

Trials:
- With the old tests, a check runs without the tests, targets and scripts that it names and the work
  adds. Python and JavaScript must also still run every test that they ran on the base.
- Results are kept by tree and command; past 5,000, the older half goes. A failure that would count
  is run again.
- In the sandbox the copy also covers the live folder's path, so an editable install finds it.
  Elsewhere, carried environments and editable installs are pointed at the copy.
- not-tried holds nothing in a folder outside git, or for a claim from before snapshots.

---
uid: "c9770b0f"
type: tool
hub: test-harness
---
"""

from common import cli, terminal
from common.cli import Arguments, Parser, Result, Tool, failure, seconds, text_or_stdin
from common.studio import Studio
from ops.checks import ending, has_failed, try_checks
from ops.verifying import Judgment, verify
from rules.proof import flags, independence, receipts
from store.entry import Entry


def declare(parser: Parser) -> None:
    parser.add_argument("uid", help="a uid, or a unique prefix of one")
    parser.add_argument("--verdict", choices=("pass", "fail"), help="your own judgment of it")
    parser.add_argument(
        "--evidence", type=text_or_stdin, metavar="TEXT", help="what you did and saw"
    )
    parser.add_argument(
        "--instrument", choices=receipts.INSTRUMENTS, help="what kind of judgment it is"
    )
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="for each check")
    parser.add_argument(
        "--dry-run", action="store_true", help="run the checks in place, and record nothing"
    )
    cli.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    entry = studio.index.get(args.uid)
    if args.dry_run:
        result = _dry_run(studio, entry, args.timeout)
    else:
        verifier = independence.resolve(studio, args.actor, entry)
        judgment = Judgment(args.verdict, args.evidence, args.instrument)
        result = {**verify(studio, verifier, entry, judgment, args.timeout, args.key)}
    if result["verdict"] == "fail":
        fix = "Mend the work, then have it verified again."
        result |= failure(f"{entry.label} did not pass.", fix)
    return result


def _dry_run(studio: Studio, entry: Entry, timeout: float | None) -> Result:
    outcomes = try_checks(studio, entry, timeout)
    verdict = None
    if outcomes:
        verdict = "fail" if any(map(has_failed, outcomes)) else "pass"
    facts = {"uid": entry.uid, "title": entry.title}
    return {**facts, "receipt": None, "verdict": verdict, "checks": outcomes}


def describe(result: Result) -> str:
    lines = []
    for outcome in result["checks"]:
        line = f"{outcome['command']}  ({ending(outcome)})"
        if has_failed(outcome):
            lines.append(f"{terminal.style('FAIL', 'red')}  {line}")
            lines += (f"      {each}" for each in outcome["tail"].splitlines()[-15:])
        else:
            lines.append(f"{terminal.style('ok  ', 'green')}  {line}")
    lines += (
        f"The deliverable {name} does not exist." for name in result.get("missing_deliverables", ())
    )
    for found in result.get("flags", ()):
        mark = terminal.style("HELD", "red") if found["holds"] else terminal.style("note", "dim")
        lines.append(f"{mark}  {flags.as_text(found)}")
    if not result["receipt"]:
        return "\n".join(
            [*(lines or ["It lists no checks."]), "A dry run: no receipt was written."]
        )
    return "\n".join([*lines, 'Receipt {receipt}: {verdict} for {uid} "{title}".'.format(**result)])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
