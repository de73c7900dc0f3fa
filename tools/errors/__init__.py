"""The failures that a tool reports on purpose. Anything else is a bug."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple


class Call:
    """A tool and its arguments. `by_person` marks one that only a person is meant to run."""

    def __init__(self, tool: str, *arguments: str, by_person: bool = False) -> None:
        self.tool, self.arguments, self.by_person = tool, arguments, by_person

    def __str__(self) -> str:
        words = (f'"{word}"' if " " in word else word for word in self.arguments)
        return " ".join((self.tool, *words))


class Fix(str):
    """Advice that names calls, which each front end can word for its reader.

    `Fix("Run ", Call("verify", uid), " again.")` is also the text "Run `verify 3fa9c210` again."
    """

    parts: tuple[str | Call, ...]

    def __new__(cls, *parts: str | Call) -> Fix:
        flat = [each for part in parts for each in getattr(part, "parts", [part])]
        fix = super().__new__(cls, "".join(f"`{p}`" if isinstance(p, Call) else p for p in flat))
        fix.parts = tuple(flat)
        return fix


class TropoError(Exception):
    """A cause and its fix. `details` become further keys of the `--json` output."""

    exit_code = 2

    def __init__(self, message: str, fix: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.details = details

    @property
    def line(self) -> int:
        return int(self.details.get("line", 1))


class BadInput(TropoError):
    """The call, or a file that it needs, cannot be understood."""


class Refused(TropoError):
    """The call was understood and a gate said no."""

    exit_code = 1


class Objection(NamedTuple):
    """One reason why a gate says no."""

    message: str
    fix: str


def as_lines(fixes: Iterable[str]) -> Fix:
    """Each fix once, on a line of its own."""
    parts = [part for fix in dict.fromkeys(fixes) for part in ("\n", fix)]
    return Fix(*parts[1:])


def refuse_if(objections: Iterable[Objection]) -> None:
    """Raise one refusal that lists every objection, so that nobody meets them one at a time."""
    found = list(dict.fromkeys(objections))
    if found:
        raise Refused(
            "\n".join(objection.message for objection in found),
            as_lines(objection.fix for objection in found),
            missing=[objection._asdict() for objection in found],
        )
