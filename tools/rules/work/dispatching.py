"""What may become of a dispatched run: whether it starts, whether it lands, and who must decide."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from errors import Fix
from rules.agents import mail
from rules.authority import approvals, principals
from rules.authority.protection import PUBLISHED, is_protected
from rules.messaging import REPLIED, SENT
from rules.proof import flags
from rules.work import (
    grants,
    holdups,
    ready_work,
    repo_places,
    stacking,
    unattended,
    waking,
    worklog,
)
from rules.work.grants import Grant
from rules.work.marks import Base, Flag
from rules.work.unattended import DRAFTED, LANDED, PAUSED, PULL_REQUEST, QUEUED, WITHDRAWN
from store.entry import VAULT, Entry, sha256
from store.events import Actor, Logged
from store.queries import open_tasks

# The tools write these during every run, so they say nothing of a person's unfinished work.
LIVE = ("vault", "agents", "recycle", "views", "TODO.md", "INBOX.md")

MOST_RETURNS = 3  # of one task to its author in a row, before a principal is asked

_NEVER_LANDS = (".tropo", "*/.tropo", "vault/events", "*/vault/events")
_WORTH_CONTINUING = (
    *(QUEUED, DRAFTED, PULL_REQUEST, PAUSED, unattended.STOPPED, unattended.INTERRUPTED),
)


class Conclusion(NamedTuple):
    outcome: str
    why: str  # a sentence for the principal
    is_returned: bool = False  # to its author, through no fault of the work
    is_routine: bool = False  # it waits only because all such work does

    @property
    def needs_decision(self) -> bool:
        needs_none = self.outcome in (LANDED, DRAFTED, PULL_REQUEST, WITHDRAWN, PAUSED)
        return not (needs_none or self.is_returned)

    def statuses(self) -> list[str]:
        """Where it takes the task: the first of these that the gates allow."""
        if self.outcome == LANDED:
            return ["done", "review"]
        if self.outcome == PAUSED:
            return ["accepted"]
        if self.is_returned:
            return ["accepted", "active"]
        return ["review"] if self.outcome in unattended.COMPLETED else ["blocked"]


class Ruling(NamedTuple):
    is_yes: bool
    reason: str
    is_principals: bool = True  # and not the fate of the work below it


def agent_of(studio: Studio, task: Entry) -> str:
    """The name of its owner if that runs unattended, also before the executor is registered."""
    return _agent_called(studio, task.text("owner"))


def _agent_called(studio: Studio, spelling: str) -> str:
    owner = worklog.named(studio, spelling)
    name = owner.name if owner else spelling.lower()
    return name if name == unattended.EXECUTOR or name in waking.allowed(studio) else ""


def is_delegated(studio: Studio, task: Entry) -> bool:
    return bool(agent_of(studio, task))


def ready_for(studio: Studio, agent: Actor | None) -> Iterator[Entry]:
    """Its own tasks that could start, best first. None is the executor."""
    name = agent.name if agent else unattended.EXECUTOR
    sent_back = [
        task
        for task in worklog.in_status(studio, "active")
        if agent_of(studio, task) == name
        if unattended.unlanded(studio, task) or (agent and waking.is_sent_back(studio, task))
        if not _awaits_new_foundation(studio, task)
    ]
    early = stacking.may_start_early(studio)
    own = [each for each in open_tasks.owners(studio.index) if _agent_called(studio, each) == name]
    uids = ready_work.candidates(studio, studio.actors.find(name), spared=early, spellings=own)
    ready = ready_work.ready(studio, uids, early)
    return iter({each.uid: each for each in (*sent_back, *ready)}.values())


def _awaits_new_foundation(studio: Studio, task: Entry) -> bool:
    started = unattended.last_start(studio, task.uid)
    return bool(started and stacking.built_on(started) and stacking.lacks(studio, task))


def held_up_for(studio: Studio, agent: Actor | None) -> Iterator[tuple[Entry, str]]:
    """Its own tasks that a date, a parent or a subtask keeps from starting, and why."""
    name = agent.name if agent else unattended.EXECUTOR
    for uid, holdup in holdups.holdups(studio).items():
        task = studio.index.find(uid)
        if task and task.status in ("new", "accepted") and agent_of(studio, task) == name:
            yield task, f"it {holdups.as_text(studio, holdup)}"


def grant_of(studio: Studio, task: Entry) -> Grant:
    """A project that is not active grants nothing."""
    grant = grants.of_task(studio, task)
    for project in grants.projects_of(studio, task):
        if project.status not in ("active", "evergreen") or project.state != "active":
            return grant._replace(level=grants.NONE, reason=f"{project.label} is not active")
    return grant


def bases_of(studio: Studio, started: Logged) -> list[Base]:
    """With the paths of this machine, which may not be the one that ran it."""
    bases: list[Base] = started["data"]["repos"]
    return [
        {**base, "path": str(repo_places.folder(studio, base["name"]))} if "name" in base else base
        for base in bases
    ]


def grant_now(studio: Studio, started: Logged) -> Grant:
    """A grant can narrow during a run, and never widen."""
    now, then = grant_of(studio, studio.index.get(started["subject"])), started["data"]
    paths = {Path(base["path"]) for base in bases_of(studio, started)}
    if now.level != grants.NONE and not paths <= {*now.repos}:
        return now._replace(level=grants.NONE, reason="its `repo` has changed")
    return now._replace(level=min(then["level"], now.level, key=grants.LEVELS.index))


def why_withdrawn(studio: Studio, uid: str, statuses: Iterable[str], agent: str) -> str:
    """Empty while the task is its agent's, and in one of the statuses that a run left it in."""
    task = studio.index.find(uid)
    if task is None or task.area != VAULT:
        return "The task was removed, or cannot be read."
    if task.locked or task.state != "active":
        return "The task was locked or archived."
    if task.status not in statuses:
        return f"The task is now {task.status}."
    claim = worklog.story(studio, task).claim
    owner = worklog.named(studio, task.text("owner"))
    if not (claim and owner and claim.holder == owner.uid and owner.name == agent):
        return "The task is now someone else's."
    if task.status == "active" and not is_delegated(studio, task):
        return f"{owner.name} may no longer run unattended."
    return ""


