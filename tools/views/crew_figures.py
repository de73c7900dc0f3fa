"""How the crew is doing, from the log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from statistics import median
from typing import TypedDict

from common.studio import Studio
from host import clock
from rules.agents import memories
from rules.process import jobs, runs
from rules.work import budgets, unattended, worklog
from store.events import Logged
from store.queries.work import of_types_since
from views import track_record, verdicts
from views.track_record import Judged

_MOST_DAYS = 36_500


class Figure(TypedDict):
    id: str
    name: str
    counted: int
    of: int
    covers: str  # what was counted, and what could not be
    value: str


def figures(studio: Studio, days: int | None = None) -> list[Figure]:
    since = clock.timestamp(clock.now() - timedelta(min(days, _MOST_DAYS))) if days else ""
    judged = track_record.judged(studio, since)
    return [
        *_of_runs(studio, since),
        *_of_judged(judged),
        *_of_pipelines(studio, since),
        *_of_calls(studio, since),
        *_of_budgets(studio),
        *_suggestions(studio, judged),
    ]


def _figure(id: str, name: str, counted: int, of: int, covers: str, value: str = "") -> Figure:
    """With no `value`, it is the share that was counted."""
    if not value:
        value = f"{100 * counted / of:.0f}%" if of else "no data"
    return Figure(id=id, name=name, counted=counted, of=of, covers=covers, value=value)


def _of_runs(studio: Studio, since: str) -> Iterator[Figure]:
    def recent(kind: str) -> list[Logged]:
        return of_types_since(studio.log, [kind], since)

    attempts = {event["id"]: event for event in recent(unattended.STARTED)}
    endings = [e for e in recent(unattended.FINISHED) if not e["data"].get("again")]
    ended = {e["causationid"]: e["data"] for e in endings if e.get("causationid") in attempts}
    complete = {id for id, data in ended.items() if data["outcome"] in unattended.COMPLETED}
    running = len(attempts) - len(ended)
    covers = f"dispatched runs that passed, of those started; {running} have not ended"
    yield _figure("completion", "Runs completed", len(complete), len(attempts), covers)
    apart = sum(e["data"]["outcome"] in unattended.COMPLETED for e in endings) - len(complete)
    covers = "their start is before this period or not in the log, so they count nowhere above"
    yield _figure(
        "unmatched", "Completions with no attempt", apart, len(endings), covers, str(apart)
    )
    branched = {id for id, data in ended.items() if data.get("branch")}
    reviewed = branched & {event.get("causationid") for event in recent(unattended.REVIEWED)}
    covers = "branches with a readable review, of all that runs left"
    yield _figure("review", "Review coverage", len(reviewed), len(branched), covers)
    kinds = Counter(event["data"].get("kind") or "unstated" for event in attempts.values())
    for kind, number in sorted(kinds.items()):
        covers = "by the project's `kind` when the run started"
        yield _figure(f"kind.{kind}", f"Runs on {kind} projects", number, len(attempts), covers)
    tasks = [studio.index.find(uid) for uid in {attempts[id]["subject"] for id in complete}]
    stories = worklog.stories(studio, filter(None, tasks))
    accepted = sum(bool(t and t.status == "done" and stories[t.uid].closing) for t in tasks)
    covers = "tasks that are done now, of those with a completed run"
    yield _figure("accepted", "Accepted results", accepted, len(tasks), covers)
    others = (*recent(unattended.YIELDED), *_without_task(studio, since))
    sessions = [*ended.values(), *(e["data"] for e in others if "cost" in e["data"])]
    costs = [data["cost"] for data in sessions if data.get("cost") is not None]
    value = f"${sum(costs):.2f}" if costs else "no data"
    yield _figure(
        "cost", "Cost", len(costs), len(sessions), "runs whose harness reported one", value
    )
    tokens = [data["tokens"] for data in sessions if data.get("tokens") is not None]
    value = f"{sum(tokens):,}" if tokens else "no data"
    covers = "in and out, of runs whose harness reported them"
    yield _figure("tokens", "Tokens", len(tokens), len(sessions), covers, value)


def _without_task(studio: Studio, since: str) -> list[Logged]:
    """One event for each such run. In older logs, only its job's end has the cost of a role's."""
    spent = of_types_since(studio.log, [unattended.SPENT], since)
    counted = {event["data"]["run"] for event in spent}
    of_jobs = of_types_since(studio.log, [jobs.FINISHED], since)
    return [*spent, *(event for event in of_jobs if _run_of(event) not in counted)]


def _run_of(job_end: Logged) -> str:
    """A transcript lies in its run's folder."""
    return PurePosixPath(job_end["data"].get("transcript", "")).parent.name


