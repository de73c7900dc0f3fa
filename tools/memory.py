"""Remember something, recall it, and fold what matters into the memory that is read at boot.

`add` appends one line to agent-memories.jsonl. `fold` proposes changes to agent-memory.md, which
changes when `ratify` has a decision on each, or by `drop` or `change`. An agent works on its own
memory, a commission on its role's and a human on the Studio's, unless --for names another.

Example:
    memory add "Invoices go out as PDF, never Word." --pin
    memory recall invoice format
    memory fold
    memory ratify --accept all --reject 3

Notes:
- Anyone reads any memory and proposes a fold. An agent adds to and ratifies its own, a commission
  adds to its role's, and anyone to the Studio's. A principal may do all of it.
- What a principal tells an agent is a `correction`. The reason for a rejection is `passing`: it can
  be recalled, but is not recommended or shown for other tasks, unless it was remembered.
- `recall` also searches past transfers and, without --for, the Studio's memory, by BM25 over
  stemmed words. It knows no synonyms. What was rejected or dropped can still be recalled.
- The built-in curator uses no model. It recommends pins and corrections, then lessons and decisions
  while there is room. When full, it drops the oldest lessons and then the oldest pins of the lower
  half. For judgement, commission a memory-curator.
- A fold is due at 50 unfolded memories, after three generations with any, or when agent-memory.md
  is free-form. --from keeps the file in history/, and makes a memory of each paragraph and item.
- You can type a pin into Top of Mind. If two clones' folds conflict, keep both sides' pins and
  fold.

Limits:
- A memory has 4,000 characters, a pin 300 and all pins 4,000. One fold takes 20,000 memories.

---
uid: "7d3c91ae"
type: tool
hub: agents
---
"""

from pathlib import Path

from common import cli
from common.changes import written
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused, refuse_if
from host import clock
from ops import folding, signing
from ops.remembering import appending, generation_of, new_episode
from rules.agents import commissions, curation, memories
from rules.agents.memories import Episode, Memory, Owner, Pin
from store import ranking
from store.events import Actor, Event, Logged


def declare(parser: Parser) -> None:
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> Parser:
        sub: Parser = commands.add_parser(name, help=purpose, description=purpose)
        whose = f"an agent's name, role:NAME, or {memories.STUDIO}"
        sub.add_argument("--for", dest="owner", metavar="WHOSE", help=whose)
        return sub

    add = command("add", "append one memory")
    add.add_argument("text", type=text_or_stdin, help="what to remember; - reads stdin")
    kind = add.add_mutually_exclusive_group()
    kind.add_argument("--kind", choices=memories.KINDS, help="a note is never pinned")
    kind.add_argument("--pin", dest="kind", action="store_const", const="pin", help="--kind pin")
    add.add_argument("--about", metavar="UID", help="the entry that it concerns")
    cli.declare_key(add)
    recall = command("recall", "search every generation's memories, best match first")
    recall.add_argument("words", nargs="*", help="or a memory's id; with none, the latest")
    recall.add_limit(10)
    command("show", "the pins, the transfer and what is unfolded")
    fold = command("fold", "propose changes; with no flags, the built-in curator's")
    fold.add_argument("--from", dest="source", metavar="FILE", help="take in a free-form file")
    for flag, value, purpose in (
        (curation.PIN, "ID|TEXT", "recommend pinning this memory, or these new words"),
        (curation.DROP, "ID", "recommend unpinning this"),
        (curation.RAISE, "ID", "recommend moving this pin to the top"),
    ):
        fold.add_argument(f"--{flag}", action="append", default=[], metavar=value, help=purpose)
    ratify = command("ratify", "decide each recommendation, and apply those accepted")
    for flag in ("--accept", "--reject"):
        purpose = "numbers, or `all` for every one not otherwise decided"
        ratify.add_argument(flag, action="extend", nargs="+", default=[], metavar="N", help=purpose)
    cli.declare_key(ratify)
    drop = command("drop", "stop one memory being read at boot; it can still be recalled")
    change = command("change", "drop one memory, and pin new words in its place")
    for amending in (drop, change):
        amending.add_argument("id", help="a memory that is pinned or unfolded")
        cli.declare_key(amending)
    change.add_argument("text", type=text_or_stdin, help="the new words; - reads stdin")