def criteria_digest(task: Entry) -> str:
    """Of what only a reviewer can judge. Checks can simply be run again."""
    return sha256(json.dumps(task.texts("acceptance_criteria")).encode())


def trackers(studio: Studio, task: Entry) -> list[str]:
    return [p.text("tracker") for p in grants.projects_of(studio, task) if p.text("tracker")]


def barred(studio: Studio, started: Logged, top: Path, repo: Path, touched: list[str]) -> list[str]:
    """Those of the paths with which a branch can never land. They start at `top`."""
    task = studio.index.get(started["subject"])
    names = (*studio.settings["protected"], "vault/roles", PUBLISHED)
    kept = [studio.root / name for name in names]
    # Anyone may edit `tracker`, so the one that the run began with counts too.
    for tracker in (*started["data"]["trackers"], *trackers(studio, task)):
        kept.append(repo / os.path.expanduser(tracker))
    if studio.root.is_relative_to(top):
        kept += [studio.root / project.path for project in studio.index.entries("project")]
    inside = [p.relative_to(top).as_posix() for p in map(Path.resolve, kept) if top in p.parents]
    return [path for path in touched if is_protected(path, [*_NEVER_LANDS, *inside])]


def steering(studio: Studio, touched: list[str]) -> list[str]:
    """What a harness obeys in the folder where it starts, as the reviewer's does."""
    names = unattended.presets(studio)["steering"]
    return [path for path in touched if is_protected(path, [*names, *(f"*/{n}" for n in names)])]


def goes_on(studio: Studio, uid: str) -> bool:
    """Whether the task's last run left work that has not landed and was not at fault."""
    last = (end["data"] for end in unattended.ends(studio, uid)[-1:])
    return any(end["outcome"] in _WORTH_CONTINUING or end.get("is_returned") for end in last)


def work_to_continue(studio: Studio, task: Entry, repos: list[str]) -> list[str | None]:
    """The commits of the task's last run, if the next goes on from that."""
    started = unattended.last_start(studio, task.uid)
    if not (started and goes_on(studio, task.uid)):
        return []
    ended = unattended.ends(studio, task.uid)[-1]["data"]
    is_same_place = [base["path"] for base in bases_of(studio, started)] == repos
    commits: list[str | None] = ended["commits"]
    if not (any(commits) or ended.get("transcripts")):  # no author had begun
        commits = started["data"].get("continues", [])
    return commits if is_same_place and any(commits) else []


