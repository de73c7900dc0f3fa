"""Codex's `exec --json`. It gives no dollars."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from formats.streams.driver import Driver, Record, failure, said, tool_call
from formats.streams.updates import Update

_RESET = r"(?i)try again at (?:(\w{3}) (\d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)"


class Codex(Driver):
    def updates(self, record: Record) -> Iterator[Update]:
        match record["type"]:
            case "thread.started":
                self.join(record["thread_id"])
            case "item.started" if record["item"]["type"] == "command_execution":
                yield tool_call("shell", record["item"])
            case "item.completed":
                yield from _completed(record["item"])
            case "error":  # also of a try that it will repeat
                yield said("output", record["message"])
            case "turn.completed":
                yield from self._total(record["usage"])
            case "turn.failed":
                yield self._failed(record["error"]["message"])

    def diary(self) -> str:
        return f"sessions/*/*/*/rollout-*-{self.conversation}.jsonl"

    def diary_updates(self, record: Record) -> Iterator[Update]:
        if record["payload"]["type"] == "token_count":
            yield from self._total(record["payload"]["info"]["total_token_usage"])

    def _total(self, usage: Record) -> Iterator[Update]:
        """Of the whole conversation."""
        tokens = usage["input_tokens"] + usage["output_tokens"] - (self.before.tokens or 0)
        if tokens > (self.usage.tokens or 0):
            yield self.used(tokens)

    def _failed(self, message: str) -> Update:
        status = re.search(r"status:? (\d{3})\b", message)
        update = failure(message, int(status[1]) if status else None)
        if update["kind"] == "limit" and (reset := re.search(_RESET, message)):
            update["resets"] = self._moment(*reset.groups()).timestamp()
        return update

    def _moment(self, month: str | None, day: str, year: str, time: str) -> datetime:
        """It speaks in local time, and leaves out the seconds."""
        if month:
            named = datetime.strptime(f"{month} {day} {year} {time}", "%b %d %Y %I:%M %p")
            return named + timedelta(minutes=1)
        now = self.now.astimezone().replace(tzinfo=None)
        named = datetime.combine(now, datetime.strptime(time, "%I:%M %p").time())
        named += timedelta(minutes=1)
        return named if named > now else named + timedelta(days=1)


def _completed(item: Record) -> Iterator[Update]:
    match item["type"]:
        case "agent_message":
            yield said("text", item["text"])
        case "command_execution":
            yield said("result", item["aggregated_output"])
        case "file_change":
            for change in item["changes"]:
                yield tool_call("edit", {"file_path": change["path"]})
        case "mcp_tool_call":
            yield tool_call(item["tool"], item.get("arguments") or {})
