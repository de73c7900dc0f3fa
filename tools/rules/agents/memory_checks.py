"""Every memory can be read, is folded in time, and has lost nothing."""

from collections.abc import Iterator

from common.studio import Studio, remembered
from errors import BadInput, Call, Fix
from host import files
from rules import WARNING, Check, Problem
from rules.agents import lineage, memories
from rules.agents.memories import Memory, Owner
from store.entry import content_hash
from store.queries import agent_records


def owners(studio: Studio) -> list[Owner]:
    roles = sorted(studio.root.glob("vault/memory/roles/*/"))
    of_agents = map(memories.of_actor, lineage.agents(studio))
    return [memories.THE_STUDIO, *of_agents, *(memories.of_role(role.name) for role in roles)]


@remembered
def _all(studio: Studio) -> list[Memory | Problem]:
    found: list[Memory | Problem] = []
    for owner in owners(studio):
        try:
            found.append(memories.load(studio, owner))
        except BadInput as error:
            found.append(Problem(owner.surface, error.message, error.fix))
    return found


def _readable(studio: Studio) -> list[Memory]:
    return [memory for memory in _all(studio) if isinstance(memory, Memory)]


def unreadable(studio: Studio) -> Iterator[Problem]:
    yield from (problem for problem in _all(studio) if isinstance(problem, Problem))
    for memory in _readable(studio):
        fix = """Write it as one line, such as {"kind": "lesson", "text": "..."}."""
        for line in memory.damaged:
            yield Problem(memory.owner.log, "this line is not a memory", fix, line)
        if any("<<<<<<< " in text for text in (memory.transfer, *(p.text for p in memory.pins))):
            fold = Call("memory", "fold", "--for", memory.owner.key)
            fix = Fix("Keep both sides' pins, delete the markers, and run ", fold, ".")
            yield Problem(memory.owner.surface, "a merge left conflict markers here", fix)


def in_need_of_a_fold(studio: Studio) -> Iterator[Problem]:
    for memory in _readable(studio):
        owner, pinned = memory.owner, memories.size(memory.pins)
        reason = memory.fold_due()
        if not reason and pinned > memories.MAX_PINS:
            reason = f"the pins take {pinned} characters of at most {memories.MAX_PINS}"
        if reason:
            fix = Fix("Run ", Call("memory", "fold", "--for", owner.key), ".")
            yield Problem(owner.surface, reason, fix)


def lost_memories(studio: Studio) -> Iterator[Problem]:
    added = agent_records.memory_ids(studio.log, memories.ADDED)
    for memory in _readable(studio):
        owner, present = memory.owner, {episode.id for episode in memory.episodes}
        if lost := [name for name in added.get(owner.key, ()) if name not in present]:
            message = f"{len(lost)} memories were added and are gone, the first being {lost[0]}"
            yield Problem(owner.log, message, "Put the lines back from git.")


def thawed_snapshots(studio: Studio) -> Iterator[Problem]:
    frozen = agent_records.snapshot_hashes(studio.log, memories.FOLDED, memories.TAKEN_IN)
    for path, digests in frozen.items():
        content = files.contents(studio.root / path)
        if content is None or content_hash(content) not in digests:
            yield Problem(path, "this frozen copy was changed or removed", "Restore it from git.")


CHECKS = [
    Check("memory.unreadable", WARNING, "Part of a memory cannot be read", unreadable),
    Check(
        "memory.fold-due", WARNING, "A memory is stale, too long or free-form", in_need_of_a_fold
    ),
    Check("memory.cleared", WARNING, "Lines were removed from a memory's log", lost_memories),
    Check("memory.snapshot-changed", WARNING, "A frozen memory was changed", thawed_snapshots),
]
