"""Start the runs of the crew's tasks, and see each to its end."""

from contextlib import ExitStack
from dataclasses import dataclass

from common.studio import Studio
from crew import (
    answering,
    attempts,
    awaiting,
    building,
    choosing,
    concurrency,
    entry_work,
    footings,
    machines,
    pausing,
    places,
    recording,
    recovering,
    tidying,
)
from crew.attempts import Attempt
from crew.choosing import Planned, Reserved
from crew.live import Listener
from crew.machines import Turn
from crew.recording import RunResult
from crew.settling import settle
from host import processes
from host.git import GitFailed
from rules.work import dispatching, unattended
from store import run_files
from store.events import Actor

_STOP_SECONDS = 60


@dataclass
class Allowance:
    """How many more runs may start. Threads count it down under the Studio's lock."""

    runs: int


def dispatch(
    studio: Studio, only: str | None = None, limit: int = 10, listener: Listener | None = None
) -> list[RunResult]:
    machines.sync(studio)
    tidying.sweep(studio)
    answering.tell_open_generations(studio)
    results, allowance = [*recovering.recover(studio), *settle(studio)], Allowance(limit)
    results += awaiting.look(studio, only)

    def run_one(own: Studio) -> bool:
        result = one_run(own, only, allowance, listener)
        if result:
            results.append(result)
        return bool(result)

    concurrency.until_all_idle(studio, run_one, choosing.at_once(studio))
    results += settle(studio)  # what was decided meanwhile
    machines.sync(studio)
    return results


def has_work(studio: Studio) -> bool:
    """Whether a dispatch would do anything."""
    is_answered = any(dispatching.answer(studio, uid) for uid in unattended.queued(studio))
    if answering.due(studio) or any(answering.untold(studio)) or entry_work.strays(studio):
        return True
    if is_answered or any(dispatching.overtaken(studio)):
        return True
    return choosing.any_can_run(studio) or awaiting.has_news(studio)


def one_run(
    studio: Studio,
    only: str | None,
    allowance: Allowance,
    listener: Listener | None,
    reserved: Reserved | None = None,
) -> RunResult | None:
    """The task that is `reserved`, or else the best that can be had. Another machine may be
    quicker to it, and then the next.

    A project's remote that is out of reach holds up no other project: it is raised last.
    """
    tried: list[Planned] = []
    unreachable: GitFailed | None = None
    while allowance.runs > 0 and not concurrency.INTERRUPTED.is_set():
        studio.refresh()
        chosen, reserved = reserved or choosing.reserve(studio, only, tried), None
        if chosen is None:
            break
        task = chosen.planned.task
        tried.append(chosen.planned)
        uids = [task.uid, chosen.agent.uid] if chosen.agent else [task.uid]
        with chosen.places as held:
            turn = held.enter_context(machines.turn(studio, *uids))
            if turn is None:
                continue
            try:
                attempt = _begin(studio, turn, chosen, allowance, listener)
            except GitFailed as error:
                unreachable = error
                continue
            if attempt:
                turn.publish()
                return _see_through(attempt, held)
    if unreachable:
        raise unreachable
    return None


def _begin(
    studio: Studio, turn: Turn, chosen: Reserved, allowance: Allowance, listener: Listener | None
) -> Attempt | None:
    """None if the Studio has moved on since the task was chosen."""
    task, grant = chosen.planned
    if not (footing := footings.find(studio, task, grant)):
        return None
    with studio.locked():
        if allowance.runs <= 0 or not choosing.still_stands(studio, chosen):
            return None
        if footing.builds_on != footings.foundations_of(studio, task):
            return None
        allowance.runs -= 1
        folder = attempts.folder_to_resume(studio, task.uid, turn.machine)
        place = chosen.places.enter_context(places.place_for(studio, listener, folder))
        return attempts.start(place, turn, task, grant, footing)


def _see_through(attempt: Attempt, held: ExitStack) -> RunResult:
    place = attempt.place
    held.callback(processes.WHY_STOP.reset, processes.WHY_STOP.set(place.why_stop))
    result = recording.finish(attempt, building.build)
    place.live.end(result["outcome"])
    tidying.clear_superseded(place.studio, attempt.uid)
    if harness := result.get("stillborn"):
        pausing.suspect(place.studio, harness, result["why"])
    return result


def stop(studio: Studio, run: str, by: Actor) -> bool:
    """Ask the run's dispatcher to end it, and wait. False if that has not happened in time."""
    run_files.ask_to_stop(studio.root, run, by.name)
    with run_files.holding(studio.root, run, _STOP_SECONDS) as has_ended:
        return has_ended