def run(studio: Studio, args: Arguments) -> Result:
    if args.command in ("recall", "show"):
        reader = studio.actors.resolve(args.actor) if args.actor else None
        owner = _owner(studio, reader, args.owner)
        return _recall(studio, owner, args) if args.command == "recall" else _show(studio, owner)
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        write = {"add": _add, "fold": _fold, "ratify": _ratify}.get(args.command, _amend)
        return write(studio, actor, _owner(studio, actor, args.owner), args)


def _owner(studio: Studio, actor: Actor | None, named: str | None) -> Owner:
    if named:
        wanted = named.strip().lower()
        if wanted == memories.STUDIO or (wanted == "studio" and not studio.actors.find(named)):
            return memories.THE_STUDIO
        if wanted.startswith("role:"):
            return memories.of_role(commissions.role(studio, wanted[5:]).text("name"))
        actor = studio.actors.resolve(named)
        if actor.kind == "human":
            fix = f"Name an agent, or {memories.STUDIO} for what the whole crew should know."
            raise BadInput(f"{actor.name} is a human and has no memory here.", fix)
    return memories.of_actor(actor) if actor else memories.THE_STUDIO


def _add(studio: Studio, actor: Actor, owner: Owner, args: Arguments) -> Result:
    is_own = owner in (memories.of_actor(actor), memories.THE_STUDIO)
    kind = args.kind or ("lesson" if is_own else "correction")
    if not actor.principal and not is_own:
        raise Refused(
            f"Only a principal may add to the memory of {owner.label}.",
            f"Send a message with `emit_event`, or tell the crew with `--for {memories.STUDIO}`.",
        )
    if not actor.principal and kind == "correction":
        raise Refused("Only a principal may record a correction.", "Use --pin instead.")
    if not 0 < len(args.text.strip()) <= memories.MAX_MEMORY:
        raise BadInput(
            f"A memory has 1 to {memories.MAX_MEMORY} characters, not {len(args.text.strip())}.",
            "Say it in a sentence or two. Put the rest in an entry and give --about UID.",
        )
    about = studio.index.get(args.about).uid if args.about else ""
    episode = new_episode(studio, owner, actor, args.text, kind, about)
    data = {"memory": owner.key, "ids": [episode.id], "kind": kind}
    event = Event(memories.ADDED, actor, about or None, data)
    signing.commit_as(studio, [appending(studio, owner, [episode])], event, key=args.key)
    return {"memory": owner.key, "id": episode.id, "memories": [episode._asdict()]}


def _show(studio: Studio, owner: Owner) -> Result:
    memory = memories.load(studio, owner)
    return {
        "memory": owner.key,
        "path": owner.surface,
        "pins": [pin._asdict() for pin in memory.pins],
        "transfer": memory.transfer,
        "unfolded": [
            episode._asdict() for episode in memory.unfolded[-2 * memories.STALE_MEMORIES :]
        ],
        "unfolded_total": len(memory.unfolded),
        "total": len(memory.episodes),
        "fold_due": memory.fold_due(generation_of(studio, owner)),
    }


def _recall(studio: Studio, owner: Owner, args: Arguments) -> Result:
    owners = [owner] if args.owner else dict.fromkeys([owner, memories.THE_STUDIO])
    found = [
        {**episode._asdict(), "memory": each.key}
        for each in owners
        for episode in _recallable(studio, memories.load(studio, each))
    ]
    found.sort(key=lambda episode: episode["ts"], reverse=True)
    if words := " ".join(args.words).strip():
        found = _matching(found, words)
    return {"total": len(found), "memories": found[args.offset :][: args.limit]}


