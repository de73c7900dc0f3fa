"""What a reviewer hands back."""

import json
from typing import NamedTuple

SEVERITIES = ("high", "medium", "low")


class Review(NamedTuple):
    passed: bool
    summary: str
    findings: list[dict[str, str]]  # severity and text

    @property
    def is_grave(self) -> bool:
        return any(finding["severity"] == "high" for finding in self.findings)

    @property
    def account(self) -> str:
        return "\n".join(
            [self.summary, *("- {severity}: {text}".format(**f) for f in self.findings)]
        )


def read(content: bytes) -> Review | None:
    """None unless all of it can be understood. A severity that is not known counts as high."""
    try:
        stated = json.loads(content)
        verdict, summary = stated["verdict"].strip().lower(), stated["summary"].strip()
        findings = [
            {"severity": each["severity"].strip().lower(), "text": each["text"].strip()[:1000]}
            for each in stated["findings"]
        ]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    for finding in findings:
        finding["severity"] = finding["severity"] if finding["severity"] in SEVERITIES else "high"
    findings.sort(key=lambda finding: SEVERITIES.index(finding["severity"]))
    is_whole = verdict in ("pass", "fail") and summary and isinstance(stated["findings"], list)
    return Review(verdict == "pass", summary[:2000], findings[:30]) if is_whole else None
