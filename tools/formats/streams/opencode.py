"""OpenCode's `run --format json`."""

from collections.abc import Iterator

from formats.streams.driver import Driver, Record, failure, said, tool_call
from formats.streams.updates import Update, Usage


class OpenCode(Driver):
    def updates(self, record: Record) -> Iterator[Update]:
        self.join(record["sessionID"])
        match record["type"]:
            case "text":
                yield said("text", record["part"]["text"])
            case "tool_use":
                state = record["part"]["state"]
                yield tool_call(record["part"]["tool"], state["input"])
                yield said("result", state.get("output") or state.get("error", ""))
            case "step_finish":
                counts = record["part"]["tokens"]
                tokens = counts["input"] + counts["output"] + counts["reasoning"]
                step = Usage(tokens + sum(counts["cache"].values()), record["part"]["cost"])
                yield self.used(*self.usage.plus(step))
            case "error":
                name, facts = record["error"]["name"], record["error"].get("data", {})
                status = 401 if name == "ProviderAuthError" else facts.get("statusCode")
                yield failure(facts.get("message", name), status)
