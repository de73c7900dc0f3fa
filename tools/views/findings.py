"""What every check finds in a Studio."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import rules
from common import terminal
from common.cli import Result, failure
from common.studio import Studio
from errors import TropoError
from host import progress
from rules import BY_STRICTNESS, ERROR, WARNING, Check, FileCheck, Problem
from rules.vault import contracts
from store.entry import sha256

Finding = dict[str, Any]


def all_checks() -> list[Check | FileCheck]:
    return sorted((c for listed in rules.declared("CHECKS") for c in listed), key=lambda c: c.id)


def all_findings(studio: Studio) -> list[Finding]:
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
    for entry in progress.progress(studio.index.select(unchecked, context), "Checking"):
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
    library = Path(__file__).parents[1]
    for pattern in ("rules/**/*.py", "store/*.py", "formats/*.py"):
        parts += (source.read_bytes() for source in sorted(library.glob(pattern)))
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
