"""The Health screen: what is wrong, in the order in which to mend it."""

from functools import cache
from typing import TypedDict

from common.studio import Studio
from host import bubblewrap, git
from rules import FileCheck
from rules.authority import damage, integrity, signatures
from store.events import LOG
from views import advice, findings
from views.advice import Remedy
from views.findings import Finding

FINDINGS_A_CHECK = 50

# By how a check's id begins. Each rests on those before it, so mending one may clear later ones.
_FOUNDATIONS = (
    *("log.", "key.", "kernel.", "file.", "uid.", "capsule.", "actor.", "schema.", "graph."),
    "receipt.",
)


class Advised(Finding):
    """Its `fix` runs as written from the Studio's root."""

    calls: list[Remedy]  # those that the fix names, in its order
    title: str  # of the entry at its path, if there is one
    is_of_one_file: bool  # it can be found without a look at any other


class FindingGroup(TypedDict):
    check: str
    severity: str
    summary: str
    total: int
    findings: list[Advised]


class Health(TypedDict):
    errors: int
    warnings: int
    checks: int
    groups: list[FindingGroup]  # the one to mend first comes first
    events: int
    log_problems: int
    log_accepted: int
    heads: list[str]
    trust: str
    unconfined: str | None  # why runs have no sandbox
    is_committed: bool  # if not, nothing can be restored from git


def advised(studio: Studio, finding: Finding) -> Advised:
    fix, entry = finding["fix"], studio.peek_path(finding["path"])
    return {
        **finding,
        "fix": advice.text(studio, fix),
        "calls": advice.remedies(studio, fix),
        "title": entry.title if entry else "",
        "is_of_one_file": finding["check"] in _file_checks(),
    }


@cache
def _file_checks() -> set[str]:
    return {check.id for check in findings.all_checks() if isinstance(check, FileCheck)}


def health(studio: Studio, found: list[Finding]) -> Health:
    """`found` is from `findings.all_findings`."""
    summaries = {check.id: check.summary for check in findings.all_checks()}
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(found, key=_turn):
        groups.setdefault((finding["severity"], finding["check"]), []).append(finding)
    totals, accepted = findings.totals(found), damage.accepted(studio)
    faults = integrity.faults(studio) if accepted else []
    return {
        "errors": totals["errors"],
        "warnings": totals["warnings"],
        "checks": len(summaries),
        "groups": [
            {
                "check": check,
                "severity": severity,
                "summary": summaries[check],
                "total": len(same),
                "findings": [advised(studio, finding) for finding in same[:FINDINGS_A_CHECK]],
            }
            for (severity, check), same in groups.items()
        ],
        "events": studio.log.count(),
        "log_problems": sum(finding["check"].startswith("log.") for finding in found),
        "log_accepted": sum(fault.key in accepted for fault in faults),
        "heads": studio.log.heads()[:5],
        "trust": signatures.trust(studio).level,
        "unconfined": bubblewrap.why_not(),
        "is_committed": git.is_committed(studio.root, LOG),
    }


def _turn(finding: Finding) -> tuple[str, int]:
    places = (n for n, area in enumerate(_FOUNDATIONS) if finding["check"].startswith(area))
    return finding["severity"], next(places, len(_FOUNDATIONS))
