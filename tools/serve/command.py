"""What `tropo` runs: a verb with ordinary arguments, or a tool by its name.

An installed package of any version may call `main`, so its signature stays as it is.
"""

import json
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from errors import BadInput, Call, TropoError
from formats.verbs.table import VERBS, Verb
from host import console, environment, processes, session

THE_PRINCIPAL = "@principal"
# These bring a kernel to a Studio, so they run from the package.
FROM_PACKAGE = ("new_studio", "update_kernel")
_SHARED_FLAGS = ("--as", "--json", "--studio")
_OWN_KERNEL = Path(__file__).resolve().parents[1]


class Command:
    def __init__(self, studio: Path | None, packaged: Path) -> None:
        self.studio, self.packaged = studio, packaged
        self.kernel = studio.resolve() / ".tropo/tools" if studio else packaged
        folders = [studio / "vault/tools", self.kernel] if studio else [packaged]
        self.tools = {script.stem: script for folder in folders for script in folder.glob("*.py")}
        self.tools |= {name: packaged / f"{name}.py" for name in FROM_PACKAGE}
        self.tools.pop("common", None)

    def run(self, name: str, arguments: list[str]) -> int:
        verb = VERBS.get(name)
        if name in self.tools:
            if _is_persons(arguments):
                os.environ.setdefault("TROPO_ACTOR", THE_PRINCIPAL)
                if verb and self._means_the_verb(name, arguments):
                    return self._run_verb(verb, arguments)
            return self._start(Call(name, *arguments))
        if name in ("", "help", "-h", "--help", "completion", "--complete"):
            return self._guide(name, arguments)
        if name == "--version":
            print((self.packaged.parent / "kernel/VERSION").read_text("utf-8").strip())
            return 0
        if verb is None:
            raise _unknown(name, [*VERBS, *self.tools, "completion"])
        return self._run_verb(verb, arguments)

    def _means_the_verb(self, name: str, arguments: list[str]) -> bool:
        """Whatever a tool of that name understands is the tool's, and a Studio's own has it all."""
        if self.tools[name].parent != self.kernel or _asks_for_help(arguments):
            return False
        if not arguments:
            return True
        try:
            import_module(name).TOOL.parse(arguments)
        except BadInput:
            return True
        return False

    def _run_verb(self, verb: Verb, arguments: list[str]) -> int:
        from serve import guide, verb_arguments

        if _asks_for_help(arguments):
            print(guide.of_verb(verb))
            return 0
        actor = os.environ.setdefault("TROPO_ACTOR", THE_PRINCIPAL)
        call = verb_arguments.call_for(verb, arguments, actor)
        if not verb.forms:
            return self._set_up(verb)
        if not verb.then or os.environ.get("TROPO_SPOOL"):
            return self._start(call)
        status = processes.run_attached(self._command_line(call))
        return status or processes.run(self._command_line(Call(verb.then))).exit_code

    def _set_up(self, verb: Verb) -> int:
        if self.studio is None:
            raise BadInput("This folder is not inside a Studio.", "Make one with `tropo init`.")
        os.chdir(self.studio)
        processes.become([sys.executable, str(_OWN_KERNEL / "serve/make.py"), verb.name])

    def _guide(self, name: str, arguments: list[str]) -> int:
        from serve import guide

        if name == "" and self.studio and self.kernel == _OWN_KERNEL:
            return self._start(Call("todo", "--glance", *arguments))
        if name == "completion":
            print(guide.completion_script(" ".join(arguments)))
        elif name == "--complete":
            print("\n".join(guide.completions(arguments, self.tools)))
        elif name == "help" and arguments and not arguments[0].startswith("-"):
            if arguments[0] not in VERBS:
                return self.run(arguments[0], ["--help"])
            print(guide.of_verb(VERBS[arguments[0]]))
        else:
            print(guide.overview(self.tools))
        return 0

    def _start(self, call: Call) -> int:
        processes.become(self._command_line(call))

    def _command_line(self, call: Call) -> list[str]:
        if call.tool not in self.tools:
            raise BadInput(f"This Studio's kernel has no {call.tool}.", "Run `tropo update`.")
        python = sys.executable
        if self.studio and call.tool not in FROM_PACKAGE:
            own = self.studio / environment.INTERPRETER  # which has what `setup-mcp` installs
            python = str(own) if own.exists() else python
        return [python, str(self.tools[call.tool]), *call.arguments]


def _flags(arguments: list[str]) -> list[str]:
    return arguments[: arguments.index("--")] if "--" in arguments else arguments


def _asks_for_help(arguments: list[str]) -> bool:
    return not {"-h", "--help"}.isdisjoint(_flags(arguments))


def _is_persons(arguments: list[str]) -> bool:
    on_terminal = os.isatty(0) and os.isatty(1) and console.is_real(0)
    return on_terminal and not session.harness_mark() and "--json" not in _flags(arguments)


def _unknown(name: str, known: Iterable[str]) -> BadInput:
    from difflib import get_close_matches

    near = [f"`tropo {each}`" for each in get_close_matches(name, dict.fromkeys(known), 2)]
    guess = f"Did you mean {' or '.join(near)}? " if near else ""
    return BadInput(f"There is no verb or tool named {name!r}.", f"{guess}`tropo help` lists all.")


def _name_first(arguments: list[str]) -> tuple[str, list[str]]:
    """The flags that every tool takes may also come before its name."""
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in _SHARED_FLAGS:
        start += 2 if arguments[start] in ("--as", "--studio") else 1
    name, *rest = arguments[start:] or [""]
    return name, [*arguments[:start], *rest]


def main(arguments: list[str], studio: Path | None, packaged: Path) -> int:
    console.prepare()
    os.environ[session.TROPO_TYPED] = "1"
    name, rest = _name_first(arguments)
    try:
        return Command(studio, packaged).run(name, rest)
    except TropoError as error:
        if "--json" in _flags(arguments):
            print(json.dumps({"error": {"message": error.message, "fix": error.fix}}))
        else:
            print(f"{error.message}\nFix: {error.fix}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
