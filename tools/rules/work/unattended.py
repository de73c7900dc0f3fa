"""The unattended crew: its harness, what its runs have left to settle, and what a review says."""

import json
from collections.abc import Iterator
from typing import Any

from common.studio import Studio, remembered
from errors import Objection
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


@remembered
def presets(studio: Studio) -> dict[str, Any]:
    return dict(json.loads((studio.kernel / "crew.json").read_bytes()))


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
