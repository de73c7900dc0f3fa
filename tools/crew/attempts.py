"""One run of one task: how it starts, and what is known of it so far.

`building` has the work done, `landing` takes it further, and `recording` says how it ended.
"""

from typing import Any, NotRequired, TypedDict

from common.commit import commit
from common.studio import Studio
from crew import harnesses
from crew.branches import PREFIX, Base, Branch
from crew.places import Place, Session
from host import bubblewrap
from ops import moves
from ops.proof import hand_ins
from rules.authority import principals
from rules.proof.flags import Overruling
from rules.work import dispatching, unattended
from rules.work.dispatching import Conclusion
from rules.work.grants import Grant
from rules.work.unattended import DISPATCHER, EXECUTOR, WITHDRAWN
from store.entry import Entry
from store.events import Event, Logged


class Terms(TypedDict):
    """What a run starts with. It is the data of its first event."""

    run: str
    title: str
    level: str
    project: str | None
    kind: str | None  # the project's
    branch: str | None  # at its end, None if it made no commit
    repos: list[Base]
    trackers: list[str]
    harness: str
    confined: bool
    unconfined: str | None  # why
    continues: NotRequired[list[str | None]]  # the commits of a run whose work was sent back


class Progress(TypedDict, total=False):
    """What a run has come by, for its last event."""

    review: str  # what the last one said
    criteria: str | None  # the digest of what that one judged
    receipt: str
    preview: str
    landed: list[str]
    pull_requests: list[str]


class Stop(Exception):
    """Ends a run early."""

    def __init__(self, outcome: str, why: str) -> None:
        self.conclusion = Conclusion(outcome, why)


class Attempt:
    """`decided` is the event with which it ended before, when a principal has answered that."""

    def __init__(self, place: Place, started: Logged, decided: Logged | None = None) -> None:
        self.place, self.studio = place, place.studio
        self.started, self.decided = started, decided
        self.uid: str = started["subject"]
        self.title: str = started["data"]["title"]
        self.branch = Branch(started["data"]["branch"], started["data"]["repos"])
        self.sessions: list[Session] = []
        self.notes: dict[str, str] = {}  # for the principal, by label
        self.progress = Progress(review="", criteria=None)
        if decided:
            data = decided["data"]
            self.branch.commits = data["commits"]
            self.progress = Progress(review=data["review"], criteria=data["criteria"])
        place.context = self.branch.sources()

    def why_withdrawn(self) -> str:
        statuses = ("review", "blocked") if self.decided else ("active",)
        return dispatching.why_withdrawn(self.studio, self.uid, statuses)

    def current_task(self) -> Entry:
        """The run stops here once the task is no longer its own."""
        self.studio.refresh()
        if cause := self.why_withdrawn():
            raise Stop(WITHDRAWN, cause)
        return self.studio.index.get(self.uid)

    @property
    def commit_message(self) -> str:
        return f"{self.title}\n\nTask: {self.uid}"

    def overruling(self) -> Overruling | None:
        """The flags despite which a principal has approved its landing."""
        decision = self.decided["data"]["decision"] if self.decided else None
        act = principals.last_act(self.studio, decision, principals.APPROVED) if decision else None
        return Overruling(act["actorname"], act["data"].get("despite", [])) if act else None

    def labelled_notes(self) -> list[str]:
        return [f"{label}: {text}" for label, text in self.notes.items()]


def start(place: Place, task: Entry, grant: Grant) -> Attempt:
    """Claim the task for the executor. Needs the lock."""
    studio, project = place.studio, grant.project
    executor = studio.actors.party(EXECUTOR)
    terms = Terms(
        run=place.run,
        title=task.title,
        level=grant.level,
        project=project.uid if project else None,
        kind=project.text("kind").lower() if project else None,
        branch=f"{PREFIX}{task.uid}-{place.run}",
        repos=Branch.bases_in(grant.repos),
        trackers=dispatching.trackers(studio, task),
        harness=harnesses.chosen(studio).name,
        confined=not bubblewrap.why_not(),
        unconfined=bubblewrap.why_not() or None,
    )
    if earlier := dispatching.work_to_continue(studio, task, [r["path"] for r in terms["repos"]]):
        terms["continues"] = earlier
    move = moves.prepare(studio, executor, task, "active", holder=executor)
    started = Event(unattended.STARTED, studio.actors.party(DISPATCHER), task.uid, {**terms})
    claim = moves.with_data(move.events[0], mark=hand_ins.without_code(studio, task))
    commit(studio, move.changes, claim, *move.events[1:], started)
    return Attempt(place, studio.log.matching(type=unattended.STARTED, subject=task.uid)[-1])


def run_event(studio: Studio, kind: str, data: dict[str, Any], cause: Logged) -> Event:
    """The dispatcher's next word on a run, in the thread of its earlier ones."""
    by, thread = studio.actors.party(DISPATCHER), cause.get("correlationid") or cause["id"]
    return Event(kind, by, cause["subject"], data, correlationid=thread, causationid=cause["id"])
