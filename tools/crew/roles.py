"""Run one role unattended."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from common.commit import commit
from common.studio import Studio
from crew import harnesses, machines, pausing, sessions
from crew.live import Listener
from crew.places import Place, place_for
from errors import Refused
from host import bubblewrap, clones
from host.trees import Trees, top_of
from ops import commissioning
from ops.registering import registration
from rules.agents import commissions
from rules.authority import principals
from rules.work import budgets, grants, unattended
from store.events import Actor, Event

ROUTINE = "Do your role's routine work for this Studio now."
_AGENTS = {
    unattended.EXECUTOR: "Owns the tasks that are run unattended.",
    unattended.DISPATCHER: "Starts unattended runs, runs their checks and records the outcome.",
}


class RoleRun(TypedDict):
    name: str  # of the commission
    fault: str  # empty when it responded and ended well
    response: str | None
    transcript: str
    cost: float | None
    tokens: int | None
    unconfined: str | None  # why


def enlist(studio: Studio, principal: Actor) -> None:
    """Register the two agents through which runs are recorded, unless they already are."""
    while not all(map(studio.actors.find, _AGENTS)):
        # Two machines that did so at once would each register their own.
        with machines.turn(studio, studio.settings["uid"]) as turn:
            if turn:
                _register_missing(studio, principal)
        if not turn:
            time.sleep(1)


def _register_missing(studio: Studio, principal: Actor) -> None:
    with studio.locked():
        for name, role in _AGENTS.items():
            if not studio.actors.find(name):
                _, changes, event = registration(studio, principal, name, "agent", role=role)
                commit(studio, changes, event)


def _copies(place: Place, repos: Sequence[Path]) -> list[Path]:
    """Of their last commits. A folder that has none is read where it is."""
    found = []
    for repo in repos:
        if not repo.is_dir():
            fix = "Clone it there, or correct the project's `repo`."
            raise Refused(f"{repo} is not on this machine.", fix)
        if (top := top_of(repo)) and (head := Trees(top).resolve("HEAD")):
            copy = place.folder(top.name)
            clones.make(Trees(top), head, copy)
            place.context = [*place.context, top]  # whose objects the copy borrows
            found.append(copy / repo.resolve().relative_to(top))
            found[-1].mkdir(parents=True, exist_ok=True)
    return found


def run_role(
    studio: Studio,
    role: str,
    query: str,
    repos: Sequence[Path] = (),
    listener: Listener | None = None,
    agent: Actor | None = None,
    may_write: bool = True,
) -> RoleRun:
    """It gets a throwaway copy of each of the `repos`, and starts in the first.

    With `agent`, it is a run of that named agent. Without `may_write`, it only reads and responds.
    """
    name = agent.name if agent else role
    # These refuse before anything is started.
    harness = harnesses.chosen(studio, role == unattended.REVIEWER, agent).name
    commissions.role(studio, role)
    if pause := pausing.in_force(studio, harness):
        raise Refused(pausing.account(pause), pausing.remedy(pause))
    if why := budgets.why_not(studio, budgets.holders_for(studio, name, None)):
        raise Refused(f"The budget allows no run of the {role}.", why)
    with place_for(studio, listener) as place:
        projects = studio.index.entries("project")
        granted = (p for p in projects if principals.is_authorised(studio, p, "repo"))
        place.context = [repo for project in granted for repo in grants.repos_of(studio, project)]
        folders = _copies(place, repos) or [place.folder("work")]
        place.agent, place.may_write = agent, may_write
        actor = place.commission(agent.name if agent else unattended.DISPATCHER, role, query)
        place.live.begin(None, query.partition("\n")[0][:200], name, harness)
        prompt = commissioning.prompt(studio, actor)
        session = sessions.converse(place, actor, prompt, folders)
        fault = session.fault
        if not (fault or session.response):
            fault = "it ended without a response"
        if halt := place.halt():
            place.live.end(halt.outcome)
        elif session.pause or session.overspent:
            place.live.end(unattended.PAUSED)
        else:
            place.live.end(unattended.FAILED if fault else "done")
        record_cost(place, name)
    return RoleRun(
        name=actor.name,
        fault=fault,
        response=session.response,
        transcript=session.transcript,
        cost=place.live.usage.dollars,
        tokens=place.live.usage.tokens,
        unconfined=bubblewrap.why_not() or None,
    )


def record_cost(place: Place, agent: str) -> None:
    """Of a run with no task, for `measure` and for the budgets of other machines."""
    studio, usage = place.studio, place.live.usage
    data = {"run": place.run, "agent": agent, "cost": usage.dollars, "tokens": usage.tokens}
    with studio.locked():
        by = studio.actors.party(unattended.DISPATCHER)
        commit(studio, [], Event(unattended.SPENT, by, data=data))
