"""Ask a reviewer, and read what it hands back."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crew import prompts, sessions
from crew.places import Place
from crew.sessions import Session
from formats.credentials import redacted
from host.spool import read_untrusted
from ops import commissioning
from rules.work.unattended import DISPATCHER, REVIEWER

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


def ask(
    place: Place, folders: Sequence[Path], task: str, diff: str, checks: str = ""
) -> tuple[Session, Review | None]:
    """A fresh process, which is told only this and is offered no tool of the Studio's."""
    studio, out = place.studio, place.folder("scratch") / "review.json"
    reviewer = place.commission(DISPATCHER, REVIEWER, task.partition("\n")[0])
    prompt = prompts.review_prompt(studio, reviewer.name, task, diff, checks, folders, out)
    session = sessions.converse(place, reviewer, prompt, folders, out.parent)
    review = None
    if not session.fault:
        with suppress(OSError):
            review = read(read_untrusted(out))
    if review:
        with studio.locked():
            verdict = "PASS" if review.passed else "FAIL"
            commissioning.respond(studio, reviewer, redacted(f"{verdict}: {review.account}"))
    return session, review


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
