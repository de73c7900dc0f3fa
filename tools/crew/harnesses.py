"""The program in which an unattended run happens, as the settings give it."""

import os
import shlex
from typing import Any, NamedTuple

from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from host import processes
from rules.authority import principals
from rules.work.unattended import presets


class Harness(NamedTuple):
    name: str
    command: list[str]  # {prompt}, {scratch} and {folder} stand for paths
    state: list[str]  # the folders that it needs to write
    cost: str  # the key under which its JSON output gives the cost in dollars


def chosen(studio: Studio, reviewing: bool = False) -> Harness:
    """A harness is a command that runs as the owner, so only a principal's setting counts."""
    settings, stored = studio.settings, studio.peek_path("STUDIO.md")
    for name in ("harness", "review_harness", "harnesses", "hidden"):
        if stored and not principals.is_authorised(studio, stored, name):
            fix: str = Fix("Run ", Call("adopt", by_person=True), ".")
            raise Refused(f"No principal recorded `{name}` in STUDIO.md.", fix)
    time_limit(studio)
    own = settings["harnesses"] if isinstance(settings["harnesses"], dict) else {}
    known = presets(studio)["harnesses"] | own
    name = str(settings["harness"] or "")
    if reviewing and settings["review_harness"]:
        name = str(settings["review_harness"])
    if name not in known:
        cause = f"There is no harness called {name!r}." if name else "No harness is chosen."
        choose = Call("schedule", "setup", "--harness", "NAME", by_person=True)
        raise Refused(cause, Fix("Run ", choose, f" with one of: {', '.join(known)}."))
    given = known[name] if isinstance(known[name], dict) else {"command": known[name]}
    stated = {**presets(studio)["harnesses"].get(name, {}), **given}
    try:
        command, state = _words(stated.get("command")), _words(stated.get("state", []))
        program = processes.find_program(os.path.expanduser(command[0]))
    except (ValueError, IndexError):
        fix = "In STUDIO.md, give it a `command` and perhaps `state`, each a list of words."
        raise BadInput(f"The harness {name} cannot be read.", fix) from None
    if not program:
        raise Refused(f"{command[0]}, which runs {name}, is not on the PATH.", "Install it.")
    command[0] = os.path.abspath(program)
    return Harness(name, command, state, str(stated.get("cost", "")))


def time_limit(studio: Studio) -> int:
    seconds = studio.settings["run_seconds"]
    if type(seconds) is not int or seconds < 1:
        raise BadInput("`run_seconds` is not a whole number above 0.", "Correct it in STUDIO.md.")
    return seconds


def _words(value: Any) -> list[str]:
    words = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise ValueError(value)
    return words