def _recallable(studio: Studio, memory: Memory) -> list[Episode]:
    """The log, the pins that were typed by hand, and the transfer of each generation."""
    logged = {episode.id for episode in memory.episodes}
    typed = [Episode(*pin) for pin in memory.pins if pin.id not in logged]
    return memory.episodes + typed + list(memories.past_transfers(studio, memory.owner))


def _matching(found: list[Result], words: str) -> list[Result]:
    """The memory with this id, or else those with any of the words."""
    if named := [each for each in found if each["id"] == words.lower()]:
        return named
    texts = (f"{each['text']} {each['about']}" for each in found)
    return [found[position] for position in ranking.best_matches(texts, words)]


def _fold(studio: Studio, actor: Actor, owner: Owner, args: Arguments) -> Result:
    if args.source:
        if not actor.principal and owner != memories.of_agent(actor.name):
            fix = "Ask a principal to run this."
            raise Refused(f"Only a principal may add to the memory of {owner.label}.", fix)
        folding.take_in(studio, actor, owner, Path(args.source).expanduser())
    actions = (curation.PIN, curation.DROP, curation.RAISE)
    asked = [(action, value) for action in actions for value in getattr(args, action)]
    if asked or args.source:
        return _proposal(owner, folding.propose(studio, actor, owner, asked))
    return _proposal(owner, folding.standing_proposal(studio, actor, owner))


def _proposal(owner: Owner, proposal: Logged) -> Result:
    return {
        "memory": owner.key,
        "proposal": proposal["id"],
        "curator": proposal["data"]["curator"],
        "recommendations": curation.numbered(proposal),
        "seen": len(proposal["data"]["seen"]),
    }


def _ratify(studio: Studio, actor: Actor, owner: Owner, args: Arguments) -> Result:
    refuse_if(curation.may_ratify(actor, owner))
    proposal = curation.open_proposal(studio, owner)
    if proposal is None:
        fold = Call("memory", "fold", "--for", owner.key)
        fix = Fix("Run ", fold, " and read what it recommends.")
        raise Refused(f"No fold is proposed for the memory of {owner.label}.", fix)
    listed = curation.recommendations(proposal)
    numbers = _accepted_numbers(len(listed), args.accept, args.reject)
    accepted = [listed[number - 1] for number in numbers]
    if memories.load(studio, owner).is_free_form:  # it may have been edited since the proposal
        folding.take_in(studio, actor, owner, studio.root / owner.surface)
    memory = memories.load(studio, owner)
    pins = curation.applied(curation.standing_pins(memory), accepted)
    if any(each.action == curation.PIN for each in accepted):
        curation.require_room(pins)
    surface = folding.surface_text(studio, memory, pins, memory.transfer)
    generation = generation_of(studio, owner)
    seen = proposal["data"]["seen"]
    changes = folding.fold_changes(studio, actor, memory, surface, seen, generation, accepted)
    rejected = [number for number in range(1, len(listed) + 1) if number not in numbers]
    data: Result = {"memory": owner.key, "accepted": numbers, "rejected": rejected}
    if owner.tier != "agent":  # which has no generations, so each fold is frozen
        data["snapshot"] = f"{owner.folder}/history/{clock.today()}-{proposal['id'][:8]}.md"
        changes.append(written(studio, data["snapshot"], surface))
    event = Event(memories.FOLDED, actor, None, data, causationid=proposal["id"])
    signing.commit_as(studio, changes, event, key=args.key)
    return {**data, "path": owner.surface, "pins": [pin._asdict() for pin in pins]}


