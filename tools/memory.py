"""Remember something, recall it, and fold what matters into the memory that is read at boot.

`add` appends one line to agent-memories.jsonl. `fold` proposes changes to agent-memory.md, which
changes only when `ratify` has a decision on each. An agent works on its own memory, a commission
on its role's and a human on the Studio's, unless --for names another.

Example:
    memory add "Invoices go out as PDF, never Word." --pin
    memory recall invoice format
    memory fold
    memory ratify --accept all --reject 3

---
uid: "7d3c91ae"
type: tool
hub: agents
---
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keys
from common import clock, frontmatter
from common.actors import Actor
from common.changes import appended, written
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.errors import BadInput, Refused, refuse_if
from common.events import Event, Logged
from common.journal import Change
from common.studio import Studio
from rules import commissions, curation, lineage, memories
from rules.curation import Recommendation
from rules.memories import Episode, Memory, Owner, Pin

BUILT_IN = "built-in"  # the curator that needs no model
MAX_SEEN = 20_000  # memories in one fold, which keeps its proposal within the size of an event


def initial_files(studio: Studio, owner: Owner) -> list[Change]:
    """Whichever of the two files is missing. One that exists is never replaced."""
    files = {owner.surface: _template(studio, owner), owner.log: ""}
    return [written(studio, p, text) for p, text in files.items() if not (studio.root / p).exists()]


def remembering(
    studio: Studio, owner: Owner, by: Actor, texts: Sequence[str], kind: str, about: str = ""
) -> Change:
    """The change that appends a memory for each text. Commit it with your own event."""
    return _appending(studio, owner, [_episode(studio, owner, by, t, kind, about) for t in texts])


def require_folded(studio: Studio, agent: Actor) -> None:
    """Before retirement: if there is anything to ratify, propose it and refuse."""
    owner = memories.of_agent(agent.name)
    memory = memories.load(studio, owner)
    if curation.open_proposal(studio, owner) or memory.is_free_form or curation.recommend(memory):
        result = _proposal_facts(owner, _standing_proposal(studio, agent, owner))
        if result["recommendations"]:
            raise Refused(
                f"The memory of {agent.name} awaits ratification:\n{_listing(result)}",
                f"Run `memory ratify --accept all --as {agent.name}`, adding `--reject N` for any"
                " that you disagree with. Then run this again.",
                recommendations=result["recommendations"],
            )


def retirement_fold(
    studio: Studio, actor: Actor, owner: Owner, generation: int, transfer: str | None
) -> tuple[list[Change], Event]:
    """Put the transfer in place and freeze this generation's snapshot. Needs the lock.

    With no transfer, for a generation that died, there is only the snapshot.
    """
    memory = memories.load(studio, owner)
    changes, seen = [], []
    surface = memories.read_text(studio, owner.surface) or _template(studio, owner)
    if transfer is not None:
        if len(transfer) > memories.MAX_TRANSFER:
            raise BadInput(
                f"The transfer has {len(transfer)} characters of at most {memories.MAX_TRANSFER}.",
                "Put the detail in an entry or a memory, and cite it.",
            )
        seen = [] if curation.recommend(memory) else [episode.id for episode in memory.unfolded]
        surface = _surface(studio, memory, curation.standing_pins(memory), transfer)
        changes = _fold_changes(studio, actor, memory, surface, seen, generation)
    snapshot = f"{owner.folder}/history/generation-{generation:04}.md"
    if not (studio.root / snapshot).exists():
        changes.append(written(studio, snapshot, surface))
    data = {"memory": owner.key, "generation": generation, "snapshot": snapshot, "seen": len(seen)}
    return changes, Event(memories.FOLDED, actor, None, data)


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
    keys.declare_key(add)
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
    keys.declare_key(ratify)


def run(studio: Studio, args: Arguments) -> Result:
    if args.command in ("recall", "show"):
        reader = studio.actors.resolve(args.actor) if args.actor else None
        owner = _owner(studio, reader, args.owner)
        return _recall(studio, owner, args) if args.command == "recall" else _show(studio, owner)
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        write = {"add": _add, "fold": _fold, "ratify": _ratify}[args.command]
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


def _generation(studio: Studio, owner: Owner) -> int:
    agent = studio.actors.find(owner.name) if owner.tier == "agent" else None
    return lineage.current_generation(studio, agent) if agent else 0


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
    episode = _episode(studio, owner, actor, args.text, kind, about)
    data = {"memory": owner.key, "ids": [episode.id], "kind": kind}
    event = Event(memories.ADDED, actor, about or None, data)
    keys.commit_as(studio, [_appending(studio, owner, [episode])], event, key=args.key)
    return {"memory": owner.key, "id": episode.id, "memories": [episode._asdict()]}


def _episode(
    studio: Studio, owner: Owner, by: Actor, text: str, kind: str, about: str = ""
) -> Episode:
    name, generation = f"m-{os.urandom(4).hex()}", _generation(studio, owner)
    return Episode(name, kind, text.strip(), clock.timestamp(), by.name, generation, about)


def _appending(studio: Studio, owner: Owner, episodes: Sequence[Episode], *more: Any) -> Change:
    records = [{key: value for key, value in e._asdict().items() if value} for e in episodes]
    lines = (json.dumps(record, ensure_ascii=False) for record in (*records, *more))
    return appended(studio, owner.log, "\n".join(lines))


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
        "fold_due": memory.fold_due(_generation(studio, owner)),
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
        found = [each for each in found if each["id"] == words.lower()] or _ranked(found, words)
    return {"total": len(found), "memories": found[args.offset :][: args.limit]}


def _recallable(studio: Studio, memory: Memory) -> list[Episode]:
    """The log, the pins that were typed by hand, and the transfer of each generation."""
    logged = {episode.id for episode in memory.episodes}
    typed = [Episode(*pin) for pin in memory.pins if pin.id not in logged]
    return memory.episodes + typed + list(memories.past_transfers(studio, memory.owner))


def _ranked(found: list[dict[str, Any]], words: str) -> list[dict[str, Any]]:
    """By BM25 over stemmed words. Any word may match; ties go to the newer memory."""
    import sqlite3
    from contextlib import closing

    from common.indexer import searchable

    phrases = (
        '"{}"'.format(searchable(w).replace('"', " ").replace("\0", " ")) for w in words.split()
    )
    with closing(sqlite3.connect(":memory:")) as search:
        search.execute("CREATE VIRTUAL TABLE m USING fts5(text, tokenize='porter unicode61')")
        rows = ((n, searchable(f"{e['text']} {e['about']}")) for n, e in enumerate(found))
        search.executemany("INSERT INTO m (rowid, text) VALUES (?, ?)", rows)
        sql = "SELECT rowid FROM m WHERE m MATCH ? ORDER BY rank, rowid"
        return [found[number] for (number,) in search.execute(sql, [" OR ".join(phrases)])]


def _fold(studio: Studio, actor: Actor, owner: Owner, args: Arguments) -> Result:
    if args.source:
        if not actor.principal and owner != memories.of_agent(actor.name):
            fix = "Ask a principal to run this."
            raise Refused(f"Only a principal may add to the memory of {owner.label}.", fix)
        _take_in(studio, actor, owner, Path(args.source).expanduser())
    actions = (curation.PIN, curation.DROP, curation.RAISE)
    asked = [(action, value) for action in actions for value in getattr(args, action)]
    if asked or args.source:
        return _proposal_facts(owner, _propose(studio, actor, owner, asked))
    return _proposal_facts(owner, _standing_proposal(studio, actor, owner))


def _standing_proposal(studio: Studio, actor: Actor, owner: Owner) -> Logged:
    """A curator's proposal waits for its answer; the built-in one follows the memory."""
    proposal = curation.open_proposal(studio, owner)
    if proposal and proposal["data"]["curator"] != BUILT_IN:
        return proposal
    return _propose(studio, actor, owner)


