"""This machine's runs as they go, the recent ones, and the harnesses that are paused.

All of it comes from `.tropo-local/runs/` (`store.run_files.RUNS`), so watch that folder and those
in it: `RUN/status.json`, `RUN/updates.jsonl` and `paused.json` change. Only the death of a
dispatcher changes no file; its runs then read as `interrupted`. What became of work that waited
comes from the log, since any machine may have settled it.
"""

from collections.abc import Iterator
from itertools import islice
from typing import TypedDict

from common.studio import Studio
from formats.streams.updates import Update
from host import clock
from rules.work.unattended import FINISHED, INTERRUPTED, PULL_REQUEST, QUEUED, SETTLED
from store import run_files
from store.run_files import RUNNING, Pause, Status

RECENT, TAIL = 10, 200


class LiveRuns(TypedDict):
    running: list[Status]  # the oldest first
    recent: list[Status]  # the newest first
    paused: list[Pause]
    transcript: list[Update]  # the end of a named task's latest run


def live_runs(studio: Studio, task: str | None = None, recent: int = RECENT) -> LiveRuns:
    """With `task`, which is a task's uid or a run's name, only its runs."""

    def is_wanted(status: Status) -> bool:
        return task is None or task in (status["task"], status["run"])

    opened = _statuses(studio, run_files.open_runs(studio.root))
    running = [each for each in opened if each["state"] == RUNNING and is_wanted(each)]
    running.sort(key=lambda each: each["started"])
    others = [run for run in run_files.newest_first(studio.root) if not _is_among(run, running)]
    ended = list(islice(filter(is_wanted, _statuses(studio, others)), max(recent, 1)))
    latest = [*running, *ended][:1] if task else []
    return LiveRuns(
        running=running,
        recent=[_as_settled(studio, each) for each in ended[:recent]],
        paused=paused(studio),
        transcript=run_files.tail(studio.root, latest[0]["run"], TAIL) if latest else [],
    )


def paused(studio: Studio) -> list[Pause]:
    now = clock.timestamp()
    return [pause for pause in run_files.pauses(studio.root).values() if pause["until"] > now]


def orphaned(studio: Studio) -> list[Status]:
    """The runs whose dispatcher died, and which no other has cleared up yet."""
    opened = _statuses(studio, run_files.open_runs(studio.root))
    return [each for each in opened if each["state"] == INTERRUPTED and not each["ended"]]


def _as_settled(studio: Studio, status: Status) -> Status:
    if not (status["task"] and status["state"] in (QUEUED, PULL_REQUEST)):
        return status
    state, own = status["state"], set()
    for event in studio.log.matching(type=(FINISHED, SETTLED), subject=status["task"]):
        if event["data"].get("run") == status["run"] or event.get("causationid") in own:
            own.add(event["id"])
            state = event["data"]["outcome"]
    return {**status, "state": state}


def _is_among(run: str, statuses: list[Status]) -> bool:
    return any(each["run"] == run for each in statuses)


def _statuses(studio: Studio, runs: list[str]) -> Iterator[Status]:
    for run in runs:
        status = run_files.status(studio.root, run)
        if status and status["state"] == RUNNING:
            with run_files.holding(studio.root, run) as is_free:
                status = run_files.status(studio.root, run)  # it may have ended meanwhile
            if is_free and status and status["state"] == RUNNING:
                status = {**status, "state": INTERRUPTED, "stage": None}
        if status:
            yield status
