"""Which of the crew's tasks can run, and a place on this machine for the best of them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from common.studio import Studio
from crew import attempts, concurrency, footings, harnesses, pausing, pull_requests, recovering
from crew.branches import Repository
from errors import Fix, TropoError
from ops import moves
from rules.proof import standing
from rules.work import budgets, dispatching, grants, proposals, run_settings, stacking, waking
from rules.work.grants import Grant
from rules.work.unattended import EXECUTOR
from store.entry import Entry
from store.events import Actor

_AT_ONCE = 3  # on a machine, unless a project's `parallel` asks for more
_CHOOSING = "choosing"  # a lock, so that nobody finds a place taken that another only tries


class Planned(NamedTuple):
    task: Entry
    grant: Grant


class Reserved(NamedTuple):
    planned: Planned
    agent: Actor | None  # None is the executor, here and below
    places: ExitStack  # closing it gives them up


def at_once(studio: Studio) -> int:
    return max(_AT_ONCE, run_settings.widest(studio))


def plan(studio: Studio, only: str | None = None) -> Iterator[Planned]:
    """The crew's ready tasks, each agent's best first. One that cannot run has the level none."""
    for agent, task in _ready(studio, only):
        yield _weighed(studio, agent, task)
    for agent in _crew(studio):
        for task, cause in dispatching.held_up_for(studio, agent):
            if only in (None, task.uid):
                yield _barred(task, dispatching.grant_of(studio, task), cause)


def any_can_run(studio: Studio) -> bool:
    return any(_can_run(_weighed(studio, *each)) for each in _ready(studio, None))


def reserve(
    studio: Studio, only: str | None = None, tried: Sequence[Planned] = ()
) -> Reserved | None:
    """Take a place for the best task that has no obstacle. Looking for one runs git, so a task
    that has no place is not asked about."""
    with concurrency.holding(studio, _CHOOSING, patience=None), ExitStack() as held:
        if not _take_one_of(studio, held, "slot", at_once(studio)):
            return None
        full: set[str] = set()
        for agent, task in _ready(studio, only):
            wanted = _places_for(studio, agent, task)
            if not full.isdisjoint(wanted) or _was_tried(studio, task, tried):
                continue
            with ExitStack() as trying:
                if lacking := _take_all(studio, trying, wanted):
                    full.add(lacking)
                elif _can_run(planned := _weighed(studio, agent, task)):
                    held.enter_context(trying.pop_all())
                    return Reserved(planned, agent, held.pop_all())
    return None


def still_stands(studio: Studio, reserved: Reserved) -> bool:
    """Whether the Studio allows the run as it was chosen. It runs no git, so it suits the lock."""
    agent, (task, grant) = reserved.agent, reserved.planned
    if (agent, task) not in _ready(studio, task.uid):
        return False
    return dispatching.grant_of(studio, task) == grant and not _obstacle(studio, agent, task)


def _was_tried(studio: Studio, task: Entry, tried: Sequence[Planned]) -> bool:
    """Not once it or its project has changed, which may be all that kept it from starting."""
    same = (each for each in tried if each.task == task)
    return any(each.grant == dispatching.grant_of(studio, task) for each in same)


def _crew(studio: Studio) -> list[Actor | None]:
    return [*waking.allowed(studio).values(), None]


def _ready(studio: Studio, only: str | None) -> Iterator[tuple[Actor | None, Entry]]:
    for agent in _crew(studio):
        for task in dispatching.ready_for(studio, agent):
            if only in (None, task.uid):
                yield agent, task


def _weighed(studio: Studio, agent: Actor | None, task: Entry) -> Planned:
    planned = Planned(task, dispatching.grant_of(studio, task))
    if not _can_run(planned):
        return planned
    cause = _obstacle(studio, agent, task) or _obstacle_in_git(studio, *planned)
    return _barred(*planned, cause) if cause else planned


def _barred(task: Entry, grant: Grant, cause: str) -> Planned:
    return Planned(task, grant._replace(level=grants.NONE, reason=cause))


def _can_run(planned: Planned) -> bool:
    return planned.grant.level != grants.NONE


def _obstacle(studio: Studio, agent: Actor | None, task: Entry) -> str:
    name, mark = agent.name if agent else EXECUTOR, attempts.bookmark_of(studio, task.uid)
    if agent and (why := waking.why_not(studio, agent) or waking.why_left(studio, agent, task)):
        return why
    if recovering.has_unended_run(studio, task):
        return "a run of it is under way, or has yet to be cleared up"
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
            with standing.building_on(studio, stacking.foundations(studio, task)):
                moves.prepare(studio, owner, task, "active", holder=owner)
    except TropoError as refusal:
        return Fix(refusal.message, " ", refusal.fix)
    return proposals.why_unclear(studio, task)


def _obstacle_in_git(studio: Studio, task: Entry, grant: Grant) -> str:
    remote = run_settings.remote_for(studio, task)
    is_by_request = proposals.are_asked_for(studio, task)
    for repo in map(Repository, grant.repos):
        if why := repo.why_unusable(remote):
            return why
        if is_by_request and (why := pull_requests.why_none_starts(repo, remote)):
            return f"it lands by pull request, and {why}"
    return footings.why_none(studio, task, grant)


def _places_for(studio: Studio, agent: Actor | None, task: Entry) -> dict[str, int]:
    """A run needs one of each kind. By the kind's name, how many this machine has."""
    projects = grants.projects_of(studio, task)
    wanted = {f"project-{each.uid}": run_settings.parallel(studio, each) for each in projects}
    if agent:
        wanted[f"agent-{agent.uid}"] = 1
    wanted[f"task-{task.uid}"] = 1
    return wanted


def _take_all(studio: Studio, held: ExitStack, wanted: dict[str, int]) -> str | None:
    """Returns the first kind of which none is free."""
    for kind, count in wanted.items():
        if not _take_one_of(studio, held, kind, count):
            return kind
    return None


def _take_one_of(studio: Studio, held: ExitStack, kind: str, count: int) -> bool:
    for number in range(count):
        name = f"{kind}-{number}" if number else kind
        if held.enter_context(concurrency.holding(studio, name)):
            return True
    return False
