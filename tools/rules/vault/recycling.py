"""Whether an entry may be recycled, and where it then goes."""

from collections.abc import Iterator

from common import terminal
from common.studio import Studio
from errors import Call, Fix, Objection
from host import clock
from rules import Write, writes
from rules.agents import scope_guard
from rules.authority import protection
from rules.proof import dodging
from rules.work import claims, held_entries, plans
from store.entry import RECYCLED, VAULT, Entry
from store.events import Actor


def place_for(studio: Studio, entry: Entry) -> str:
    path, copy = f"recycle/{clock.today()}/{entry.path.rpartition('/')[2]}", 1
    while (studio.root / path).exists():
        copy += 1
        path = f"recycle/{clock.today()}/{entry.uid}.{copy}.md"
    return path


def objections(studio: Studio, actor: Actor, entry: Entry) -> list[Objection]:
    return [*_to_anyone(studio, entry), *_not_theirs(studio, actor, entry)]


def _to_anyone(studio: Studio, entry: Entry) -> Iterator[Objection]:
    hide = Call("edit", entry.uid, "--set", "state=archived")
    archive = Fix("To hide it from lists, run ", hide, ".")
    if entry.area == RECYCLED:
        yield Objection(f"{entry.label} is already recycled.", f"It is at {entry.path}.")
    elif entry.area != VAULT:
        yield Objection(
            f"{entry.label} is not in vault/files.", "Only the vault's entries are recycled."
        )
    elif studio.capsule(entry.type).definition.get("permanent") and studio.log.history(entry.uid):
        yield Objection(f"{entry.label} is a record that others rest on ({entry.type}).", archive)
    if entry.locked:
        yield writes.while_locked(entry)
    if members := studio.index.citing(entry.uid, "member_of"):
        some = ", ".join(member.label for member in members[:5])
        message = f"{entry.label} holds {terminal.count(len(members), 'member')}: {some}."
        yield Objection(message, Fix("Move or recycle them first. ", archive))


def _not_theirs(studio: Studio, actor: Actor, entry: Entry) -> Iterator[Objection]:
    """What an agent may not change or cancel, it may not remove either."""
    yield from protection.protected_entries(studio, Write(actor, entry, entry))
    yield from plans.planners_only_plan(studio, Write(actor, entry, entry))
    yield from scope_guard.within_scope(studio, Write(actor, entry, entry))
    yield from dodging.puts_away(studio, actor, entry, "recycle")
    yield from held_entries.still_a_runs_own(studio, actor, entry)
    held = None if actor.principal else claims.hold(studio, entry)
    if held and held.holder != actor.uid and not held.lapsed:
        fix = f"Ask {held.name} or a principal to recycle it."
        yield Objection(f"{entry.label} is claimed by {held.name}.", fix)
