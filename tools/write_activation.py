"""Open or close a generation in an agent's lineage.

Writes the activation entry and one event. An agent normally uses `boot` and `retire`, which call
this. A principal uses `close` for a generation whose conversation is gone, and `void` when two
clones gave one number to two generations.

Example:
    write_activation open scout --generation 4 --model opus --harness claude-code
    write_activation close scout --reason "The laptop was wiped."
    write_activation void 3fa9 --reason "Booted in two clones."

---
uid: "9a52c7e1"
type: tool
hub: agents
---
"""

import re

import memory
from common import clock
from common.actors import Actor
from common.changes import edited, mint_uid, new_entry
from common.cli import Arguments, Parser, Result, Tool, natural
from common.commit import commit
from common.entry import Entry
from common.errors import BadInput, Refused, refuse_if
from common.events import Event
from common.journal import Change
from common.studio import Studio
from keys import commit_act, commit_as, declare_key
from rules import authority, lineage, memories, playbooks

LONGEST_NAME = 100


def declare(parser: Parser) -> None:
    commands = parser.add_subparsers(dest="command", required=True)
    opening = commands.add_parser("open", help="begin the next generation")
    opening.add_argument("name", help="the agent")
    declare_generation(opening)
    closing = commands.add_parser("close", help="end the live generation without a retirement")
    closing.add_argument("name", help="the agent")
    closing.add_argument("--reason", default="closed without a retirement", metavar="TEXT")
    voiding = commands.add_parser("void", help="strike an activation from its lineage")
    voiding.add_argument("uid", help="the activation")
    voiding.add_argument("--reason", required=True, metavar="TEXT")
    declare_key(closing)
    declare_key(voiding)


def declare_generation(parser: Parser) -> None:
    parser.add_argument("--model", help="the model that runs this generation")
    parser.add_argument("--harness", help="the program that it runs in")
    parser.add_argument("--generation", type=natural, metavar="N", help="default: the next")


def run(studio: Studio, args: Arguments) -> Result:
    with studio.locked():
        if args.command == "void":
            return facts(_void(studio, studio.actors.acting(args.actor), args))
        agent, actor = lineage.parties(studio, args.name, args.actor)
        if args.command == "open":
            return facts(open_generation(studio, actor, agent, args))
        # After a clash between clones several may be live, and the oldest is the dead one.
        living = [e for e in lineage.generations(studio, agent) if e.status == "active"]
        if not living:
            fix = f"Nothing needs closing. `boot {agent.name} --model MODEL` starts the next."
            raise Refused(f"{agent.name} has no live generation.", fix)
        changes, events = closure(studio, actor, agent, living[0], "failed", args.reason)
        commit_as(studio, changes, *events, key=args.key)
        return facts(studio.index.get(living[0].uid))


def open_generation(studio: Studio, actor: Actor, agent: Actor, args: Arguments) -> Entry:
    """`args` holds what `declare_generation` declares. Needs the lock: of two racers one wins."""
    number = args.generation
    number = lineage.current_generation(studio, agent) + 1 if number is None else number
    refuse_if(lineage.may_open(studio, agent, number))
    if not (model := one_line(args.model)):
        fix = "Add `--model MODEL`; say `unknown` if you cannot tell."
        raise BadInput("A generation records the model that runs it.", fix)
    predecessor = next(reversed(lineage.generations(studio, agent)), None)
    before = predecessor.text("model") if predecessor else model
    uid = mint_uid(studio)
    sleeve = {
        "generation": number,
        "model": model,
        "previous_model": before if before != model else None,
        "harness": one_line(args.harness) or None,
    }
    fields = {"uid": uid, "agent": agent.name, "agent_root": agent.root_uid, **sleeve}
    fields |= {"predecessor": predecessor and predecessor.uid, "activated_at": clock.timestamp()}
    change = new_entry(studio, actor, "activation", f"{agent.name}, generation {number}", fields)
    commit(studio, [change], Event(lineage.OPENED, actor, uid, {"agent": agent.uid, **sleeve}))
    return studio.index.get(uid)


def closure(
    studio: Studio, actor: Actor, agent: Actor, activation: Entry, status: str, reason: str | None
) -> tuple[list[Change], list[Event]]:
    """What to commit to close a generation and freeze its memory."""
    number, owner = lineage.number(activation), memories.of_agent(agent.name)
    transfer = (
        lineage.writings(studio, activation)[lineage.TRANSFER] if status == "retired" else None
    )
    changes, folded = memory.retirement_fold(studio, actor, owner, number, transfer)
    changes.append(_ending(studio, actor, activation, status, reason))
    data = {"agent": agent.uid, "generation": number, "status": status, "reason": reason}
    return changes, [Event(lineage.CLOSED, actor, activation.uid, data), folded]


def _void(studio: Studio, actor: Actor, args: Arguments) -> Entry:
    authority.require_principal(actor, "void a generation")
    activation = studio.index.get(args.uid)
    if activation.type != "activation":
        fix = "Find its uid with `query --type activation`."
        raise BadInput(f"{activation.label} is not an activation.", fix)
    event = Event(lineage.VOIDED, actor, activation.uid, {"reason": args.reason})
    change = _ending(studio, actor, activation, "void", args.reason)
    commit_act(studio, [change], event, key=args.key)
    return studio.index.get(activation.uid)


def _ending(
    studio: Studio, actor: Actor, activation: Entry, status: str, reason: str | None
) -> Change:
    fields = {"closed_at": clock.timestamp(), "closed_by": actor.name, "closure_reason": reason}
    return edited(studio, activation, {"status": status, **fields})


def with_writing(studio: Studio, activation: Entry, section: str, text: str) -> Change:
    """Add the self-diagnostic, the transfer or the reflection, or replace the one that is there."""
    if lineage.writings(studio, activation).get(section) == text.strip():
        return edited(studio, activation)
    # A heading in the text must not end the section.
    text = re.sub(r"(?m)^##? ", "### ", text.replace("\r\n", "\n").strip())
    block = f"## {lineage.HEADINGS[section]}\n\n{text}"
    pieces = re.split(r"(?m)^(?=## )", studio.body(activation))
    kept, inside = [], False
    for piece in pieces:
        name = playbooks.slug(piece.partition("\n")[0])
        inside = name == section if name in lineage.HEADINGS else inside
        kept.append(block if inside else piece.strip())
    return edited(studio, activation, body="\n\n".join(filter(None, dict.fromkeys([*kept, block]))))


def one_line(name: str | None) -> str:
    """The name of a model or a harness."""
    if len(name or "") > LONGEST_NAME:
        raise BadInput(f"A name has at most {LONGEST_NAME} characters.", "Shorten it.")
    return " ".join((name or "").split())


def facts(activation: Entry) -> Result:
    names = ("agent", "generation", "status", "model", "previous_model", "harness")
    return {"uid": activation.uid, **{name: activation.fields.get(name) for name in names}}


def describe(result: Result) -> str:
    return "Generation {generation} of {agent} ({uid}) is {status}.".format(**result)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