def _take_in(studio: Studio, actor: Actor, owner: Owner, source: Path) -> None:
    """Keep the file byte for byte, and log each passage of it. A second time changes nothing."""
    with open(source, "rb") as file:
        content = file.read(frontmatter.MAX_ENTRY_BYTES + 1)
    text = memories.as_text(content, str(source))
    copy = f"{owner.folder}/history/taken-in-{memories.id_from(text)[2:]}.md"
    if (studio.root / copy).exists():
        return
    known = {episode.id for episode in memories.load(studio, owner).episodes}
    model = _episode(studio, owner, actor, "", "lesson", copy)
    found = (model._replace(id=memories.id_from(p), text=p) for p in memories.passages(text))
    new = [episode for episode in dict.fromkeys(found) if episode.id not in known]
    changes = [written(studio, copy, content), *([_appending(studio, owner, new)] if new else [])]
    data = {"memory": owner.key, "snapshot": copy, "passages": len(new)}
    commit(studio, changes, Event(memories.TAKEN_IN, actor, None, data))


def _propose(
    studio: Studio, actor: Actor, owner: Owner, asked: Sequence[tuple[str, str]] = ()
) -> Logged:
    if memories.load(studio, owner).is_free_form:
        _take_in(studio, actor, owner, studio.root / owner.surface)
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


def _proposal_facts(owner: Owner, proposal: Logged) -> Result:
    data = proposal["data"]
    numbered = [{"number": n, **each} for n, each in enumerate(data["recommendations"], 1)]
    facts = {"memory": owner.key, "proposal": proposal["id"], "curator": data["curator"]}
    return {**facts, "recommendations": numbered, "seen": len(data["seen"])}