def _of_judged(judged: list[Judged]) -> Iterator[Figure]:
    groups: dict[tuple[str, str], list[Judged]] = defaultdict(list)
    for each in judged:
        groups[f".agent.{each.agent}", f", by {each.agent}"].append(each)
        for tag in each.tags:
            groups[f".tag.{tag}", f", #{tag}"].append(each)
    for (suffix, which), group in [(("", ""), judged), *sorted(groups.items())]:
        clean = sum(each.is_clean for each in group)
        covers = "done and never sent back, of the crew's tasks that are done or were sent back"
        yield _figure(
            f"first-time{suffix}", f"Accepted first time{which}", clean, len(group), covers
        )
        costs = [each.dollars for each in group if each.dollars is not None]
        done = sum(each.is_done for each in group if each.dollars is not None)
        if costs or not suffix:
            value = f"${sum(costs) / done:.2f}" if done else "no data"
            covers = "the cost of all runs of those tasks that report one, over the ones now done"
            name = f"Cost per accepted task{which}"
            yield _figure(f"cost-per-accepted{suffix}", name, done, len(group), covers, value)


def _of_pipelines(studio: Studio, since: str) -> Iterator[Figure]:
    def recent(*acts: str) -> list[Logged]:
        return of_types_since(studio.log, [runs.EVENTS + act for act in acts], since)

    def subjects(*acts: str) -> set[str]:
        return {event["subject"] for event in recent(*acts)}

    groups: dict[tuple[str, str], set[str]] = defaultdict(set)
    for event in recent("started"):
        name = event["data"]["pipeline"]
        groups[f".{name}", f", {name}"].add(event["subject"])
    closed, cancelled = subjects("closed"), subjects("cancelled")
    troubled = subjects("failed", "retried", "skipped")
    for (suffix, which), group in [(("", ""), subjects("started")), *sorted(groups.items())]:
        done, dropped = group & closed, (group & cancelled) - closed
        still_open = len(group - done - dropped)
        covers = f"of those started; {len(dropped)} cancelled, {still_open} still open"
        name = f"Pipeline runs closed{which}"
        yield _figure(f"pipeline-closed{suffix}", name, len(done), len(group), covers)
        covers = "with no step failed, retried or skipped, of those closed"
        name = f"Pipeline runs closed cleanly{which}"
        yield _figure(f"pipeline-clean{suffix}", name, len(done - troubled), len(done), covers)


def _of_budgets(studio: Studio) -> Iterator[Figure]:
    for each in budgets.standings(studio, budgets.all_holders(studio)):
        id, name = f"budget.{each.holder.uid}.{each.unit}", f"Budget for {each.whose}"
        covers = "cents" if each.unit == budgets.USD else each.unit
        scale = 100 if each.unit == budgets.USD else 1
        used, limit = round(each.used * scale), round(each.limit * scale)
        yield _figure(id, name, used, limit, f"{covers} used today", each.amounts)


def _suggestions(studio: Studio, judged: list[Judged]) -> Iterator[Figure]:
    for project, tag, streak in track_record.earned(studio, judged):
        clause = f"open: #{tag}" if tag else "open"
        covers = f"you accepted the last {streak} at once; only you can put that in `autonomy`"
        id = f"suggestion.{project.uid}.{tag}".rstrip(".")
        name = f"A wider grant for {project.label}"
        yield _figure(id, name, streak, streak, covers, clause)


def _of_calls(studio: Studio, since: str) -> Iterator[Figure]:
    calls = list(verdicts.verdicts(studio, since))
    remembered = of_types_since(studio.log, [memories.ADDED], since)
    vetoes = sum(not call.is_yes for call in calls)
    covers = "rejected or sent back, of all that a principal approved, accepted or refused"
    yield _figure("vetoes", "Vetoes", vetoes, len(calls), covers)
    corrections = sum(event["data"].get("kind") == "correction" for event in remembered)
    covers = "memories that a principal gave an agent, of all added; vetoes are apart"
    yield _figure(
        "corrections", "Corrections", corrections, len(remembered), covers, str(corrections)
    )
    waits = [hours for call in calls if (hours := _hours_waited(studio, call.event)) is not None]
    covers = "median from the last change by someone else to the principal's call"
    value = f"{median(waits):.1f} h" if waits else "no data"
    yield _figure("waiting", "Time waiting for the human", len(waits), len(calls), covers, value)
    first = {call.event["subject"]: call for call in reversed(calls)}
    guesses = [(unattended.prediction(studio, uid), call) for uid, call in first.items()]
    agreed = [(g["data"]["call"] == "approve") == call.is_yes for g, call in guesses if g]
    covers = f"calls that it predicted beforehand: {len(agreed)} of {len(first)}"
    yield _figure("ghost", "The ghost's agreement", sum(agreed), len(agreed), covers)


def _hours_waited(studio: Studio, call: Logged) -> float | None:
    asked = [
        event["time"]
        for event in studio.log.history(call["subject"])
        if event["clock"] < call["clock"] and event["actor"] != call["actor"]
        if event["data"].get("changes")
    ]
    if not asked:
        return None
    waited = datetime.fromisoformat(call["time"]) - datetime.fromisoformat(asked[-1])
    return max(0.0, waited / timedelta(hours=1))
