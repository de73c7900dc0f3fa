"""An agent writes within the scope of its charter."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from common.studio import Studio
from errors import BadInput, Call, Fix
from rules import WARNING, Check, Problem
from rules.agents import boot_tiers, lineage
from rules.authority import principals
from rules.process import playbooks
from store.actors import COMMISSION, REGISTERED
from store.events import Actor, Logged
from store.queries import agent_records, edges
from store.queries.agent_records import Written

SCOPED = "tropo.actor.scoped"
EVERYTHING = "*"


def charter_path(agent: Actor) -> str:
    return f"{lineage.folder(agent)}/charter.md"


def declared(studio: Studio, agent: Actor) -> list[str] | None:
    """What the charter says now; None when it is silent. An empty list means no writes."""
    fields = boot_tiers.document(studio, charter_path(agent)).fields
    return boot_tiers.words(fields["write_scope"]) if "write_scope" in fields else None


def recorded(studio: Studio, agent: Actor) -> tuple[list[str], Logged]:
    """The scope that the agent was registered with or a principal last gave it, and that event."""
    events = studio.log.history(agent.uid)
    given = [e for e in events if e["type"] == SCOPED and principals.stands(studio, e)]
    event = given[-1] if given else next(e for e in events if e["type"] == REGISTERED)
    return event["data"].get("write_scope", [EVERYTHING]), event


def covers(studio: Studio, scope: Sequence[str], path: str, uid: str | None) -> bool:
    entry = studio.index.find(uid) if uid else None
    for item in scope:
        kind, _, wanted = (part.strip() for part in item.lower().partition(":"))
        if kind == "type":
            found = bool(entry and entry.type == wanted)
        elif kind == "project":
            found = bool(uid and wanted in edges.ancestry(studio.index, uid))
        else:
            found = fnmatchcase(path, item) or path.startswith(f"{item.rstrip('/')}/")
        if found:
            return True
    return False


def _writes_since(studio: Studio, agent: Actor, since: Logged) -> list[Written]:
    """The last write to each file by it or its specialists, but for their own records."""
    hands = [agent.uid]
    hands += (
        actor.uid
        for actor in studio.actors.registered.values()
        if actor.kind == COMMISSION and actor.registered_by == agent.uid
    )
    own = {*hands, *(entry.uid for entry in lineage.generations(studio, agent))}
    always = (
        f"{lineage.folder(agent)}/",
        f"{playbooks.RUNS}/",
        "vault/memory/roles/",
        "vault/hand-ins/",
    )
    latest = {
        write.path: write
        for write in agent_records.written_since(studio.log, hands, since)
        if write.uid not in own and not write.path.startswith(always)
    }
    return list(latest.values())


def writes_outside(studio: Studio) -> Iterator[Problem]:
    """Held to both scopes, so that a hand edit to the charter can narrow it and never widen it."""
    for agent in lineage.agents(studio):
        given, since = recorded(studio, agent)
        try:
            stated = declared(studio, agent)
        except BadInput:
            stated = None  # reported as an unrecorded scope
        limits = [s for s in (given, stated) if s is not None and EVERYTHING not in s]
        if not limits:
            continue
        rescope = Call("register_actor", agent.name, "--rescope")
        for path, uid, time in _writes_since(studio, agent, since):
            if not all(covers(studio, scope, path, uid) for scope in limits):
                yield Problem(
                    path,
                    f"{agent.name} wrote this on {time[:10]}, outside its write scope",
                    Fix("A principal reviews it, then clears this with ", rescope, "."),
                )


def unrecorded_scopes(studio: Studio) -> Iterator[Problem]:
    for agent in lineage.agents(studio):
        try:
            stated = declared(studio, agent)
        except BadInput as error:
            yield Problem(charter_path(agent), error.message, error.fix, error.line)
            continue
        if stated is not None and set(stated) != set(recorded(studio, agent)[0]):
            message = "`write_scope` was changed by hand, which can narrow it and not widen it"
            rescope = Call("register_actor", agent.name, "--rescope")
            fix = Fix("A principal confirms it with ", rescope, ".")
            yield Problem(charter_path(agent), message, fix)


CHECKS = [
    Check("scope.outside", WARNING, "An agent wrote outside its write scope", writes_outside),
    Check("scope.unrecorded", WARNING, "No principal confirmed a write scope", unrecorded_scopes),
]
