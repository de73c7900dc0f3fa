"""Events as sentences, and the log as threads of them."""

from typing import NotRequired, TypedDict

from common.studio import Studio
from rules import messaging
from rules.agents import lineage
from store.events import Logged
from store.queries.activity import (
    deeds_by_subject,
    latest_about_entries,
    messages_by_topic,
    numbered,
)

THREADS, EVENTS_A_THREAD = 100, 50
LONGEST_EXCERPT = 2_000  # characters

_MAIL = (messaging.SENT, messaging.REPLIED, messaging.BROADCAST)
_DEEDS = {
    messaging.SENT: "wrote",
    messaging.REPLIED: "replied",
    messaging.BROADCAST: "told everyone",
    "tropo.message.acked": "read their messages",
    "tropo.approval.granted": "approved",
    "tropo.approval.rejected": "rejected",
    "tropo.task.claimed": "claimed",
    "tropo.memory.added": "added a memory",
    "tropo.studio.created": "founded the Studio",
    lineage.OPENED: "booted",
    lineage.READY: "reported ready",
    lineage.HANDED_OVER: "handed over",
}
_NAMED_BY_THEIR_ENTRY = ("entry", "actor", "agent", "release", "inbox", "pipeline")


class Told(TypedDict):
    """Who did what, to whom or to which entry, and what they said."""

    time: str
    by: str
    deed: str
    to: NotRequired[str]
    about: NotRequired[tuple[str, str]]  # uid and title
    said: NotRequired[str]
    asks: NotRequired[bool]


class Thread(TypedDict):
    events: list[Told]
    total: int


class Threads(TypedDict):
    threads: list[Thread]
    total: int


class Activity(TypedDict):
    conversations: Threads
    work: Threads


def activity(studio: Studio) -> Activity:
    """All that was said about one entry is a thread, and so is all that was done to it."""
    return {
        "conversations": _threads(studio, messages_by_topic(studio.log, _MAIL)),
        "work": _threads(studio, deeds_by_subject(studio.log, _MAIL)),
    }


def recent(studio: Studio, limit: int) -> list[Told]:
    """Newest first."""
    return [told(studio, event) for event in reversed(latest_about_entries(studio.log, limit))]


def told(studio: Studio, event: Logged, page: str = "") -> Told:
    """`page` is the uid of the entry on whose page it stands, which then goes without saying."""
    data, subject = event["data"], event.get("subject")
    deed = _deed(event, page or subject).replace("_", " ")
    sentence: Told = {"time": event["time"], "by": event["actorname"], "deed": deed}
    if recipient := studio.actors.name_of(event.get("recipient")):
        sentence["to"] = recipient
    if subject and subject != page and (about := studio.index.find(subject)):
        sentence["about"] = (about.uid, about.title)
    if said := data.get("body") or data.get("note") or data.get("reason"):
        sentence["said"] = excerpt(str(said))
    if event.get("replyrequired"):
        sentence["asks"] = True
    return sentence


def excerpt(text: str) -> str:
    return text if len(text) <= LONGEST_EXCERPT else f"{text[:LONGEST_EXCERPT]}… (cut short here)"


def _deed(event: Logged, uid: str | None) -> str:
    data = event["data"]
    area, _, act = event["type"].removeprefix("tropo.").partition(".")
    own = [change for change in data.get("changes", ()) if change.get("uid") == uid]
    if act == "transitioned" and own and (status := own[0].get("set", {}).get("status")):
        return f"moved to {status}"
    if event["type"] == "tropo.receipt.written":
        return "passed" if data.get("verdict") == "pass" else "failed"
    if area == "pipeline" and "step" in data:
        return f"{act} the step {data['step']}"
    if event["type"] in _DEEDS:
        return _DEEDS[event["type"]]
    return act if area in _NAMED_BY_THEIR_ENTRY else f"{area} {act}".strip()


def _threads(studio: Studio, groups: list[list[int]]) -> Threads:
    shown: list[Thread] = []
    for numbers in groups[:THREADS]:
        events = numbered(studio.log, numbers[-EVENTS_A_THREAD:])
        shown.append({"events": [told(studio, event) for event in events], "total": len(numbers)})
    return {"threads": shown, "total": len(groups)}
