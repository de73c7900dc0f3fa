"""What a harness can say, whichever it is."""

from typing import Literal, NamedTuple, NotRequired, TypedDict

# After one of these the harness is worth trying later, and the task is not at fault.
Setback = Literal["limit", "login", "outage"]
Kind = Literal["start", "text", "tool", "result", "output", "usage", "failure", "end"] | Setback
SETBACKS = ("limit", "login", "outage")


class Update(TypedDict):
    """`result` is a tool's, and `output` is whatever is no part of the harness's stream."""

    kind: Kind
    text: str
    time: NotRequired[str]  # when it was recorded
    tool: NotRequired[str]  # its name; `text` is what it was given
    tokens: NotRequired[int | None]  # of `usage`: by this process so far
    dollars: NotRequired[float | None]
    resets: NotRequired[float]  # of a `limit`, in seconds since 1970, if the harness says


class Usage(NamedTuple):
    """Tokens in and out, cached ones included. None is not known, which differs from 0."""

    tokens: int | None = None
    dollars: float | None = None

    def plus(self, other: "Usage") -> "Usage":
        tokens = [each.tokens for each in (self, other) if each.tokens is not None]
        dollars = [each.dollars for each in (self, other) if each.dollars is not None]
        return Usage(sum(tokens) if tokens else None, round(sum(dollars), 6) if dollars else None)