def _ratify(studio: Studio, actor: Actor, owner: Owner, args: Arguments) -> Result:
    refuse_if(curation.may_ratify(actor, owner))
    proposal = curation.open_proposal(studio, owner)
    if proposal is None:
        fix = f"Run `memory fold --for {owner.key}` and read what it recommends."
        raise Refused(f"No fold is proposed for the memory of {owner.label}.", fix)
    listed = curation.recommendations(proposal)
    numbers = curation.accepted_numbers(len(listed), args.accept, args.reject)
    accepted = [listed[number - 1] for number in numbers]
    if memories.load(studio, owner).is_free_form:  # it may have been edited since the proposal
        _take_in(studio, actor, owner, studio.root / owner.surface)
    memory = memories.load(studio, owner)
    pins = curation.applied(curation.standing_pins(memory), accepted)
    if any(each.action == curation.PIN for each in accepted):
        curation.require_room(pins)
    surface = _surface(studio, memory, pins, memory.transfer)
    generation = _generation(studio, owner)
    seen = proposal["data"]["seen"]
    changes = _fold_changes(studio, actor, memory, surface, seen, generation, accepted)
    rejected = [number for number in range(1, len(listed) + 1) if number not in numbers]
    data: Result = {"memory": owner.key, "accepted": numbers, "rejected": rejected}
    if owner.tier != "agent":  # which has no generations, so each fold is frozen
        data["snapshot"] = f"{owner.folder}/history/{clock.today()}-{proposal['id'][:8]}.md"
        changes.append(written(studio, data["snapshot"], surface))
    event = Event(memories.FOLDED, actor, None, data, causationid=proposal["id"])
    keys.commit_as(studio, changes, event, key=args.key)
    return {**data, "path": owner.surface, "pins": [pin._asdict() for pin in pins]}


def _fold_changes(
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
    return [_rewritten(studio, owner, surface), _appending(studio, owner, unlogged, fold)]


def _rewritten(studio: Studio, owner: Owner, surface: str) -> Change:
    change = written(studio, owner.surface, surface)
    if b"\r\n" in (change.before or b""):
        return change._replace(after=surface.replace("\n", "\r\n").encode())
    return change


def _template(studio: Studio, owner: Owner) -> str:
    return memories.read_text(studio, ".tropo/templates/agent-memory.md").format(owner=owner.label)


def _surface(studio: Studio, memory: Memory, pins: list[Pin], transfer: str) -> str:
    """Only the pins and the transfer are rewritten; whatever else the file says stays."""
    head, middle, tail = memory.frame or memories.frame(_template(studio, memory.owner))
    listed = "".join(pin.line for pin in pins) + "\n" * bool(pins)
    return f"{head}\n{listed}{middle}\n{transfer.strip() or memories.NO_TRANSFER}\n\n{tail}"


def _listing(result: Result) -> str:
    line = "{number:3}. {action:5} {text} [{kind} {id}]"
    return "\n".join(line.format(**each) for each in result["recommendations"])


def _memory_line(episode: dict[str, Any]) -> str:
    generation = episode["generation"] and f"generation {episode['generation']}"
    facts = [episode["kind"], episode["ts"][:10], episode["by"], generation, episode["about"]]
    text = episode["text"].replace("\n", "\n    ")
    return f"{episode['id']}  {text}  ({', '.join(filter(None, facts))})"


def describe(result: Result) -> str:
    if "id" in result:
        return "Remembered as {id} for {memory}.".format(**result)
    if "memories" in result:
        count = f"{len(result['memories'])} of {result['total']} memories"
        return "\n".join([*map(_memory_line, result["memories"]), count])
    if "recommendations" in result:
        ratify = f"memory ratify --for {result['memory']} --accept all"
        return (
            f"{_listing(result) or 'No pin needs to change.'}\n"
            f"Unfolded memories read: {result['seen']}. Each stays in the log, pinned or not.\n"
            f"Next: `{ratify}`, adding `--reject N` for any that you disagree with."
        )
    if "accepted" in result:
        counts = (len(result[key]) for key in ("accepted", "rejected", "pins"))
        return "Accepted {} and rejected {}. {path} has {} pins.".format(*counts, **result)
    sections = {
        "Top of Mind": "".join(Pin(**pin).line for pin in result["pins"]).strip(),
        "Living Transfer": result["transfer"],
        "Unfolded ({unfolded_total} of {total} memories)".format(**result): "\n".join(
            map(_memory_line, result["unfolded"])
        ),
        "A fold is due": result["fold_due"],
    }
    shown = [f"{title}\n{text}" for title, text in sections.items() if text]
    return "\n\n".join(shown) or "Nothing is pinned or unfolded for {memory}.".format(**result)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
