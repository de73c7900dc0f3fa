"""Choose the crew's tasks, start their runs, and carry out decisions on them."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

from common.changes import edited
from common.commit import commit
from common.studio import Studio
from crew import (
    answering,
    attempts,
    building,
    concurrency,
    harnesses,
    landing,
    pausing,
    places,
    recording,
    tidying,
)
from crew.attempts import Attempt, run_event
from crew.branches import Repository
from crew.concurrency import holding
from crew.live import Listener
from crew.recording import RunResult
from errors import Fix, Refused, TropoError
from host import processes
from ops import moves
from rules.work import budgets, dispatching, grants, unattended, waking
from rules.work.grants import Grant
from rules.work.unattended import EXECUTOR
from store import run_files
from store.entry import Entry
from store.events import Actor, Logged

AT_ONCE = 3
_STOP_SECONDS = 60


class Planned(NamedTuple):
    task: Entry
    grant: Grant


def dispatch(
    studio: Studio, only: str | None = None, limit: int = 10, listener: Listener | None = None
) -> list[RunResult]:
    tidying.sweep(studio)
    answering.tell_open_generations(studio)
    results, budget = [*recover(studio), *settle(studio)], iter(range(limit))

    def work_through(own: Studio) -> None:
        while result := one_run(own, only, budget, listener):
            results.append(result)

    concurrency.side_by_side(studio, [work_through] * AT_ONCE)
    return results + settle(studio)  # what was decided while a run held its project


def plan(studio: Studio, only: str | None = None) -> Iterator[Planned]:
    """The crew's ready tasks, each agent's best first. One that cannot run has the level none."""
    for agent in (*waking.allowed(studio).values(), None):
        for task in dispatching.ready_for(studio, agent):
            if only in (None, task.uid):
                grant = dispatching.grant_of(studio, task)
                if grant.level != grants.NONE and (cause := _obstacle(studio, agent, task, grant)):
                    grant = grant._replace(level=grants.NONE, reason=cause)
                yield Planned(task, grant)
        for task, cause in dispatching.held_up_for(studio, agent):
            if only in (None, task.uid):
                grant = dispatching.grant_of(studio, task)
                yield Planned(task, grant._replace(level=grants.NONE, reason=cause))


def has_runnable(studio: Studio) -> bool:
    return any(each.grant.level != grants.NONE for each in plan(studio))


def has_work(studio: Studio) -> bool:
    """Whether a dispatch would do anything."""
    is_answered = any(dispatching.answer(studio, uid) for uid in unattended.queued(studio))
    if answering.due(studio) or any(answering.untold(studio)):
        return True
    return is_answered or any(dispatching.overtaken(studio)) or has_runnable(studio)


def _obstacle(studio: Studio, agent: Actor | None, task: Entry, grant: Grant) -> str:
    """`agent` is None for the executor."""
    name, mark = agent.name if agent else EXECUTOR, attempts.bookmark_of(studio, task.uid)
    if agent and (why := waking.why_not(studio, agent) or waking.why_left(studio, agent, task)):
        return why
    if mark and (why := attempts.why_waiting(studio, mark.get("asked", []))):
        return why
    needed = (harnesses.name_of(studio, agent=agent), harnesses.name_of(studio, reviewing=True))
    if pause := pausing.in_force(studio, *needed):
        return Fix(pausing.account(pause), " ", pausing.remedy(pause))
    if why := budgets.why_not(studio, budgets.holders_for(studio, name, task)):
        return why
    try:
        if agent:
            harnesses.chosen(studio, agent=agent)
        if owner := studio.actors.find(name):
            moves.prepare(studio, owner, task, "active", holder=owner)
    except TropoError as refusal:
        return Fix(refusal.message, " ", refusal.fix)
    return next(filter(None, (Repository(repo).why_unusable() for repo in grant.repos)), "")


def one_run(
    studio: Studio, only: str | None, budget: Iterator[int], listener: Listener | None
) -> RunResult | None:
    if concurrency.INTERRUPTED.is_set():
        return None
    with ExitStack() as held:
        with studio.locked():
            if not any(held.enter_context(holding(studio, f"slot-{n}")) for n in range(AT_ONCE)):
                return None
            runnable = (each for each in plan(studio, only) if each.grant.level != grants.NONE)
            chosen = next(
                (each for each in runnable if _reserve(studio, held, each.task, True)), None
            )
            if chosen is None or next(budget, None) is None:
                return None
            mark = attempts.bookmark_of(studio, chosen.task.uid)
            folder = mark["folder"] if mark else ""
            place = held.enter_context(places.place_for(studio, listener, folder))
            attempt = attempts.start(place, chosen.task, chosen.grant)
        held.callback(processes.WHY_STOP.reset, processes.WHY_STOP.set(place.why_stop))
        result = recording.finish(attempt, building.build)
        place.live.end(result["outcome"])
        tidying.clear_superseded(studio, attempt.uid)
        if harness := result.get("stillborn"):
            pausing.suspect(studio, harness, result["why"])
        return result


def _reserve(studio: Studio, held: ExitStack, task: Entry, with_agent: bool = False) -> bool:
    """Take the lock of each of the task's projects, or of none. A named agent has one run."""
    with ExitStack() as trying:
        names = [f"project-{project.uid}" for project in grants.projects_of(studio, task)]
        if with_agent and (agent := waking.allowed(studio).get(dispatching.agent_of(studio, task))):
            names.append(f"agent-{agent.uid}")
        if not all(trying.enter_context(holding(studio, name)) for name in names):
            return False
        held.enter_context(trying.pop_all())
    return True


