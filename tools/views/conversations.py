"""Messages as people read them."""

import json
from collections.abc import Sequence
from datetime import datetime

from common import terminal
from common.cli import Result
from rules import messaging
from store.events import ACKED


def as_conversation(messages: Sequence[Result]) -> str:
    """What people wrote is marked at the margin, so that it cannot pass for another message."""
    turns = []
    for message in messages:
        is_broadcast = message["type"].startswith(messaging.BROADCASTS)
        audience = message["to"] or ("everyone" if is_broadcast else "")
        is_plain = message["type"] in (messaging.SENT, messaging.REPLIED, messaging.BROADCAST)
        facts = (
            terminal.style(message["from"] + (f" → {audience}" if audience else ""), "bold"),
            local_time(message["time"]),
            message["id"],
            "" if is_plain else "read it" if message["type"] == ACKED else message["type"],
            f"about {message['subject']}" if message["subject"] else "",
            terminal.style("reply required", "yellow") if message["reply_required"] else "",
        )
        lines = message["body"].splitlines()
        lines += [json.dumps(message["data"])] if message["data"] else []
        turns.append(
            "\n".join(["  ".join(filter(None, facts)), *(f"  | {each}" for each in lines)])
        )
    return "\n\n".join(turns)


def damage_notice(result: Result) -> str:
    if not result["damage"]:
        return ""
    lines = ", ".join(str(each["line"]) for each in result["damage"])
    skipped = terminal.count(result["damage_total"], "damaged line")
    return terminal.style(f"Skipped {skipped} of the log ({lines}). Run `verify_log`.", "yellow")


def local_time(stored: str) -> str:
    return f"{datetime.fromisoformat(stored).astimezone():%Y-%m-%d %H:%M}"
