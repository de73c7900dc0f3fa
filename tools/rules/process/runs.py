"""Where a pipeline run stands, replayed from the Studio's log."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict, cast

from common.studio import Studio
from errors import BadInput, Call, Fix
from rules.process.pipelines import APPROVAL, VERIFICATION, WORK, Step
from store.entry import Entry
from store.queries.process import subjects_newest_first

RUN, GATE, EVENTS = "pipeline-run", "pipeline-gate", "tropo.pipeline."
FINISHED = {WORK: "done", VERIFICATION: "verified", APPROVAL: "approved"}
STATUS_AFTER = {"paused": "paused", "resumed": "active", "cancelled": "cancelled", "closed": "done"}


class Start(TypedDict):
    """What a run's first event fixes, so that a later edit of the template changes nothing."""

    pipeline: str
    version: str
    template_hash: str
    title: str
    project: str
    parent: str | None  # the run that this one is coupled to
    steps: list[dict[str, Any]]  # the fields of each `Step`
    coupled: dict[str, str]


class Outcome(NamedTuple):
    """How the latest attempt at a step ended."""

    state: str
    actor: str
    act_id: str
    note: str
    entry: str | None
    deliverables: list[str]


class SkipRequest(NamedTuple):
    gate: str
    reason: str


def log_path(uid: str) -> str:
    return f"vault/pipeline-runs/{uid}.jsonl"


class Run:
    def __init__(self, uid: str, start: Start, starter: str) -> None:
        self.uid, self.starter, self.start = uid, starter, start
        self.title, self.pipeline, self.project = (
            start["title"],
            start["pipeline"],
            start["project"],
        )
        self.steps = {step["id"]: Step(**step) for step in start["steps"]}
        self.status = "active"
        self.coupled: dict[str, str] = {}  # pipeline -> run
        self.outcomes: dict[str, Outcome] = {}  # by step
        self.gates: dict[str, str] = {}  # step -> the entry to verify or approve
        self.terms: dict[str, str] = {}  # gate -> `terms_hash` when it opened
        self.skips: dict[str, SkipRequest] = {}  # by step
        self.hands: dict[str, set[str]] = {name: set() for name in self.steps}  # in any attempt

    def take_in(self, act: str, data: dict[str, Any], actor: str) -> None:
        if self.is_open:
            self.status = STATUS_AFTER.get(act, self.status)
        for name in data.get("reset", ()):
            for kept in (self.outcomes, self.gates, self.skips):
                kept.pop(name, None)
        if act in ("completed", "failed", "skipped"):
            self.outcomes[data["step"]] = Outcome(
                state=data["state"],
                actor=actor,
                act_id=data["act_id"],
                note=data.get("note", ""),
                entry=data.get("entry"),
                deliverables=data.get("deliverables", []),
            )
            self.hands[data["step"]].add(actor)
        elif act == "skip-asked":
            self.skips[data["step"]] = SkipRequest(data["gate"], data["note"])
        self.gates |= data.get("opened", {})
        self.terms |= data.get("terms", {})
        self.coupled |= data.get("coupled", {})

    @property
    def label(self) -> str:
        return f'{self.uid} "{self.title}"'

    @property
    def is_open(self) -> bool:
        return self.status in ("active", "paused")

    def is_finished(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name].state != "failed"

    def state(self, name: str) -> str:
        if name in self.outcomes:
            return self.outcomes[name].state
        return "ready" if all(map(self.is_finished, self.steps[name].after)) else "waiting"

    def products(self, names: Iterable[str]) -> list[str]:
        return [outcome.entry for outcome in self._outcomes_of(names) if outcome.entry]

    def deliverables(self, names: Iterable[str]) -> list[str]:
        return [path for outcome in self._outcomes_of(names) for path in outcome.deliverables]

    def subjects(self, name: str) -> list[str]:
        """What is verified or approved at a step: its gate, or the entries that it approves."""
        step = self.steps[name]
        if name in self.gates:
            return [self.gates[name]]
        return self.products(step.of) if step.kind == APPROVAL else []

    def open_gates(self) -> set[str]:
        if self.status == "cancelled":
            return set()
        asked = [*self.gates.items(), *((name, skip.gate) for name, skip in self.skips.items())]
        return {uid for name, uid in asked if not self.is_finished(name)}

    def _outcomes_of(self, names: Iterable[str]) -> list[Outcome]:
        return [self.outcomes[name] for name in names if name in self.outcomes]


def replay(studio: Studio, uid: str) -> Run | None:
    """None for a run that no tool started. Nothing is believed of the run's own files."""
    run = None
    for event in studio.log.history(uid):
        if event["type"].startswith(EVENTS) and event.get("subject") == uid:
            act = event["type"].removeprefix(EVENTS)
            if act == "started":
                run = Run(uid, cast(Start, event["data"]), event["actor"])
            if run:
                run.take_in(act, event["data"], event["actor"])
    return run


def get(studio: Studio, reference: str) -> Run:
    entry = studio.index.get(reference)
    if run := replay(studio, entry.uid):
        return run
    message = f"{entry.label} is not a run that `run_pipeline` started."
    raise BadInput(message, Fix("Find the run with ", Call("run_pipeline", "list"), "."))


def all_runs(studio: Studio) -> list[Run]:
    """Newest first."""
    uids = subjects_newest_first(studio.index, studio.log, f"{EVENTS}started", RUN)
    return [run for uid in uids if (run := replay(studio, uid))]


def coupled(studio: Studio, run: Run) -> list[Run]:
    return [other for uid in run.coupled.values() if (other := replay(studio, uid))]


def family(studio: Studio, run: Run) -> list[Run]:
    """The run and all that are coupled to it, at any depth."""
    return [run, *(member for other in coupled(studio, run) for member in family(studio, other))]


def head(studio: Studio, run: Run) -> Run:
    """The run that started this one, however indirectly, or else itself."""
    parent = replay(studio, run.start["parent"]) if run.start["parent"] else None
    return head(studio, parent) if parent else run


def delivery(project: Entry, deliverables: list[str]) -> Entry:
    """A stand-in through which `deliverables` finds and hashes what the steps of a run made."""
    return project._replace(fields={"deliverables": deliverables, "member_of": [project.uid]})


def see_next(uid: str) -> Fix:
    return Fix(Call("run_pipeline", "next", uid), " says what can be done now.")
