"""Check the whole Studio and say where each problem is and how to mend it.

Writes only its cache, and the totals that a boot reports. Exits with 1 when it finds an error;
warnings alone exit with 0.

Example:
    validate
    validate --check graph.dangling

Notes:
- Credentials are private keys, passwords in URLs, signed web tokens and the published token shapes
  of common services. It reads entries, and the first MiB of other files at the root or under
  vault/, agents/ and recycle/. It reads no hidden file, nor the log or git's history, and never
  repeats a secret.
- It is part of the kernel, so an edit can disarm it. For a verdict that rests on nothing in the
  Studio, run a trusted checkout's copy with --studio.

---
uid: "7a11da7e"
type: tool
hub: governance
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix
from store import validations
from views import findings, findings_text


def declare(parser: Parser) -> None:
    parser.add_argument("--no-cache", action="store_true", help="read and check every file afresh")
    parser.add_argument("--list", action="store_true", help="list the checks and run none")
    parser.add_argument("--check", metavar="ID", help="show in full the checks that begin so")
    parser.add_limit(10_000)


def run(studio: Studio, args: Arguments) -> Result:
    checks = findings.all_checks()
    if args.list:
        rows = [{"id": c.id, "severity": c.severity, "summary": c.summary} for c in checks]
        return {"checks": rows, "total": len(rows)}
    if args.check and not any(check.id.startswith(args.check) for check in checks):
        fix = Fix("See ", Call("validate", "--list"), ".")
        raise BadInput(f"No check begins with {args.check!r}.", fix)
    if args.no_cache:
        studio = Studio(studio.root, studio.tool, uncached=True)
    everything = findings.all_findings(studio)
    validations.keep(studio.root, validations.tally(findings.totals(everything)))
    found = [f for f in everything if f["check"].startswith(args.check or "")]
    report = findings.report(found, worded, args.offset, args.limit)
    result: Result = {**report, "in_full": bool(args.check)}
    if report["errors"]:
        result |= failure(*findings.objection_to(report["errors"]))
    return result


def describe(result: Result) -> str:
    if "checks" in result:
        return terminal.table((c["id"], c["severity"], c["summary"]) for c in result["checks"])
    return findings_text.describe(result, result["in_full"])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
