"""How far a pipeline run has come, as `run_pipeline status --json` gives it."""

from typing import TypedDict

from common.studio import Studio
from rules.process import run_gates, runs
from rules.process.pipelines import Step
from rules.process.runs import Run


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


class StepView(TypedDict):
    id: str
    stage: str
    kind: str
    state: str
    by: str | None  # who verified or approved it, or else who did it
    note: str | None
    entry: str | None  # what it produced, or what its gate judges


class RunView(RunSummary):
    steps: list[StepView]
    edges: list[list[str]]  # a step, and one that comes after it
    coupled: list[RunSummary]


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


def _step_view(studio: Studio, run: Run, step: Step) -> StepView:
    outcome, by = run.outcomes.get(step.id), None
    if run.is_finished(step.id) and (grounds := run_gates.evidence(studio, run, step.id)):
        by = grounds[-1]["actorname"]
    elif outcome:
        by = studio.actors.name_of(outcome.actor)
    return {
        "id": step.id,
        "stage": step.stage,
        "kind": step.kind,
        "state": run.state(step.id),
        "by": by,
        "note": outcome.note if outcome else None,
        "entry": next(iter(run.products([step.id]) or run.subjects(step.id)), None),
    }
