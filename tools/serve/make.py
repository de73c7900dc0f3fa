"""What every make target runs: `make.py VERB`. studio.mk puts all else in the environment.

`help` and `setup` come before there are any packages. Python 3.9, the system Python of macOS, must
get as far as listing the targets and saying that it is too old.
"""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

import io
import re
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path

from errors import BadInput, Call, TropoError
from formats.verbs.forms import Values
from formats.verbs.table import VERBS, Verb, by_group
from host import console

_EXTRA_PACKAGES = {
    "setup-ingest": ("-r", ".tropo/import/requirements.txt"),
    "setup-mcp": ("mcp>=2.4,<3",),
}


def main(verb: Verb) -> int:
    typed, goals, makefiles = _told("TYPED").split(), _told("GOALS").split(), _told("FILES").split()
    values = {name: os.environ.get(name, "") for name in (*typed, "TROPO_ACTOR")}
    values |= {"DRY": _told("DRY"), "OPEN": _told("OPEN")}
    try:
        # With several goals, or in a sub-make, a variable may be meant for another target.
        if goals == [verb.name] and os.environ.get("MAKELEVEL") == "1":
            _refuse_unread(verb, typed)
        if verb.forms:
            return _run(call_for(verb, values), verb.then)
        if verb.name == "help":
            _list_targets(makefiles)
        else:
            _set_up(verb)
    except TropoError as error:
        print(f"{error.message}\nFix: {error.fix}", file=sys.stderr)
        return error.exit_code
    return 0


def _told(name: str) -> str:
    """Taken out of the environment, so that nothing that a tool starts inherits it."""
    return os.environ.pop(f"TROPO_MAKE_{name}", "")


def _refuse_unread(verb: Verb, typed: list[str]) -> None:
    """Make ignores a variable that nothing reads, so a misspelt DRY would do the real thing."""
    unread = [name for name in sorted(set(typed) - verb.variables) if not _is_setting(name)]
    if unread:
        fix = f"It takes {verb.usage or 'no variables'}."
        raise BadInput(f"`make {verb.name}` does not take {', '.join(unread)}.", fix)


def _is_setting(name: str) -> bool:
    return name in ("KEY", "SHELL") or name.endswith("PYTHON") or name.startswith("TROPO_")


def call_for(verb: Verb, values: Values) -> Call:
    form = verb.form_for(values)
    if missing := form.lacks(values):
        raise BadInput(f"{missing[0]} is missing.", f"For example: make {verb.name} {verb.example}")
    return form.filled(values)


def _run(call: Call, then: str) -> int:
    # A tool that restarts under another interpreter repeats this command line.
    sys.argv = [os.path.join(sys.path[0], f"{call.tool}.py"), *call.arguments]
    tool = import_module(call.tool).TOOL
    if not then or os.environ.get("TROPO_SPOOL"):  # only `main` relays to a run's dispatcher
        tool.main()
    status: int = tool.execute(call.arguments)
    if status == 0:
        with redirect_stdout(io.StringIO()):
            status = import_module(then).TOOL.execute([])
    return status


def _list_targets(makefiles: list[str]) -> None:
    groups = {name: {v.name: v.help for v in verbs} for name, verbs in by_group().items()}
    targets = groups["Your own"] = {}
    for path in makefiles:
        with suppress(FileNotFoundError):  # make's list falls apart at a space in a name
            text = Path(path).read_text("utf-8", "replace")
            targets.update(re.findall(r"(?m)^([a-z-]+):.*## (.*)", text))
    blocks = (
        "\n".join([heading, *(f"  make {name:12} {text}" for name, text in group.items())])
        for heading, group in groups.items()
        if group
    )
    print("\n\n".join(blocks))


def _set_up(verb: Verb) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise BadInput("Python 3.11 or later is needed.", "make setup SYSTEM_PYTHON=python3.11")
    from host import installing

    installing.set_up(Path.cwd())
    if verb.name in _EXTRA_PACKAGES:
        installing.install(Path.cwd(), *_EXTRA_PACKAGES[verb.name])


if __name__ == "__main__":
    console.prepare()
    try:
        sys.exit(main(VERBS[sys.argv[1]]))
    except KeyboardInterrupt:
        sys.exit(130)
