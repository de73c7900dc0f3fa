"""Which named agents may be started unattended, and when one may not."""

from typing import NamedTuple

from common.studio import Studio, remembered
from errors import Call, Fix
from rules.agents import lineage, mail
from rules.authority import principals
from rules.work import feedback, unattended, worklog
from store.entry import Entry
from store.events import ACKED, Actor, Logged
from store.queries.work import last_clock_of

WOKE = "woke"  # marks the acknowledgement of a message for which an agent was started
MOST_WAKINGS = 8  # of one agent by other agents, until a person does anything in the Studio
_SETTINGS = ("unattended", "harness", "model")


class Summons(NamedTuple):
    agent: Actor
    message: Logged


@remembered
def allowed(studio: Studio) -> dict[str, Actor]:
    """By name: those that a principal lets run unattended."""
    found = {}
    for entry in studio.index.entries("agent"):
        if entry.fields.get("unattended") is True and entry.status == "active":
            agent = studio.actors.by_uid(entry.uid)
            is_granted = principals.is_authorised(studio, entry, "unattended")
            is_named = agent and agent.name not in (unattended.EXECUTOR, unattended.DISPATCHER)
            if agent and is_named and is_granted:
                found[agent.name] = agent
    return found


def setting(studio: Studio, agent: Actor | None, name: str) -> str:
    """Its `harness` or `model`, as a principal last gave it."""
    entry = studio.actors.entry(agent) if agent else None
    return str(principals.granted(studio, entry, name) or "") if entry else ""


def why_not(studio: Studio, agent: Actor) -> str:
    """Empty if it may be started now."""
    entry = studio.index.get(agent.uid)
    for name in _SETTINGS:
        if not principals.is_authorised(studio, entry, name):
            adopt = Call("adopt", by_person=True)
            return Fix(f"`{name}` of {agent.name} was edited by hand: run ", adopt, ".")
    for objection in lineage.is_sound(studio, agent):
        return Fix(objection.message, " ", objection.fix)
    if present := lineage.live(studio, agent):
        return Fix(
            f"Generation {lineage.number(present)} of {agent.name} is open, and has this to do. ",
            "If its conversation is gone for good, run ",
            Call("write_activation", "close", agent.name),
            ".",
        )
    return ""


def is_sent_back(studio: Studio, task: Entry) -> bool:
    """Since any run began, so also work that was handed in from a terminal."""
    starts = studio.log.matching(type=unattended.STARTED, subject=task.uid)
    since = starts[-1]["time"] if starts else ""
    return any(each["time"] > since for each in feedback.rejections(studio, task))


def summonses(studio: Studio) -> list[Summons]:
    """The messages that wait for the reply of an agent which has not been started for them."""
    found = []
    for agent in allowed(studio).values():
        owed = [e for e in mail.owed(studio).values() if e["recipient"] == agent.uid]
        if not owed:
            continue
        tried = {id for event in _wakings_by_mail(studio, agent) for id in event["data"]["ids"]}
        for message in owed:
            is_heeded = worklog.is_person(studio, message["actor"]) or not _is_spun(studio, agent)
            if is_heeded and message["id"] not in tried and message["actor"] != agent.uid:
                found.append(Summons(agent, message))
    return found


def why_left(studio: Studio, agent: Actor, task: Entry) -> str:
    """Empty unless agents alone have kept it at work for too long."""
    if _is_agents_own(studio, task.uid) and _is_spun(studio, agent):
        return (
            f"Agents have woken {agent.name} {MOST_WAKINGS} times since a person last acted here. "
            "It goes on once one does."
        )
    return ""


def _wakings_by_mail(studio: Studio, agent: Actor) -> list[Logged]:
    acknowledged = studio.log.matching(type=ACKED, actor=agent.uid)
    return [e for e in acknowledged if e["data"].get(WOKE) and type(e["data"].get("ids")) is list]


@remembered
def _last_by_person(studio: Studio) -> int:
    people = [uid for uid in studio.actors.durable if worklog.is_person(studio, uid)]
    return last_clock_of(studio.log, people)


def _is_agents_own(studio: Studio, uid: str) -> bool:
    """Whether it was made since a person last acted, so that none can have asked for it."""
    made = (
        e
        for e in studio.log.history(uid)
        if e["type"] == worklog.CREATED and e.get("subject") == uid
    )
    return any(event["clock"] > _last_by_person(studio) for event in made)


def _is_spun(studio: Studio, agent: Actor) -> bool:
    since = _last_by_person(studio)
    by_mail = sum(
        event["clock"] > since and event["data"][WOKE] == "agent"
        for event in _wakings_by_mail(studio, agent)
    )
    by_task = sum(
        event["data"].get("agent") == agent.name and _is_agents_own(studio, event["subject"])
        for event in studio.log.after(since)
        if event["type"] == unattended.STARTED
    )
    return by_mail + by_task >= MOST_WAKINGS
