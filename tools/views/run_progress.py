"""How far a pipeline run has come, as `run_pipeline status --json` gives it."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from common.studio import Studio
from errors import Objection
from rules.authority import principals
from rules.process import pipelines, releases, run_gates, runs
from rules.process.pipelines import APPROVAL, WORK, Step
from rules.process.runs import Run
from rules.proof import receipts
from store.entry import VAULT, Entry
from store.events import Logged
from views import advice
from views.advice import Lack

ENDED_RUNS = 50


class RunSummary(TypedDict):
    run: str
    title: str
    pipeline: str
    version: str
    project: str
    parent: str | None
    status: str
    finished: int
    step_count: int


class Signed(TypedDict):
    """What a sign-off signs."""

    entries: list[tuple[str, str]]  # uid and title
    deliverables: list[str]
    steps: list[tuple[str, str]]  # the id and label of each step before it


class StepView(TypedDict):
    id: str
    stage: str
    kind: str
    state: str  # as the run's log has it, which does not say whether that still stands
    # What to show: `state`, or else failed (by a receipt), rejected, lapsed (what it rested on no
    # longer stands), met (its gate is open, and nobody has completed it) or cancelled.
    standing: str
    label: str  # `standing` in words, with the name: "rejected by ada"
    by: str | None  # whose act `standing` reports; for a gate, who judged it
    note: str | None
    reason: str | None  # why it was failed or rejected
    entry: str | None  # what it produced, or what its gate judges
    entry_title: str | None
    lacks: list[Lack]  # what its gate needs now
    signs: Signed | None  # of an approval


class RunView(RunSummary):
    steps: list[StepView]
    edges: list[list[str]]  # a step, and one that comes after it
    coupled: list[RunSummary]


class ReleaseView(TypedDict):
    uid: str
    title: str
    version: str
    status: str
    runs: list[str]
    lacks: list[Lack]  # `ship_release` also runs its checks, and validates the Studio


class Listing(TypedDict):
    runs: list[RunView]  # every open run, and then the latest that have ended
    total: int
    releases: list[ReleaseView]  # those that have yet to ship


def listing(studio: Studio, ended: int = ENDED_RUNS) -> Listing:
    found = runs.all_runs(studio)
    shown = [run for run in found if run.is_open]
    shown += [run for run in found if not run.is_open][:ended]
    shipped = {event["subject"] for event in studio.log.of_type(releases.SHIPPED)}
    planned = studio.index.matching(type="release", area=VAULT, state="active", order="title")
    return {
        "runs": [view(studio, run) for run in shown],
        "total": len(found),
        "releases": [
            release_view(studio, release)
            for release in planned
            if release.uid not in shipped and release.status != "cancelled"
        ],
    }


def release_view(studio: Studio, release: Entry) -> ReleaseView:
    """Of one that has yet to ship."""
    held = releases.contents(studio, release)
    lacking = (*releases.unfinished(studio, held), *releases.unsigned(studio, held))
    return {
        "uid": release.uid,
        "title": release.title,
        "version": release.text("version"),
        "status": release.status,
        "runs": [run.uid for run in held.runs],
        "lacks": [advice.lack(studio, objection) for objection in dict.fromkeys(lacking)],
    }


def summary(run: Run) -> RunSummary:
    return {
        "run": run.uid,
        "title": run.title,
        "pipeline": run.pipeline,
        "version": run.start["version"],
        "project": run.project,
        "parent": run.start["parent"],
        "status": run.status,
        "finished": sum(map(run.is_finished, run.steps)),
        "step_count": len(run.steps),
    }


def view(studio: Studio, run: Run) -> RunView:
    return {
        **summary(run),
        "steps": [_step_view(studio, run, step) for step in run.steps.values()],
        "edges": [[before, step.id] for step in run.steps.values() for before in step.after],
        "coupled": [summary(other) for other in runs.coupled(studio, run)],
    }


def signed_at(studio: Studio, run: Run, name: str) -> Signed | None:
    """None for a step that is not an approval."""
    step = run.steps[name]
    if step.kind != APPROVAL:
        return None
    upstream = set(pipelines.upstream(run.steps, name))
    before = [other for other in run.steps if other in upstream]
    entries = filter(None, map(studio.index.find, dict.fromkeys(run.products(step.of or before))))
    return {
        "entries": [(entry.uid, entry.title) for entry in entries],
        "deliverables": list(dict.fromkeys(run.deliverables(step.of or before))),
        "steps": [(other, _standing(studio, run, other).label) for other in before],
    }


class _Standing(NamedTuple):
    word: str
    by: str | None = None
    reason: str | None = None
    lacks: Sequence[Objection] = ()

    @property
    def label(self) -> str:
        if not self.by:
            return self.word
        phrases = {"lapsed": "lapsed since {} passed it", "met": "passed by {}, not yet completed"}
        return phrases.get(self.word, f"{self.word} by {{}}").format(self.by)


def _standing(studio: Studio, run: Run, name: str) -> _Standing:
    state, outcome = run.state(name), run.outcomes.get(name)
    if outcome and state in ("done", "failed"):
        reason = outcome.note if state == "failed" else None
        return _Standing(state, studio.actors.name_of(outcome.actor), reason)
    if not outcome and run.status == "cancelled":
        return _Standing("cancelled")
    if not outcome and (state == "waiting" or run.steps[name].kind == WORK):
        return _Standing(state)
    lacking = run_gates.unmet if run.is_open else run_gates.withdrawn_from
    lacks, judgment = list(lacking(studio, run, name)), run_gates.last_judgment(studio, run, name)
    by = judgment["actorname"] if judgment else None
    if not lacks:
        return _Standing(state if outcome else "met", by)
    if judgment and judgment["type"] == principals.REJECTED:
        return _Standing("rejected", by, judgment["data"].get("reason"), lacks)
    if judgment and judgment["data"].get("verdict") == "fail":
        return _Standing("failed", by, _grounds(studio, judgment), lacks)
    return _Standing("lapsed", by, None, lacks) if outcome else _Standing(state, lacks=lacks)


def _grounds(studio: Studio, written: Logged) -> str | None:
    receipt = studio.index.find(written["data"]["receipt"])
    if receipt is None or not receipts.is_genuine(studio, written):
        return None
    ran = receipt.fields.get("results") or ()
    failed = (f"{r['command']} (exit {r['exit_code']})" for r in ran if str(r["exit_code"]) != "0")
    return "\n".join([*receipt.texts("evidence"), *failed]) or None


def _step_view(studio: Studio, run: Run, step: Step) -> StepView:
    outcome, standing = run.outcomes.get(step.id), _standing(studio, run, step.id)
    uid = next(iter(run.products([step.id]) or run.subjects(step.id)), None)
    entry = studio.index.find(uid) if uid else None
    return {
        "id": step.id,
        "stage": step.stage,
        "kind": step.kind,
        "state": run.state(step.id),
        "standing": standing.word,
        "label": standing.label,
        "by": standing.by,
        "note": outcome.note if outcome else None,
        "reason": standing.reason,
        "entry": uid,
        "entry_title": entry.title if entry else None,
        "lacks": [advice.lack(studio, objection) for objection in standing.lacks],
        "signs": signed_at(studio, run, step.id),
    }
