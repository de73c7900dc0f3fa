"""Run one role unattended."""

from typing import TypedDict

from common.commit import commit
from common.studio import Studio
from crew import harnesses
from crew.places import place_for
from host import bubblewrap
from ops import commissioning
from ops.registering import registration
from rules.agents import commissions
from rules.authority import principals
from rules.work import grants, unattended
from store.events import Actor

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
    unconfined: str | None  # why


def enlist(studio: Studio, principal: Actor) -> None:
    """Register the two agents through which runs are recorded, unless they already are."""
    with studio.locked():
        for name, role in _AGENTS.items():
            if not studio.actors.find(name):
                _, changes, event = registration(studio, principal, name, "agent", role=role)
                commit(studio, changes, event)


def run_role(studio: Studio, role: str, query: str) -> RoleRun:
    # These refuse before anything is started.
    harnesses.chosen(studio)
    commissions.role(studio, role)
    with place_for(studio) as place:
        projects = studio.index.entries("project")
        granted = (p for p in projects if principals.is_authorised(studio, p, "repo"))
        place.context = [repo for project in granted for repo in grants.repos_of(studio, project)]
        actor = place.commission(unattended.DISPATCHER, role, query)
        session = place.converse(actor, commissioning.prompt(studio, actor), [place.folder("work")])
    fault = session.fault
    if not (fault or session.response):
        fault = "it ended without a response"
    return RoleRun(
        name=actor.name,
        fault=fault,
        response=session.response,
        transcript=session.transcript,
        cost=session.cost,
        unconfined=bubblewrap.why_not() or None,
    )