def within_returns(studio: Studio, uid: str, conclusion: Conclusion) -> Conclusion:
    """So that no task is paid for without end."""
    ends = (end["data"] for end in unattended.ends(studio, uid))
    latest = [end for end in ends if end["outcome"] != PAUSED][-MOST_RETURNS:]
    if conclusion.is_returned and sum(bool(e.get("is_returned")) for e in latest) == MOST_RETURNS:
        why = f"{conclusion.why} It has gone back to its author {MOST_RETURNS} times already."
        return Conclusion(conclusion.outcome, why)
    return conclusion


def messages_to_run(
    studio: Studio, uid: str, agent: Actor, authors: list[str], asked: list[str], clock: int
) -> list[mail.Message]:
    """Since then: replies to what it `asked`, those about the task, and those to its authors.

    So are those to the executor about no other, since that is never started for a message.
    """
    crew = {agent.uid, studio.actors.party(unattended.DISPATCHER).uid, *authors}

    def is_for_it(event: Logged) -> bool:
        if event.get("causationid") in asked and event.get("recipient") == agent.uid:
            return True
        if event["type"] not in (SENT, REPLIED) or event["actor"] in crew:
            return False
        if event.get("recipient") == agent.uid and agent.name == unattended.EXECUTOR:
            return event.get("subject") in (None, uid)
        return event.get("recipient") in authors or event.get("subject") == uid

    return [mail.summary(studio, event) for event in filter(is_for_it, studio.log.after(clock))]


def held_by_flags(studio: Studio, task: Entry, shown: list[Flag]) -> Conclusion | None:
    if held := flags.beyond(flags.recorded(studio, task), shown):
        said = " ".join(map(flags.as_text, held))
        return Conclusion(QUEUED, f"It passed its review and checks, and is held by {said}")
    return None


def hold_up(
    studio: Studio, started: Logged, is_grave: bool, touched: list[str], caution: str = ""
) -> Conclusion | None:
    """Why work that has passed may not land unasked. `caution` is a cause that git shows."""
    grant, task = grant_now(studio, started), studio.index.get(started["subject"])
    if grant.level in (grants.NONE, grants.LOCKED):
        return Conclusion(DRAFTED, _why_a_draft(grant, started["data"]["branch"], touched))
    if is_grave:
        cause = "A finding was severe"
    elif held := held_by_flags(studio, task, []):
        return held
    elif found := steering(studio, touched):
        cause = f"It changes {found[0]}, which can steer a reviewer, so read it yourself"
    elif caution:
        cause = caution
    elif grant.level == grants.GATED or approvals.needs_approval(studio, task):
        why = "It passed its review and checks. It needs your approval."
        return Conclusion(QUEUED, why, is_routine=True)
    else:
        return None
    return Conclusion(QUEUED, f"It passed its review and checks. {cause}.")


def _why_a_draft(grant: Grant, branch: str, touched: list[str]) -> Fix:
    if grant.level == grants.LOCKED:
        why = Fix("The grant is locked, so this is a draft.")
    else:
        why = Fix("No grant holds now, as ", grant.reason, ", so this is a draft.")
    if touched:
        return Fix(why, f" To take it: `git merge --squash {branch}`, and commit.")
    return why


def answer(studio: Studio, uid: str) -> Ruling | None:
    """What is to be carried out now of a decision that waits: as a rule, a principal's word."""
    if (finished := unattended.queued(studio).get(uid)) is None:
        return None
    act = principals.last_act(studio, uid, principals.APPROVED, principals.REJECTED)
    if act and act["type"] == principals.REJECTED:
        return Ruling(False, act["data"]["reason"])
    if finished["data"]["outcome"] == QUEUED:
        started = studio.log.get(finished["causationid"])
        if fallen := stacking.fallen(studio, started):
            why = f"It was built on the work of {fallen[0]}, which will not land as it was."
            return Ruling(False, why, is_principals=False)
        if stacking.awaited(studio, started):
            return None
    return Ruling(True, "") if act and approvals.approval(studio, studio.index.get(uid)) else None


def overtaken(studio: Studio) -> Iterator[tuple[Entry, Logged]]:
    """Each decision, with its run's end, whose task has since been sent back, closed or taken."""
    for finished in unattended.unsettled(studio):
        decision = studio.index.find(finished["data"].get("decision") or "")
        is_live = decision and decision.area == VAULT and studio.index.find(finished["subject"])
        if decision and is_live and decision.uid not in unattended.queued(studio):
            yield decision, finished
