"""Start a named agent for a message that needs its reply, or tell the generation that is open."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from common.commit import commit
from common.studio import Studio
from crew import concurrency, entry_work, harnesses, machines, pausing, roles
from crew.live import Listener
from errors import TropoError
from formats.credentials import redacted
from rules.agents import lineage, mail
from rules.messaging import SENT
from rules.work import budgets, dispatching, unattended, waking, worklog
from rules.work.waking import Summons
from store.entry import Entry
from store.events import Actor

CORRESPONDENT = "correspondent"
_MOST_EARLIER, _MOST_TEXT = 10, 30_000
_ONLY_READS = "It comes from a run whose work waits for a decision, so you can only read and reply."


class Answered(TypedDict):
    agent: str
    message: str  # its id
    fault: str  # empty when it has replied


class Waiting(NamedTuple):
    agent: Actor
    task: Entry
    mark: str  # the same for as long as that generation is open


def due(studio: Studio) -> list[Summons]:
    return [each for each in waking.summonses(studio) if _may_start(studio, each.agent)]


def _may_start(studio: Studio, agent: Actor) -> bool:
    try:
        harnesses.chosen(studio, agent=agent)
    except TropoError:  # another machine may have it, and nothing else should wait for it here
        return False
    return not (
        waking.why_not(studio, agent)
        or pausing.in_force(studio, harnesses.name_of(studio, agent=agent))
        or budgets.why_not(studio, budgets.holders_for(studio, agent.name, None))
    )


def answer_all(studio: Studio, most: int, listener: Listener | None = None) -> list[Answered]:
    answered: list[Answered] = []
    while len(answered) < most and (one := answer_one(studio, listener)):
        answered.append(one)
    return answered


def answer_one(studio: Studio, listener: Listener | None = None) -> Answered | None:
    """The oldest of the first agent that is free."""
    for summons in due(studio):
        with concurrency.holding(studio, f"agent-{summons.agent.uid}") as is_free:
            if not is_free:
                continue
            with machines.turn(studio, summons.agent.uid) as turn:
                if turn and summons in due(studio) and not concurrency.INTERRUPTED.is_set():
                    return _answer(studio, summons, listener)
    return None


def _answer(studio: Studio, summons: Summons, listener: Listener | None) -> Answered:
    agent, message = summons
    query = _query(studio, summons)
    may_write = not entry_work.was_sent_by_held_run(studio, message)
    if not may_write:
        query += f"\n\n{_ONLY_READS}"
    ran = roles.run_role(studio, CORRESPONDENT, query, (), listener, agent, may_write)
    with studio.locked():
        was_cut_short = concurrency.INTERRUPTED.is_set() or not _may_start(studio, agent)
        asker = mail.reachable(studio, mail.heir(studio, message["actor"]), but=agent)
        events = []
        if ran["response"] and asker and message["id"] in mail.owed(studio):
            events.append(mail.message(agent, asker, redacted(ran["response"]), reply_to=message))
        if ran["response"] or not was_cut_short:  # so that a failure is not paid for twice
            by = "person" if worklog.is_person(studio, message["actor"]) else "agent"
            read = mail.acknowledgement(agent, [message["id"]])
            events.append(read._replace(data={"ids": [message["id"]], waking.WOKE: by}))
        if events:
            commit(studio, [], *events)
    return Answered(agent=agent.name, message=message["id"], fault=ran["fault"])


def _query(studio: Studio, summons: Summons) -> str:
    asked = mail.summary(studio, summons.message)
    parts = [f"Reply to {asked['from']}.", asked["body"][:_MOST_TEXT]]
    if asked["subject"]:
        parts.append(f"It is about the entry {asked['subject']}.")
    earlier: list[str] = []
    event = summons.message
    while event.get("causationid") and len(earlier) < _MOST_EARLIER:
        event = studio.log.get(event["causationid"])
        earlier.append(f"{event['actorname']}: {mail.summary(studio, event)['body'][:2000]}")
    if earlier:
        parts += ["Earlier in this thread:", *reversed(earlier)]
    return redacted("\n\n".join(parts))


def untold(studio: Studio) -> Iterator[Waiting]:
    """Work for which an agent would be started, were it not open in someone's terminal."""
    for agent in waking.allowed(studio).values():
        if present := lineage.live(studio, agent):
            sent = studio.log.matching(type=SENT, recipient=agent.uid)
            told = [event["data"].get("left_to") for event in sent]
            for task in dispatching.ready_for(studio, agent):
                mark = f"{present.uid} {task.uid}"
                if task.status != "active" and mark not in told:
                    yield Waiting(agent, task, mark)


def tell_open_generations(studio: Studio) -> None:
    with studio.locked():
        for agent, task, mark in list(untold(studio)):
            body = f"{task.label} is ready for you. No run starts for it while you are open."
            sender = studio.actors.party(unattended.DISPATCHER)
            told = mail.message(sender, agent, body, subject=task.uid, data={"left_to": mark})
            commit(studio, [], told)
