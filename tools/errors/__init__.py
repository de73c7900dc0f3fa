"""The failures that a tool reports on purpose. Anything else is a bug."""

import os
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

    def __new__(cls, *parts: str | Call) -> "Fix":
        flat = [each for part in parts for each in getattr(part, "parts", [part])]
        fix = super().__new__(cls, "".join(f"`{p}`" if isinstance(p, Call) else p for p in flat))
        fix.parts = tuple(flat)
        return fix

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]


SETUP_FIX = Fix(
    "Run ",
    Call("setup", by_person=True),
    " in the Studio. A cloned or moved Studio needs that once.",
)


class TropoError(Exception):
    """A cause and its fix. `details` become further keys of the `--json` output."""

    exit_code = 2

    def __init__(self, message: str, fix: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.details = details

    @property
    def gist(self) -> str:
        """A message's first line states the cause by itself. Further lines give particulars."""
        return self.message.partition("\n")[0]

    @property
    def line(self) -> int:
        return int(self.details.get("line", 1))


class BadInput(TropoError):
    """The call, or a file that it needs, cannot be understood."""


class Refused(TropoError):
    """The call was understood and a gate said no."""

    exit_code = 1


class Bug(TropoError):
    """The fault is ours."""

    exit_code = 3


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


def is_out_of_room(error: Exception) -> bool:
    name: str = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY"))


def explain(error: Exception) -> TropoError:
    """Any failure as a cause and a fix."""
    if isinstance(error, TropoError):
        return error
    if isinstance(error, ModuleNotFoundError):
        return BadInput(
            f"The Python package {error.name} is missing.", SETUP_FIX, package=error.name
        )
    if isinstance(error, UnicodeError):
        return BadInput("Some of the input is not UTF-8 text.", "Save or pass it as UTF-8.")
    if isinstance(error, RuntimeError) and "home directory" in str(error):  # from `expanduser`
        fix = "Correct the path. For a file whose own name begins with ~, put ./ before it."
        return BadInput("A path begins with ~ and names nobody's home folder.", fix)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        fix = "Check the path, its permissions and the free space, then run the command again."
        return BadInput(f"{place}{error.strerror or error}.", fix)
    if is_out_of_room(error):
        return BadInput(f"The index cannot be written: {error}.", "Free some disk space.")
    if os.environ.get("TROPO_DEBUG"):
        raise error
    return Bug(
        f"This is a bug in Tropo Studio: {type(error).__name__}: {error}",
        "Run the command again with TROPO_DEBUG=1 and report the traceback.",
    )
