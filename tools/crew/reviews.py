"""What a reviewer hands back."""

import json
from typing import NamedTuple

SEVERITIES = ("high", "medium", "low")


class Remark(NamedTuple):
    """One finding of a review."""

    severity: str
    text: str


class Review(NamedTuple):
    passed: bool
    summary: str
    findings: list[Remark]  # the most severe first

    @property
    def is_grave(self) -> bool:
        return any(finding.severity == "high" for finding in self.findings)

    @property
    def account(self) -> str:
        listed = (f"- {finding.severity}: {finding.text}" for finding in self.findings)
        return "\n".join([self.summary, *listed])


def read(content: bytes) -> Review | None:
    """None unless all of it can be understood."""
    try:
        stated = json.loads(content)
        verdict, summary = stated["verdict"].strip().lower(), stated["summary"].strip()
        findings = [_remark(each["severity"], each["text"]) for each in stated["findings"]]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    if verdict not in ("pass", "fail") or not summary or not isinstance(stated["findings"], list):
        return None
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return Review(verdict == "pass", summary[:2000], findings[:30])


def _remark(severity: str, text: str) -> Remark:
    """A severity that is not known counts as high."""
    severity = severity.strip().lower()
    return Remark(severity if severity in SEVERITIES else "high", text.strip()[:1000])
