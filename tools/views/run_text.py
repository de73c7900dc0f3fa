"""Unattended runs, as text for a terminal."""

from datetime import datetime

from common import terminal
from formats.streams.updates import Update
from store.run_files import Status


def table(runs: list[Status]) -> str:
    rows = [("Task", "Title", "Agent", "Harness", "State", "Started", "Used")]
    for each in runs:
        name, title = each["task"] or each["run"], terminal.shorten(each["title"], 40)
        started = f"{datetime.fromisoformat(each['started']).astimezone():%m-%d %H:%M}"
        state, used = each["stage"] or each["state"], _usage(each["tokens"], each["dollars"])
        rows.append((name, title, each["agent"], each["harness"], state, started, used))
    return terminal.table(rows)


def update_line(update: Update, width: int) -> str:
    if update["kind"] == "usage":
        return _usage(update["tokens"], update["dollars"])
    label = {"tool": f"{update.get('tool')}: ", "result": "  ", "output": "  ", "text": ""}
    start = "" if update["kind"] in ("start", "end") else f"{update['kind']}: "
    text = terminal.shorten(" ".join(update["text"].split()), width)
    return f"{label.get(update['kind'], start)}{text}" if text else ""


def _usage(tokens: int | None, dollars: float | None) -> str:
    parts = [] if tokens is None else [f"{tokens:,} tokens"]
    if dollars is not None:
        parts.append(f"${dollars:.2f}")
    return ", ".join(parts)
