"""Check the whole Studio and say where each problem is and how to mend it.

Writes nothing but its cache. Exits with 1 when it finds an error; warnings alone exit with 0.

Example:
    validate
    validate --check graph.dangling

---
uid: "7a11da7e"
type: tool
hub: governance
---
"""

from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput
from views.findings import all_checks, all_findings, report
from views.reports import describe_findings


def declare(parser: Parser) -> None:
    parser.add_argument("--no-cache", action="store_true", help="read and check every file afresh")
    parser.add_argument("--list", action="store_true", help="list the checks and run none")
    parser.add_argument("--check", metavar="ID", help="show in full the checks that begin so")
    parser.add_limit(10_000)


def run(studio: Studio, args: Arguments) -> Result:
    checks = all_checks()
    if args.list:
        rows = [{"id": c.id, "severity": c.severity, "summary": c.summary} for c in checks]
        return {"checks": rows, "total": len(rows)}
    if args.check and not any(check.id.startswith(args.check) for check in checks):
        raise BadInput(f"No check begins with {args.check!r}.", "See `validate --list`.")
    found = all_findings(
        Studio(studio.root, studio.tool, uncached=True) if args.no_cache else studio
    )
    found = [finding for finding in found if finding["check"].startswith(args.check or "")]
    return {**report(found, args.offset, args.limit), "in_full": bool(args.check)}


TOOL = Tool(__file__, __doc__, declare, run, describe_findings)

if __name__ == "__main__":
    TOOL.main()