def recover(studio: Studio) -> Iterator[RunResult]:
    """Finish the runs whose dispatcher died, keeping what they had done."""
    for place in places.abandoned(studio):
        for ended in _ends_of(studio, place.run):
            attempt = Attempt(place, studio.log.get(ended["causationid"]))
            if result := recording.complete(attempt, ended):
                yield result
        for started in unattended.unended(studio):
            if started["data"]["run"] == place.run:
                yield recording.finish(Attempt(place, started), building.salvage)


def _ends_of(studio: Studio, run: str) -> list[Logged]:
    status = run_files.status(studio.root, run)
    if not (status and status["task"]):
        return []
    ends = studio.log.matching(type=unattended.FINISHED, subject=status["task"])
    return [ended for ended in ends if ended["data"]["run"] == run][:1]


def stop(studio: Studio, run: str, by: Actor) -> bool:
    """Ask the run's dispatcher to end it, and wait. False if that has not happened in time."""
    run_files.ask_to_stop(studio.root, run, by.name)
    with run_files.holding(studio.root, run, _STOP_SECONDS) as has_ended:
        return has_ended


def settle(studio: Studio, only: str | None = None) -> list[RunResult]:
    """Carry out the principal's answers to queued decisions."""
    with studio.locked():
        archive_overtaken(studio)
        queued = {uid: end for uid, end in unattended.queued(studio).items() if only in (None, uid)}
    results = []
    for uid, finished in queued.items():
        with ExitStack() as held:
            with studio.locked():
                if not (answer := dispatching.answer(studio, uid)):
                    continue
                is_free = _reserve(studio, held, studio.index.get(finished["subject"]))
            started = studio.log.get(finished["causationid"])
            if is_free:
                attempt = Attempt(held.enter_context(places.place_for(studio)), started, finished)
                with suppress(Refused):  # as when the task is locked; the next dispatch tries again
                    result = _carry_out(attempt, finished, answer)
                    if only or result["outcome"] != recording.DEFERRED:
                        results.append(result)
                    continue
            if only:
                results.append(recording.deferred(started))
    return results


def _carry_out(attempt: Attempt, finished: Logged, answer: dispatching.Ruling) -> RunResult:
    if answer.is_yes and finished["data"]["outcome"] == unattended.QUEUED:
        return recording.finish(attempt, landing.land)
    return recording.settle_unlanded(attempt, finished, answer)


def archive_overtaken(studio: Studio) -> None:
    """Approving such a decision would do nothing, so it must not look as if it waited."""
    for decision, finished in list(dispatching.overtaken(studio)):
        note = "Its task has moved on, so there is nothing left to decide."
        waits = decision.status == "proposed" and not decision.locked
        changes = [edited(studio, decision, {"state": "archived"}, append=note)] if waits else []
        settled = run_event(studio, unattended.SETTLED, {"outcome": "overtaken"}, finished)
        commit(studio, changes, settled)
