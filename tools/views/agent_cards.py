"""What the dashboard shows of an agent: where it stands, its work and its generations."""

from typing import TypedDict

from common import terminal
from common.studio import Studio
from rules.agents import lineage, mail, memories
from rules.work import claims
from store.entry import Entry
from store.events import Actor
from views import activity, memory_cards

TASKS, GENERATIONS = 12, 50


class Generation(TypedDict):
    uid: str
    number: int
    status: str
    model: str
    previous_model: str
    harness: str
    activated_at: str
    closed_at: str
    closure_reason: str
    transfer: str


class AgentCard(lineage.StatusCard):
    work: list[tuple[str, str]]  # uid and title
    work_total: int
    owes: int
    line: list[Generation]
    line_total: int
    memory: memory_cards.MemoryCard
    did: activity.Thread  # its latest acts, newest first


def card(studio: Studio, agent: Actor) -> AgentCard:
    line, held = lineage.generations(studio, agent), claims.held_by(studio, agent)
    return {
        **lineage.status_card(studio, agent),
        "work": [(task.uid, task.title) for task in held[:TASKS]],
        "work_total": len(held),
        "owes": mail.owes(studio, agent, limit=0).total,
        "line": [_generation(studio, each) for each in line[-GENERATIONS:]],
        "line_total": len(line),
        "memory": memory_cards.card(studio, memories.of_actor(agent)),
        "did": activity.of_actor(studio, agent),
    }


def _generation(studio: Studio, activation: Entry) -> Generation:
    transfer = lineage.writings(studio, activation).get(lineage.TRANSFER, "")
    return {
        "uid": activation.uid,
        "number": lineage.number(activation),
        "status": activation.status,
        "model": activation.text("model"),
        "previous_model": activation.text("previous_model"),
        "harness": activation.text("harness"),
        "activated_at": activation.text("activated_at"),
        "closed_at": activation.text("closed_at"),
        "closure_reason": activation.text("closure_reason"),
        "transfer": terminal.shorten(transfer, 400),
    }
