"""Fold what was remembered into the file that is read at boot."""

from collections.abc import Sequence
from pathlib import Path

from common.changes import written
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from formats import frontmatter
from host import clock
from ops.remembering import appending, blank_surface, new_episode
from rules.agents import curation, memories
from rules.agents.curation import Recommendation
from rules.agents.memories import Episode, Memory, Owner, Pin
from store.events import Actor, Event, Logged
from store.journal import Change

BUILT_IN = "built-in"  # the curator that needs no model
MAX_SEEN = 20_000  # memories in one fold, which keeps its proposal within the size of an event


def require_folded(studio: Studio, agent: Actor) -> None:
    """Before retirement: if there is anything to ratify, propose it and refuse."""
    owner = memories.of_agent(agent.name)
    memory = memories.load(studio, owner)
    is_proposed = curation.open_proposal(studio, owner) is not None
    if not (is_proposed or memory.is_free_form or curation.recommend(memory)):
        return
    if listed := curation.numbered(standing_proposal(studio, agent, owner)):
        raise Refused(
            f"The memory of {agent.name} awaits ratification:\n{curation.numbered_lines(listed)}",
            Fix(
                "Run ",
                Call("memory", "ratify", "--accept", "all", "--as", agent.name),
                ", adding `--reject N` for any that you disagree with. Then run this again.",
            ),
            recommendations=listed,
        )


def retirement_fold(
    studio: Studio, actor: Actor, owner: Owner, generation: int, transfer: str | None
) -> tuple[list[Change], Event]:
    """Put the transfer in place and freeze this generation's snapshot. Needs the lock.

    With no transfer, for a generation that died, there is only the snapshot.
    """
    memory = memories.load(studio, owner)
    changes, seen = [], []
    surface = memories.read_text(studio, owner.surface) or blank_surface(studio, owner)
    if transfer is not None:
        if len(transfer) > memories.MAX_TRANSFER:
            raise BadInput(
                f"The transfer has {len(transfer)} characters of at most {memories.MAX_TRANSFER}.",
                "Put the detail in an entry or a memory, and cite it.",
            )
        seen = [] if curation.recommend(memory) else [episode.id for episode in memory.unfolded]
        surface = surface_text(studio, memory, curation.standing_pins(memory), transfer)
        changes = fold_changes(studio, actor, memory, surface, seen, generation)
    snapshot = f"{owner.folder}/history/generation-{generation:04}.md"
    if not (studio.root / snapshot).exists():
        changes.append(written(studio, snapshot, surface))
    data = {"memory": owner.key, "generation": generation, "snapshot": snapshot, "seen": len(seen)}
    return changes, Event(memories.FOLDED, actor, None, data)


def standing_proposal(studio: Studio, actor: Actor, owner: Owner) -> Logged:
    """A curator's proposal waits for its answer; the built-in one follows the memory."""
    proposal = curation.open_proposal(studio, owner)
    if proposal and proposal["data"]["curator"] != BUILT_IN:
        return proposal
    return propose(studio, actor, owner)


def take_in(studio: Studio, actor: Actor, owner: Owner, source: Path) -> None:
    """Keep the file byte for byte, and log each passage of it. A second time changes nothing."""
    with open(source, "rb") as file:
        content = file.read(frontmatter.MAX_ENTRY_BYTES + 1)
    text = memories.as_text(content, str(source))
    copy = f"{owner.folder}/history/taken-in-{memories.id_from(text)[2:]}.md"
    if (studio.root / copy).exists():
        return
    known = {episode.id for episode in memories.load(studio, owner).episodes}
    model = new_episode(studio, owner, actor, "", "lesson", copy)
    found = (model._replace(id=memories.id_from(p), text=p) for p in memories.passages(text))
    new = [episode for episode in dict.fromkeys(found) if episode.id not in known]
    changes = [written(studio, copy, content)]
    if new:
        changes.append(appending(studio, owner, new))
    data = {"memory": owner.key, "snapshot": copy, "passages": len(new)}
    commit(studio, changes, Event(memories.TAKEN_IN, actor, None, data))


def propose(
    studio: Studio, actor: Actor, owner: Owner, asked: Sequence[tuple[str, str]] = ()
) -> Logged:
    if memories.load(studio, owner).is_free_form:
        take_in(studio, actor, owner, studio.root / owner.surface)
    memory = memories.load(studio, owner)
    listed = curation.requested(memory, asked) if asked else curation.recommend(memory)
    curation.require_room(curation.applied(curation.standing_pins(memory), listed))
    data = {
        "memory": owner.key,
        "curator": actor.name if asked else BUILT_IN,
        "recommendations": [each._asdict() for each in listed],
        "seen": [episode.id for episode in memory.unfolded[:MAX_SEEN]],
    }
    same = curation.open_proposal(studio, owner)
    if same and same["data"] == data:
        return same
    return commit(studio, [], Event(memories.PROPOSED, actor, None, data))


def fold_changes(
    studio: Studio,
    actor: Actor,
    memory: Memory,
    surface: str,
    seen: list[str],
    generation: int,
    accepted: Sequence[Recommendation] = (),
) -> list[Change]:
    """Words that only ever stood among the pins are logged too, so a later drop loses nothing."""
    owner, now = memory.owner, clock.timestamp()
    logged = {episode.id for episode in memory.episodes}
    pins = {pin.id: pin for pin in (*(each.pin for each in accepted), *memory.pins)}
    unlogged = [
        Episode(*p, now, actor.name, generation) for p in pins.values() if p.id not in logged
    ]
    fold = {"kind": memories.FOLD, "ts": now, "by": actor.name, "generation": generation}
    fold["folded"] = seen + [episode.id for episode in unlogged]
    return [_rewritten(studio, owner, surface), appending(studio, owner, unlogged, fold)]


def _rewritten(studio: Studio, owner: Owner, surface: str) -> Change:
    change = written(studio, owner.surface, surface)
    if b"\r\n" in (change.before or b""):
        return change._replace(after=surface.replace("\n", "\r\n").encode())
    return change


def surface_text(studio: Studio, memory: Memory, pins: list[Pin], transfer: str) -> str:
    """Only the pins and the transfer are rewritten; whatever else the file says stays."""
    head, middle, tail = memory.frame or memories.frame(blank_surface(studio, memory.owner))
    listed = "".join(pin.line for pin in pins)
    if pins:
        listed += "\n"
    return f"{head}\n{listed}{middle}\n{transfer.strip() or memories.NO_TRANSFER}\n\n{tail}"
