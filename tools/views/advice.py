"""A fix for a person: words that run as written from the Studio's root, and calls for buttons."""

import shlex
from typing import TypedDict

from common.studio import Studio
from common.verbs import worded
from errors import Call, Fix, Objection
from host.environment import SYSTEM_PYTHON

_PLACEHOLDERS = {
    *("DATE", "FILE", "GIT_REV", "MODEL", "NAME", "PATH", "PROJECT", "QUERY", "ROLE", "SOURCE"),
    *("TEXT", "TITLE", "UID", "WHY", "WORDS", "why", "…", "pass|fail", "agent|human"),
}


class Remedy(TypedDict):
    tool: str
    arguments: list[str]
    placeholders: list[int]  # the arguments, by position, that a person must fill in first
    command: str  # as it is typed, and as it stands between backticks in the fix


class Lack(TypedDict):
    message: str
    fix: str
    calls: list[Remedy]  # those that the fix names, in its order


def remedy(studio: Studio, call: Call) -> Remedy:
    values = (argument.rpartition("=")[2] for argument in call.arguments)
    return {
        "tool": call.tool,
        "arguments": list(call.arguments),
        "placeholders": [place for place, value in enumerate(values) if value in _PLACEHOLDERS],
        "command": _command(studio, call),
    }


def remedies(studio: Studio, fix: str) -> list[Remedy]:
    return [remedy(studio, call) for call in fix.calls] if isinstance(fix, Fix) else []


def text(studio: Studio, fix: str) -> str:
    parts = fix.parts if isinstance(fix, Fix) else (fix,)
    return "".join(f"`{_command(studio, p)}`" if isinstance(p, Call) else p for p in parts)


def lack(studio: Studio, objection: Objection) -> Lack:
    message, fix = objection
    return {"message": message, "fix": text(studio, fix), "calls": remedies(studio, fix)}


def _command(studio: Studio, call: Call) -> str:
    """A verb where one does the same. A tool is not on the PATH, and must be told who acts."""
    as_verb = worded(Call(call.tool, *call.arguments, by_person=True))
    if as_verb != str(call):
        return as_verb
    words = [SYSTEM_PYTHON, f".tropo/tools/{call.tool}.py", *call.arguments]
    if "--as" not in call.arguments:
        principals = studio.actors.principals()
        words += ["--as", principals[0].name if len(principals) == 1 else "NAME"]
    return shlex.join(words)
