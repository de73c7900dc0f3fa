"""Open and close the generations of an agent's lineage."""

import re
from typing import TypedDict

from common.changes import edited, mint_uid, new_entry
from common.commit import commit
from common.studio import Studio
from errors import BadInput, refuse_if
from host import clock
from ops import folding
from rules.agents import lineage, memories
from rules.process import playbooks
from store.entry import Entry
from store.events import Actor, Event
from store.journal import Change

LONGEST_NAME = 100


class ActivationSummary(TypedDict):
    """The fields of an activation, which a hand edit may have given any shape."""

    uid: str
    agent: object
    generation: object
    status: object
    model: object
    previous_model: object
    harness: object


def open_generation(
    studio: Studio,
    actor: Actor,
    agent: Actor,
    model: str | None,
    harness: str | None,
    number: int | None,
) -> Entry:
    """Needs the lock: of two racers one wins."""
    if number is None:
        number = lineage.current_generation(studio, agent) + 1
    refuse_if(lineage.may_open(studio, agent, number))
    if not (model := program_name(model)):
        fix = "Add `--model MODEL`; say `unknown` if you cannot tell."
        raise BadInput("A generation records the model that runs it.", fix)
    predecessor = next(reversed(lineage.generations(studio, agent)), None)
    before = predecessor.text("model") if predecessor else model
    uid = mint_uid(studio)
    sleeve = {
        "generation": number,
        "model": model,
        "previous_model": before if before != model else None,
        "harness": program_name(harness) or None,
    }
    fields = {"uid": uid, "agent": agent.name, "agent_root": agent.root_uid, **sleeve}
    fields["predecessor"] = predecessor.uid if predecessor else None
    fields["activated_at"] = clock.timestamp()
    change = new_entry(studio, actor, "activation", f"{agent.name}, generation {number}", fields)
    commit(studio, [change], Event(lineage.OPENED, actor, uid, {"agent": agent.uid, **sleeve}))
    return studio.index.get(uid)


def closure(
    studio: Studio, actor: Actor, agent: Actor, activation: Entry, status: str, reason: str | None
) -> tuple[list[Change], list[Event]]:
    """What to commit to close a generation and freeze its memory."""
    number, owner = lineage.number(activation), memories.of_agent(agent.name)
    transfer = None
    if status == "retired":
        transfer = lineage.writings(studio, activation)[lineage.TRANSFER]
    changes, folded = folding.retirement_fold(studio, actor, owner, number, transfer)
    changes.append(ended(studio, actor, activation, status, reason))
    data = {"agent": agent.uid, "generation": number, "status": status, "reason": reason}
    return changes, [Event(lineage.CLOSED, actor, activation.uid, data), folded]


def ended(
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
        if name in lineage.HEADINGS:
            inside = name == section
        kept.append(block if inside else piece.strip())
    return edited(studio, activation, body="\n\n".join(filter(None, dict.fromkeys([*kept, block]))))


def program_name(name: str | None) -> str:
    """The name of a model or a harness, on one line."""
    if len(name or "") > LONGEST_NAME:
        raise BadInput(f"A name has at most {LONGEST_NAME} characters.", "Shorten it.")
    return " ".join((name or "").split())


def summary(activation: Entry) -> ActivationSummary:
    fields = activation.fields
    return ActivationSummary(
        uid=activation.uid,
        agent=fields.get("agent"),
        generation=fields.get("generation"),
        status=fields.get("status"),
        model=fields.get("model"),
        previous_model=fields.get("previous_model"),
        harness=fields.get("harness"),
    )
