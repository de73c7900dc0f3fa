"""Messages as people read them."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from common import terminal
from rules import messaging
from rules.agents.mail import Message
from store.events import ACKED


def as_conversation(messages: Sequence[Message]) -> str:
    return "\n\n".join(map(_turn, messages))


def _turn(message: Message) -> str:
    """What people wrote is marked at the margin, so that it cannot pass for another message."""
    facts = [terminal.style(_parties(message), "bold"), local_time(message["time"]), message["id"]]
    if message["type"] == ACKED:
        facts.append("read it")
    elif message["type"] not in (messaging.SENT, messaging.REPLIED, messaging.BROADCAST):
        facts.append(message["type"])
    if message["subject"]:
        facts.append(f"about {message['subject']}")
    if message["reply_required"]:
        facts.append(terminal.style("reply required", "yellow"))
    lines = message["body"].splitlines()
    if message["data"]:
        lines.append(json.dumps(message["data"]))
    return "\n".join(["  ".join(facts), *(f"  | {line}" for line in lines)])


def _parties(message: Message) -> str:
    if message["to"]:
        return f"{message['from']} → {message['to']}"
    if message["type"].startswith(messaging.BROADCASTS):
        return f"{message['from']} → everyone"
    return message["from"]


def damage_notice(result: Mapping[str, Any]) -> str:
    """Of a result that holds `integrity.skipped_lines`."""
    if not result["damage"]:
        return ""
    lines = ", ".join(str(each["line"]) for each in result["damage"])
    skipped = terminal.count(result["damage_total"], "damaged line")
    return terminal.style(f"Skipped {skipped} of the log ({lines}). Run `verify_log`.", "yellow")


def local_time(stored: str) -> str:
    return f"{datetime.fromisoformat(stored).astimezone():%Y-%m-%d %H:%M}"
