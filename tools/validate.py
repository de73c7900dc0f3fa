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

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import common
import rules
from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.entry import sha256
from common.errors import BadInput, TropoError
from common.studio import Studio
from rules import BY_STRICTNESS, ERROR, WARNING, Check, FileCheck, Problem, contracts

Finding = dict[str, Any]

SHOWN_IN_ALL = 12  # findings spelled out on screen; the rest are counted by check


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
    found = findings(Studio(studio.root, studio.tool, uncached=True) if args.no_cache else studio)
    found = [finding for finding in found if finding["check"].startswith(args.check or "")]
    return {**report(found, args.offset, args.limit), "in_full": bool(args.check)}


def all_checks() -> list[Check | FileCheck]:
    return sorted((c for listed in rules.declared("CHECKS") for c in listed), key=lambda c: c.id)


def findings(studio: Studio) -> list[Finding]:
    """Every finding, errors first."""
    checks = all_checks()
    found = list(_file_findings(studio, [c for c in checks if isinstance(c, FileCheck)]))
    for check in checks:
        if isinstance(check, Check):
            found += _run(studio, check, partial(check.find, studio), "STUDIO.md")
    contracts.raise_severities(studio, found)
    return sorted(
        found, key=lambda f: (f["severity"], f["check"], f["path"], f["line"], f["message"])
    )


def report(found: list[Finding], offset: int = 0, limit: int = 10_000) -> Result:
    errors = sum(finding["severity"] == ERROR for finding in found)
    result = {
        "findings": found[offset : offset + limit],
        "total": len(found),
        "errors": errors,
        "warnings": len(found) - errors,
        "by_check": Counter(finding["check"] for finding in found),
    }
    if errors:
        message = f"Validation found {terminal.count(errors, 'error')}."
        result |= failure(message, "Follow the fix that each finding gives.")
    return result


def _file_findings(studio: Studio, checks: list[FileCheck]) -> Iterator[Finding]:
    database = studio.index.database
    context = _context(studio)
    # The indexer drops a file's row in `checked` when the file changes.
    unchecked = "area IN ('vault', 'own') AND path NOT IN (SELECT path FROM checked WHERE key = ?)"
    fresh = []
    for entry in terminal.progress(studio.index.select(unchecked, context), "Checking"):
        with open(f"{studio.root}/{entry.path}", "rb", buffering=0) as file:
            text = file.read().decode(errors="replace")
        found = []
        for check in checks:
            found += _run(studio, check, partial(check.find, studio, entry, text), entry.path)
        fresh.append((context, json.dumps(found) if found else None, entry.path, entry.hash))
    with database.transaction():
        unchanged = "SELECT path, ?, ? FROM entries WHERE path = ? AND hash = ?"
        database.connection.executemany(f"REPLACE INTO checked {unchanged}", fresh)
    for (stored,) in database.rows("SELECT findings FROM checked WHERE findings NOTNULL"):
        yield from json.loads(stored)


def _context(studio: Studio) -> str:
    """All that a file check may depend on besides its file: capsules, settings and the checker."""
    settings = studio.peek_path("STUDIO.md")
    parts = [studio.database.get("capsules").encode(), settings.hash.encode() if settings else b""]
    for package in (common, rules):
        folder = Path(os.path.dirname(str(package.__file__)))
        parts += (source.read_bytes() for source in sorted(folder.glob("*.py")))
    return sha256(b"".join(parts))[:16]


def _run(
    studio: Studio, check: Check | FileCheck, find: Callable[[], Iterable[Problem]], place: str
) -> list[Finding]:
    try:
        return [_finding(studio, check, problem) for problem in find()]
    except Exception as error:
        if hasattr(error, "sqlite_errorname") and "CORRUPT" in error.sqlite_errorname:
            raise  # the command line mends the index and starts again
        fix = error.fix if isinstance(error, TropoError) else "Report this as a bug."
        message = f"the check could not finish: {type(error).__name__}: {error}"
        return [_finding(studio, check, Problem(place, message, fix, severity=ERROR))]


def _finding(studio: Studio, check: Check | FileCheck, problem: Problem) -> Finding:
    severity, at = problem.severity or check.severity, problem.at
    if severity == BY_STRICTNESS:
        entry = studio.peek_path(problem.path)
        severity = ERROR if entry and studio.capsule(entry.type).strict else WARNING
    return {
        "check": check.id,
        "severity": severity,
        "path": problem.path,
        "line": at if isinstance(at, int) else studio.index.line_of(problem.path, at),
        "message": problem.message,
        "fix": problem.fix,
    }


def describe(result: Result) -> str:
    if "checks" in result:
        return terminal.table((c["id"], c["severity"], c["summary"]) for c in result["checks"])
    found, counts = result["findings"], result["by_check"]
    if not result["total"]:
        return terminal.style("No errors and no warnings.", "green")
    shown = found
    if len(found) > SHOWN_IN_ALL and not result.get("in_full"):
        samples: dict[str, list[Finding]] = {}
        for finding in found:
            samples.setdefault(finding["check"] + finding["severity"], []).append(finding)
        shown = [
            f for same in samples.values() for f in same[: 3 if same[0]["severity"] == ERROR else 1]
        ]
        shown = shown[:SHOWN_IN_ALL]
    lines = []
    for finding in shown:
        severity = terminal.style(
            finding["severity"], "red" if finding["severity"] == ERROR else "yellow"
        )
        lines.append("{path}:{line}: {0}: {message} [{check}]".format(severity, **finding))
        lines.append(terminal.style(f"    {finding['fix']}", "dim"))
    if len(shown) < result["total"]:
        lines += ["", "All findings by check (`validate --check ID` lists them):"]
        lines.append(terminal.table(((f"{n:,}", check) for check, n in counts.items()), "  "))
    totals = (terminal.count(result[f"{kind}s"], kind) for kind in (ERROR, WARNING))
    return "\n".join([*lines, "", " and ".join(totals) + "."])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
