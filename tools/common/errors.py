"""The failures that a tool reports on purpose. Anything else is a bug."""

from collections.abc import Iterable
from typing import Any, NamedTuple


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


def refuse_if(objections: Iterable[Objection]) -> None:
    """Raise one refusal that lists every objection, so that nobody meets them one at a time."""
    found = list(dict.fromkeys(objections))
    if found:
        raise Refused(
            "\n".join(objection.message for objection in found),
            "\n".join(dict.fromkeys(objection.fix for objection in found)),
            missing=[objection._asdict() for objection in found],
        )
