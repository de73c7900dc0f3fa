"""The unattended crew: its names, how its runs can end, and what they have left to settle."""

import json
from collections.abc import Iterator
from typing import TypedDict

from common.studio import Studio, remembered
from errors import Call, Fix, Objection
from rules import Write
from rules.authority import principals
from rules.work import worklog
from store.entry import VAULT, Entry, Fields
from store.events import Logged
from store.queries.work import unmatched

EXECUTOR, DISPATCHER = "executor", "dispatcher"  # the two agents through which runs are recorded
REVIEWER = "branch-reviewer"
BRANCH_PREFIX = "tropo/"  # then the task's uid, a dash and the run's id
STARTED, REVIEWED = "tropo.dispatch.started", "tropo.dispatch.reviewed"
FINISHED, SETTLED = "tropo.dispatch.finished", "tropo.dispatch.settled"
TAKEN_OVER, YIELDED = "tropo.dispatch.taken-over", "tropo.dispatch.yielded"  # between machines
SPENT = "tropo.dispatch.spent"  # by a run with no task
COMMENTED = "tropo.dispatch.commented"  # by collaborators, on its pull request
PREDICTED = "tropo.prediction.made"

LANDED, QUEUED, DRAFTED, PULL_REQUEST = COMPLETED = ("landed", "queued", "drafted", "pull-request")
PAUSED, STOPPED = "paused", "stopped"  # by its harness's setback, and by a principal
FAILED, TIMED_OUT, INTERRUPTED, WITHDRAWN = "failed", "timed-out", "interrupted", "withdrawn"
CONFLICT, FORBIDDEN, UNREVIEWED = "conflict", "forbidden", "unreviewed"
UNCHANGED = "unchanged"
DECLINED = "declined"  # its pull request was closed, and not merged


class Presets(TypedDict):
    """The kernel's crew.json."""

    harnesses: dict[str, Fields]  # as `harnesses` in STUDIO.md
    jobs: list[Fields]
    hidden: list[str]  # paths that a confined run cannot see
    relayed: list[str]  # the tools that a run may use
    relayed_to: dict[str, list[str]]  # by role: those that it may use instead
    relayed_to_read: list[str]  # for a run that may only read and respond
    steering: list[str]  # files that a harness obeys


@remembered
def presets(studio: Studio) -> Presets:
    stated: Presets = json.loads((studio.kernel / "crew.json").read_bytes())
    return stated


def unended(studio: Studio) -> list[Logged]:
    """The start of each run that has no end, unless another machine has run its task since."""
    return [
        started
        for started in unmatched(studio.log, STARTED, FINISHED)
        if "machine" not in started["data"] or last_start(studio, started["subject"]) == started
    ]


def last_start(studio: Studio, uid: str) -> Logged | None:
    return next(reversed(studio.log.matching(type=STARTED, subject=uid)), None)


def ends(studio: Studio, uid: str) -> list[Logged]:
    """Of the task's runs, and of the attempts to land them."""
    found = studio.log.matching(type=(FINISHED, SETTLED), subject=uid)
    return [event for event in found if "commits" in event["data"]]


def unsettled(studio: Studio) -> list[Logged]:
    """The end of each run on which no decision has been carried out."""
    return unmatched(studio.log, FINISHED, SETTLED)


def has_silent_run(studio: Studio, uid: str) -> bool:
    """One that was taken over, and whose own machine has not been heard of it since."""
    return any(
        end["data"].get("is_taken_over")
        and not studio.log.matching(type=YIELDED, cause=end["causationid"])
        for end in studio.log.matching(type=FINISHED, subject=uid)
    )


def was_confined(studio: Studio, uid: str) -> bool:
    """Whether the task's last run could write to the Studio only through the tools."""
    return any(e["data"]["confined"] for e in studio.log.matching(type=STARTED, subject=uid)[-1:])


@remembered
def queued(studio: Studio) -> dict[str, Logged]:
    """By the decision's uid: each run that waits on one, and is still its task's last."""
    found = {}
    for finished in unsettled(studio):
        if not finished["data"].get("decision"):
            continue
        task = studio.index.find(finished.get("subject", ""))
        decision = studio.index.find(finished["data"]["decision"])
        if task is None or decision is None or decision.area != VAULT:
            continue
        if task.status != "active" and unlanded(studio, task) == finished:
            found[decision.uid] = finished
    return found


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
        yield Objection(message, Fix("They run ", Call("accept", task.uid, by_person=True), "."))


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
