"""The unattended crew: its harness, what its runs have left to settle, and what a review says."""

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from common.studio import Studio, remembered
from errors import BadInput, Objection, Refused
from rules import Write
from rules.authority import principals
from rules.work import worklog
from store.entry import VAULT, Entry
from store.events import Logged

EXECUTOR, DISPATCHER = "executor", "dispatcher"  # the two agents through which runs are recorded
REVIEWER = "branch-reviewer"
STARTED, REVIEWED = "tropo.dispatch.started", "tropo.dispatch.reviewed"
FINISHED, SETTLED = "tropo.dispatch.finished", "tropo.dispatch.settled"
PREDICTED = "tropo.prediction.made"

LANDED, QUEUED, DRAFTED, PULL_REQUEST = COMPLETED = ("landed", "queued", "drafted", "pull-request")
SEVERITIES = ("high", "medium", "low")


class Harness(NamedTuple):
    name: str
    command: list[str]  # {prompt}, {scratch} and {folder} stand for paths
    state: list[str]  # the folders that it needs to write
    cost: str  # the key under which its JSON output gives the cost in dollars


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


@remembered
def presets(studio: Studio) -> dict[str, Any]:
    return dict(json.loads((studio.kernel / "crew.json").read_bytes()))


def harness(studio: Studio, reviewing: bool = False) -> Harness:
    """A harness is a command that runs as the owner, so only a principal's setting counts."""
    import shutil

    settings, stored = studio.settings, studio.peek_path("STUDIO.md")
    for name in ("harness", "review_harness", "harnesses", "hidden"):
        if stored and not principals.is_authorised(studio, stored, name):
            raise Refused(f"No principal recorded `{name}` in STUDIO.md.", "Run `make adopt`.")
    time_limit(studio)
    own = settings["harnesses"] if isinstance(settings["harnesses"], dict) else {}
    known = presets(studio)["harnesses"] | own
    name = str((reviewing and settings["review_harness"]) or settings["harness"] or "")
    if name not in known:
        cause = f"There is no harness called {name!r}." if name else "No harness is chosen."
        raise Refused(cause, f"Run `make crew HARNESS=NAME` with one of: {', '.join(known)}.")
    given = known[name] if isinstance(known[name], dict) else {"command": known[name]}
    stated = {**presets(studio)["harnesses"].get(name, {}), **given}
    try:
        command, state = _words(stated.get("command")), _words(stated.get("state", []))
        program = shutil.which(os.path.expanduser(command[0]))
    except (ValueError, IndexError):
        fix = "In STUDIO.md, give it a `command` and perhaps `state`, each a list of words."
        raise BadInput(f"The harness {name} cannot be read.", fix) from None
    if not program:
        raise Refused(f"{command[0]}, which runs {name}, is not on the PATH.", "Install it.")
    command[0] = os.path.abspath(program)
    return Harness(name, command, state, str(stated.get("cost", "")))


def time_limit(studio: Studio) -> int:
    seconds = studio.settings["run_seconds"]
    if type(seconds) is not int or seconds < 1:
        raise BadInput("`run_seconds` is not a whole number above 0.", "Correct it in STUDIO.md.")
    return seconds


def _words(value: Any) -> list[str]:
    import shlex

    words = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise ValueError(value)
    return words


def read_review(content: bytes) -> Review | None:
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


def unmatched(studio: Studio, first: str, second: str) -> list[Logged]:
    """Events of one type that no event of the other names as its cause."""
    answered = "EXISTS (SELECT 1 FROM events AS e WHERE e.cause = events.id AND +e.type = ?)"
    return studio.log.select(f"type = ? AND NOT {answered}", first, second)


@remembered
def queued(studio: Studio) -> dict[str, Logged]:
    """By the decision's uid: each run that waits on one, and is still its task's last."""
    found = (e for e in unmatched(studio, FINISHED, SETTLED) if e["data"].get("decision"))
    return {
        event["data"]["decision"]: event
        for event in found
        if (task := studio.index.find(event.get("subject", "")))
        and (decision := studio.index.find(event["data"]["decision"]))
        and decision.area == VAULT
        and task.status != "active"
        and unlanded(studio, task) == event
    }


def unlanded(studio: Studio, task: Entry) -> Logged | None:
    """How the task's last run ended, if its work lies on a branch and nobody has taken it up."""
    if task.status not in worklog.HELD:
        return None
    for event in studio.log.history(task.uid)[::-1]:
        if event["type"] == worklog.CLAIMED or event["data"].get("outcome") == LANDED:
            return None
        if event["type"] == FINISHED and event.get("subject") == task.uid:
            return event
    return None


def closes_only_once_landed(studio: Studio, write: Write) -> Iterator[Objection]:
    task = write.before
    closes = write.after.status == "done" and not write.actor.principal
    if task and closes and unlanded(studio, task):
        message = f"The work on {task.label} has not landed, and waits for a principal."
        yield Objection(message, f"They run `make accept ID={task.uid}`.")


def reviewer_is_the_owners(studio: Studio, write: Write) -> Iterator[Objection]:
    sides = (entry for entry in (write.before, write.after) if entry and entry.type == "role")
    if not write.actor.principal and any(e.text("name").lower() == REVIEWER for e in sides):
        message = f"Only a principal may change the role {REVIEWER}, which judges the crew's work."
        yield Objection(message, "Draft the change as a note, and ask the principal to make it.")


def prediction(studio: Studio, uid: str) -> Logged | None:
    """The ghost's first word on an entry, if it came before any principal's."""
    for event in studio.log.history(uid):
        if event["type"] in (principals.APPROVED, principals.REJECTED):
            break
        is_call = event["type"] == PREDICTED and event["data"].get("call") in ("approve", "reject")
        if is_call and event["actorname"] == f"ghost-{event['actor']}":  # a commission of that role
            return event
    return None


GUARDS = [closes_only_once_landed, reviewer_is_the_owners]
