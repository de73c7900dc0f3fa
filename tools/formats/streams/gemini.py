"""Gemini CLI's `--output-format stream-json`. It gives no dollars."""

from collections.abc import Iterator
from datetime import datetime

from formats.streams.driver import Driver, Record, failure, said, tool_call
from formats.streams.updates import Update, Usage

# It exits with the service's HTTP status, of which a byte is left, or with 41 if it has no login.
_STATUSES = {status % 256: status for status in (401, 403, 429, 500, 502, 503, 504)} | {41: 401}


class Gemini(Driver):
    def __init__(self, now: datetime, before: Usage, cost_key: str = "") -> None:
        super().__init__(now, before, cost_key)
        self._pieces: list[str] = []  # of the text that it is in the middle of
        self._tokens: dict[str, int] = {}  # by message, since the diary repeats them
        self._error = ""

    def updates(self, record: Record) -> Iterator[Update]:
        if record["type"] == "message" and record["role"] == "assistant":
            self._pieces.append(str(record["content"]))
            return
        yield from self._text()
        match record["type"]:
            case "init":
                self.join(record["session_id"])
            case "tool_use":
                yield tool_call(record["tool_name"], record["parameters"])
            case "tool_result":
                yield said("result", record.get("output") or record.get("error", ""))
            case "error":
                yield said("output", record["message"])
            case "result":
                if "error" in record:  # an empty answer has that status too, but is no failure
                    self._error = str(record["error"]["message"])
                yield self.used(record["stats"]["total_tokens"])

    def diary(self) -> str:
        return f"tmp/*/chats/session-*-{self.conversation[:8]}.jsonl"

    def diary_updates(self, record: Record) -> Iterator[Update]:
        if datetime.fromisoformat(record["timestamp"]) >= self.now:  # and so not before a resume
            self._tokens[record["id"]] = int(record["tokens"]["total"])
            if (tokens := sum(self._tokens.values())) > (self.usage.tokens or 0):
                yield self.used(tokens)

    def ended(self, exit_code: int) -> Iterator[Update]:
        yield from self._text()
        if self._error or exit_code in _STATUSES:
            yield failure(self._error or "The service refused it.", _STATUSES.get(exit_code))

    def _text(self) -> Iterator[Update]:
        if self._pieces:
            yield said("text", "".join(self._pieces))
            self._pieces.clear()
