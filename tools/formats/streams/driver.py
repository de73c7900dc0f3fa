"""The driver of a harness that has no stream of its own, and what the others share."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from formats.streams.updates import Kind, Update, Usage

Record = dict[str, Any]  # one line of a harness's JSON

_WORDS: dict[Kind, str] = {
    "login": r"unauthori[sz]ed|authenticat|not logged in|/login|(log|sign) ?in again|auth method"
    r"|api[ _-]?key|token (has |is )?expired",
    "limit": r"(usage|rate|spend)[ _-]limit|hit your limit|quota|too many requests|credit balance",
    "outage": r"overloaded|unavailable|high demand|(unable to|cannot) connect|fetch failed"
    r"|connection (error|refused|failed)|error sending request|stream disconnected",
}
# A line of an unexpected shape must not end a run, which can also print what it likes.
_MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)


class Driver:
    """One process's output. `before` is what its conversation had used, if it was resumed."""

    def __init__(self, now: datetime, before: Usage, cost_key: str = "") -> None:
        self.now, self.before, self._cost_key = now, before, cost_key
        self.usage = Usage()
        self.conversation = ""  # the name by which it can be resumed

    def read(self, line: str) -> list[Update]:
        with suppress(*_MISSHAPEN):
            return list(self.updates(json.loads(line)))
        return [Update(kind="output", text=line)]

    def read_diary(self, line: str) -> list[Update]:
        with suppress(*_MISSHAPEN):
            return list(self.diary_updates(json.loads(line)))
        return []

    def updates(self, record: Record) -> Iterator[Update]:
        yield said("output", record)
        if self._cost_key in record:
            yield self.used(None, record[self._cost_key])

    def diary(self) -> str:
        """For a harness whose stream gives usage only at the end: where it notes it meanwhile.

        It is a pattern of paths in the first state folder.
        """
        return ""

    def diary_updates(self, record: Record) -> Iterator[Update]:
        yield from ()

    def ended(self, exit_code: int) -> Iterator[Update]:
        yield from ()

    def join(self, conversation: str) -> None:
        if re.fullmatch(r"\w[\w-]{0,99}", conversation):  # it becomes a word of a command
            self.conversation = conversation

    def used(self, tokens: int | None, dollars: float | None = None) -> Update:
        if not (0 <= (tokens or 0) < 10**12 and 0 <= (dollars or 0) < 10**6):
            raise ValueError(tokens, dollars)
        self.usage = Usage(tokens, None if dollars is None else round(float(dollars), 6))
        return Update(kind="usage", text="", tokens=tokens, dollars=self.usage.dollars)


def said(kind: Kind, value: object) -> Update:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JavaScript can cut a text between the halves of a character, and no file takes one half.
    return Update(kind=kind, text=text.encode(errors="replace").decode())


def tool_call(name: str, given: Record) -> Update:
    """Shown by its command or its file, where it has one."""
    telling = (given[key] for key in ("command", "file_path", "filePath") if key in given)
    return {**said("tool", next(telling, given)), "tool": str(name)}


def failure(message: str, status: int | None = None) -> Update:
    """The harness's last word, sorted by the service's HTTP status or else by its wording."""
    if status in (401, 403):
        return said("login", message)
    if status in (402, 429):
        return said("limit", message)
    if status and status >= 500:
        return said("outage", message)
    kinds: tuple[Kind, ...] = ("limit", "login", "outage")
    fitting = (kind for kind in kinds if re.search(_WORDS[kind], message, re.IGNORECASE))
    return said(next(fitting, "failure"), message)
