"""Who holds a piece of work, for how long, and what others may do with it meanwhile."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from common.studio import Studio, remembered
from errors import Call, Fix, Objection
from host import clock
from rules import WARNING, Check, Problem, Write
from rules.proof import independence
from rules.work import worklog
from store.actors import COMMISSION, SHUT_DOWN, SUPERSEDED
from store.entry import Entry
from store.events import Actor
from store.queries import open_tasks
from store.queries.work import idle_or_abandoned, subjects_of

_LONGEST_LEASE_MINUTES = 10**8  # beyond this the date would overflow
_DEPARTURES = (SHUT_DOWN, SUPERSEDED)


class Hold(NamedTuple):
    holder: str  # a party uid
    name: str
    since: str
    expires: str
    lapsed: bool  # others may take it over; work in review waits for a verifier and never lapses


class LostClaim(NamedTuple):
    entry: Entry
    loser: str  # a party uid
    why: str


def holds(studio: Studio, entries: Iterable[Entry]) -> dict[str, Hold]:
    """By uid, for those of the entries that someone holds. A claim counts only while the file
    shows a status that a claim gives."""
    held = [e for e in entries if e.status in worklog.HELD and worklog.is_work(studio, e)]
    stories, found = worklog.stories(studio, held), {}
    for entry in held:
        if claim := stories[entry.uid].claim:
            expires = clock.timestamp(datetime.fromisoformat(claim.renewed) + _lease(studio))
            has_run_out = expires <= clock.timestamp() or claim.renewed > clock.horizon()
            is_over = has_run_out or claim.holder in _departed(studio)
            lapsed = entry.status != "review" and is_over
            name = studio.actors.name_of(claim.holder)
            found[entry.uid] = Hold(claim.holder, name, claim.since, expires, lapsed)
    return found


def lapsed(studio: Studio, uids: list[str]) -> set[str]:
    """Those of these active tasks that are free to take. Only idle ones are looked at closely."""
    if not uids:
        return set()
    since = clock.timestamp(clock.now() - _lease(studio))
    idle = idle_or_abandoned(
        studio.log, uids, (since, clock.horizon()), worklog.CLAIMED, _DEPARTURES
    )
    entries = filter(None, map(studio.index.find, idle))
    return {uid for uid, held in holds(studio, entries).items() if held.lapsed}


def hold(studio: Studio, entry: Entry) -> Hold | None:
    return holds(studio, [entry]).get(entry.uid)


def held_by(studio: Studio, actor: Actor) -> list[Entry]:
    entries = worklog.in_status(studio, *worklog.HELD)
    found = holds(studio, entries)
    return [e for e in entries if e.uid in found and found[e.uid].holder == actor.uid]


def lost_claims(studio: Studio) -> list[LostClaim]:
    """Each claim that an earlier one from another clone beat."""
    entries = worklog.in_status(studio, *worklog.HELD)
    stories = worklog.stories(studio, entries)
    return [
        LostClaim(entry, loser, stories[entry.uid].displaced[loser])
        for entry in entries
        for loser in stories[entry.uid].lost
    ]


@remembered
def _departed(studio: Studio) -> set[str]:
    """Those who can never act again, so that nobody need wait out their leases."""
    return subjects_of(studio.log, *_DEPARTURES)


def _lease(studio: Studio) -> timedelta:
    minutes = studio.settings["claim_lease_minutes"]
    if type(minutes) is not int:  # `validate` reports it; a board should still show
        minutes = int(studio.capsule("studio").fields["claim_lease_minutes"]["default"])
    return timedelta(minutes=min(max(minutes, 0), _LONGEST_LEASE_MINUTES))


def may_claim(studio: Studio, actor: Actor, entry: Entry) -> Iterator[Objection]:
    held = hold(studio, entry)
    owner = worklog.named(studio, entry.text("owner"))
    if actor.principal or (held and (held.holder == actor.uid or held.lapsed)):
        return
    acts_for = (actor.uid, independence.commissioners(studio).get(actor.uid))
    if held:
        yield _taken(studio, actor, entry, held)
    elif owner and owner.kind == "agent" and owner.uid not in acts_for:
        reassign = Call("edit", entry.uid, "--set", f"owner={actor.name}")
        yield Objection(
            f"{entry.label} is assigned to {owner.name}.",
            Fix(f"Ask {owner.name} or a principal to run ", reassign, "."),
        )


def _taken(studio: Studio, actor: Actor, entry: Entry, held: Hold | None) -> Objection:
    why = worklog.story(studio, entry).displaced.get(actor.uid)
    message = f"{entry.label} is no longer {actor.name}'s: {why}." if why else ""
    if held:
        until = "" if entry.status == "review" else f" until {held.expires[:16]}Z"
        holder = f"claimed by {held.name}{until}."
        message = f"{message} It is {holder}" if why else f"{entry.label} is {holder}"
    other_work = Fix("Take other work with ", Call("next_task", "--claim"))
    if held and not held.lapsed:
        fix = Fix(other_work, f", or ask {held.name} or a principal to hand it on.")
    else:
        fix = Fix(other_work, ", or this with ", Call("next_task", entry.uid, "--claim"), ".")
    return Objection(message, fix)


def respects_claim(studio: Studio, write: Write) -> Iterator[Objection]:
    entry, actor, target = write.before, write.actor, write.after.status
    if entry is None or actor.principal or not worklog.is_work(studio, entry):
        return
    held = hold(studio, entry)
    moves = entry.status != target
    if held and held.holder == actor.uid:
        return
    holder = studio.actors.by_uid(held.holder) if held and target == "accepted" else None
    if holder and holder.kind == COMMISSION and holder.registered_by == actor.uid:
        return  # a commissioner may release what its commission holds
    if target == "active" and moves and entry.status != "review" and not held:
        yield from may_claim(studio, actor, write.after)
    elif entry.status in worklog.HELD and actor.uid in worklog.story(studio, entry).displaced:
        if moves or write.changes("owner") or (held and not held.lapsed):
            yield _taken(studio, actor, entry, held)
    elif held and not held.lapsed:
        # Closing rests on a receipt, and a reviewer may send work back: neither takes the claim.
        judges = target == "done" or (entry.status, target) == ("review", "active")
        if write.changes("owner") or (moves and not judges):
            yield _taken(studio, actor, entry, held)


def double_claims(studio: Studio) -> Iterator[Problem]:
    for entry, loser, why in lost_claims(studio):
        name = studio.actors.name_of(loser)
        fix = f"{name} should stop, and pass on what it has done. This clears when the work ends."
        yield Problem(entry.path, f"{name}'s claim does not count: {why}", fix, "status")


def absent_owners(studio: Studio) -> Iterator[Problem]:
    """`next_task` offers such work to nobody, and no to-do list shows it."""
    for uid, path, name in open_tasks.with_an_owner(studio.index, worklog.types(studio)):
        owner = worklog.named(studio, name)
        if owner and owner.uid not in _departed(studio):
            continue
        reassign = Fix("Run ", Call("edit", uid, "--set", "owner=NAME"))
        if owner:
            message, fix = f"the owner {owner.name} can no longer act", Fix(reassign, ".")
        else:
            message = f"the owner {name!r} is not one registered actor"
            register = Call("register_actor", "NAME", "--kind", "agent|human")
            fix = Fix(reassign, ", or add them with ", register, ".")
        yield Problem(path, message, fix, "owner")


GUARDS = [respects_claim]
CHECKS = [
    Check("task.claimed-twice", WARNING, "Two clones claimed one task", double_claims),
    Check("task.unknown-owner", WARNING, "Open work belongs to nobody who can act", absent_owners),
]