def _amend(studio: Studio, actor: Actor, owner: Owner, args: Arguments) -> Result:
    """A fold of one memory, which leaves the others as they are."""
    refuse_if(curation.may_ratify(actor, owner))
    memory, old = memories.load(studio, owner), args.id.strip().lower()
    if memory.is_free_form:
        fix = Fix("Take it in with ", Call("memory", "fold", "--for", owner.key), ".")
        raise Refused(f"{owner.surface} is free-form.", fix)
    if old not in {each.id for each in memory.pins} | {each.id for each in memory.unfolded}:
        fix = Fix(Call("memory", "show", "--for", owner.key), " lists the ids.")
        raise BadInput(f"{args.id!r} is neither pinned nor unfolded for {owner.label}.", fix)
    asked = [(curation.PIN, args.text)] if args.command == "change" else []
    new = curation.requested(memory, asked)
    place = next((place for place, pin in enumerate(memory.pins) if pin.id == old), 0)
    gone = {old, *(each.id for each in new)}
    pins = [pin for pin in memory.pins if pin.id not in gone]
    pins[place:place] = [each.pin for each in new]
    if new:
        curation.require_room(pins)
    surface = folding.surface_text(studio, memory, pins, memory.transfer)
    changes = folding.fold_changes(studio, actor, memory, surface, [old], memory.folded_in, new)
    data: Result = {"memory": owner.key, "dropped": old, "pinned": [each.id for each in new]}
    signing.commit_as(studio, changes, Event(memories.FOLDED, actor, None, data), key=args.key)
    return data


def _accepted_numbers(count: int, accept: list[str], reject: list[str]) -> list[int]:
    """Every recommendation needs exactly one decision."""
    yes, no = (set(" ".join(given).lower().replace(",", " ").split()) for given in (accept, reject))
    numbers = [str(number) for number in range(1, count + 1)]
    unknown, both = (yes | no) - {"all", *numbers}, yes & no
    if wrong := sorted(unknown or both):
        raise BadInput(
            f"{', '.join(wrong)}: decided both ways, or not one of the {count} recommendations.",
            Fix(Call("memory", "fold"), " lists them with their numbers."),
        )
    if "all" not in yes | no and (undecided := [n for n in numbers if n not in yes | no]):
        raise Refused(
            f"Nothing changed, because these are undecided: {', '.join(undecided)}.",
            "Give each to --accept or --reject; `all` stands for the rest.",
        )
    return [int(n) for n in numbers if n in yes or ("all" in yes and n not in no)]


def _memory_line(episode: Result) -> str:
    generation = f"generation {episode['generation']}" if episode["generation"] else ""
    facts = [episode["kind"], episode["ts"][:10], episode["by"], generation, episode["about"]]
    text = episode["text"].replace("\n", "\n    ")
    return f"{episode['id']}  {text}  ({', '.join(filter(None, facts))})"


def describe(result: Result) -> str:
    if "id" in result:
        return "Remembered as {id} for {memory}.".format(**result)
    if "dropped" in result:
        instead = "".join(f", and pinned {new} in its place" for new in result["pinned"])
        return f"Dropped {result['dropped']} for {result['memory']}{instead}."
    if "memories" in result:
        count = f"{len(result['memories'])} of {result['total']} memories"
        return "\n".join([*map(_memory_line, result["memories"]), count])
    if "recommendations" in result:
        ratify = f"memory ratify --for {result['memory']} --accept all"
        return (
            f"{curation.numbered_lines(result['recommendations']) or 'No pin needs to change.'}\n"
            f"Unfolded memories read: {result['seen']}. Each stays in the log, pinned or not.\n"
            f"Next: `{ratify}`, adding `--reject N` for any that you disagree with."
        )
    if "accepted" in result:
        accepted, rejected, pins = (len(result[key]) for key in ("accepted", "rejected", "pins"))
        return f"Accepted {accepted} and rejected {rejected}. {result['path']} has {pins} pins."
    unfolded = f"Unfolded ({result['unfolded_total']} of {result['total']} memories)"
    sections = {
        "Top of Mind": "".join(Pin(**pin).line for pin in result["pins"]).strip(),
        "Living Transfer": result["transfer"],
        unfolded: "\n".join(map(_memory_line, result["unfolded"])),
        "A fold is due": result["fold_due"],
    }
    shown = [f"{title}\n{text}" for title, text in sections.items() if text]
    return "\n\n".join(shown) or "Nothing is pinned or unfolded for {memory}.".format(**result)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
