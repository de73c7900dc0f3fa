"""Verify someone else's work: run its checks, or judge it, and write a receipt.

Runs each of the entry's `checks` on a clean copy of what was handed in, and then the trials. Work
that is in no git repository is checked where it lies. Writes a receipt and one event. A failing
check is a fail whatever the verdict, and exits with 1. A pass may still be held by a flag.

Example:
    verify 3fa9 --as checker
    verify 3fa9 --verdict pass --evidence "Read the page on a phone; all three links work."
    verify 3fa9 --dry-run

---
uid: "c9770b0f"
type: tool
hub: test-harness
---
"""

from common import cli
from common.cli import Arguments, Parser, Result, Tool, failure, seconds, text_or_stdin
from common.studio import Studio
from ops.checks import has_failed, try_checks
from ops.verifying import Judgment, verify
from rules.proof import independence, receipts
from store.entry import Entry
from views.reports import describe_verification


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


TOOL = Tool(__file__, __doc__, declare, run, describe_verification)

if __name__ == "__main__":
    TOOL.main()
