"""Choose the executor's tasks, start their runs, and carry out decisions on them."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress

from common.changes import edited
from common.cli import Result
from common.commit import commit
from common.studio import Studio
from crew import concurrency, places
from crew.attempts import Attempt, run_event
from crew.branches import Repository
from crew.concurrency import holding
from errors import Refused, TropoError
from ops import moves
from rules.work import dispatching, grants, ready_work, unattended, worklog
from rules.work.grants import Grant
from rules.work.unattended import EXECUTOR
from store.entry import Entry

AT_ONCE = 3


def dispatch(studio: Studio, only: str | None = None, limit: int = 10) -> list[Result]:
    results, budget = [*recover(studio), *settle(studio)], iter(range(limit))

    def work_through(own: Studio) -> None:
        while result := _one_run(own, only, budget):
            results.append(result)

    concurrency.side_by_side(studio, [work_through] * AT_ONCE)
    return results + settle(studio)  # what was decided while a run held its project


def plan(studio: Studio, only: str | None = None) -> Iterator[tuple[Entry, Grant]]:
    """The executor's ready tasks, best first. One that cannot run has the level none."""
    sent_back = [t for t in worklog.in_status(studio, "active") if unattended.unlanded(studio, t)]
    ready = ready_work.ready(studio, ready_work.candidates(studio, studio.actors.find(EXECUTOR)))
    for task in {each.uid: each for each in (*sent_back, *ready)}.values():
        if dispatching.is_delegated(studio, task) and only in (None, task.uid):
            grant = dispatching.grant_of(studio, task)
            if grant.level != grants.NONE and (cause := _obstacle(studio, task, grant)):
                grant = grant._replace(level=grants.NONE, reason=cause)
            yield task, grant


def _obstacle(studio: Studio, task: Entry, grant: Grant) -> str:
    try:
        if executor := studio.actors.find(EXECUTOR):
            moves.prepare(studio, executor, task, "active", holder=executor)
    except TropoError as refusal:
        return f"{refusal.message} {refusal.fix}"
    return next(filter(None, (Repository(repo).why_unusable() for repo in grant.repos)), "")


def _one_run(studio: Studio, only: str | None, budget: Iterator[int]) -> Result | None:
    with ExitStack() as held:
        with studio.locked():
            if not any(held.enter_context(holding(studio, f"slot-{n}")) for n in range(AT_ONCE)):
                return None
            runnable = (pair for pair in plan(studio, only) if pair[1].level != grants.NONE)
            chosen = next((p for p in runnable if _reserve(studio, held, p[0])), None)
            if chosen is None or next(budget, None) is None:
                return None
            attempt = Attempt.start(held.enter_context(places.place_for(studio)), *chosen)
        return attempt.finish(attempt.build)


def _reserve(studio: Studio, held: ExitStack, task: Entry) -> bool:
    """Take the lock of each of the task's projects, or of none."""
    with ExitStack() as trying:
        names = (f"project-{project.uid}" for project in grants.projects_of(studio, task))
        if not all(trying.enter_context(holding(studio, name)) for name in names):
            return False
        held.enter_context(trying.pop_all())
    return True


def recover(studio: Studio) -> Iterator[Result]:
    """Finish the runs whose dispatcher died, keeping what they had done."""
    for place in places.abandoned(studio):
        for started in unattended.unfinished(studio):
            if started["data"]["run"] == place.run:
                attempt = Attempt(place, started)
                yield attempt.finish(attempt.salvage)


def settle(studio: Studio, only: str | None = None) -> list[Result]:
    """Carry out the principal's answers to queued decisions."""
    with studio.locked():
        _archive_overtaken(studio)
        queued = {uid: end for uid, end in unattended.queued(studio).items() if only in (None, uid)}
    results = []
    for uid, finished in queued.items():
        with ExitStack() as held:
            with studio.locked():
                if not (answer := dispatching.answer(studio, uid)):
                    continue
                is_free = _reserve(studio, held, studio.index.get(finished["subject"]))
            if is_free:
                place = held.enter_context(places.place_for(studio))
                attempt = Attempt(place, studio.log.get(finished["causationid"]), finished)
                with suppress(Refused):  # as when the task is locked; the next dispatch tries again
                    results.append(attempt.settle(finished, answer))
                    continue
            if only:
                results.append({"outcome": "deferred", "decision": None})
    return results


def _archive_overtaken(studio: Studio) -> None:
    """Approving such a decision would do nothing, so it must not look as if it waited."""
    for decision, finished in list(dispatching.overtaken(studio)):
        note = "Its task has moved on, so there is nothing left to decide."
        waits = decision.status == "proposed" and not decision.locked
        changes = [edited(studio, decision, {"state": "archived"}, append=note)] if waits else []
        commit(
            studio,
            changes,
            run_event(studio, unattended.SETTLED, {"outcome": "overtaken"}, finished),
        )
