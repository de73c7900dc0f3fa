"""Read the ordinary arguments that follow `tropo VERB`."""

import argparse
import os
import shlex
from typing import NoReturn

from errors import BadInput, Call
from formats.verbs import options
from formats.verbs.table import Verb

_SHARED = ("--as", "--studio")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{self.prog}: {message}.", f"Usage: {self.usage}")


def call_for(verb: Verb, arguments: list[str], actor: str) -> Call:
    usage = f"tropo {verb.name} {options.usage(verb)}".strip()
    parser = _Parser(f"tropo {verb.name}", usage, add_help=False, allow_abbrev=False)
    given, shared = _read(parser, verb, arguments)
    if "REPO" in given:  # a stored path is read from the Studio, and this one was typed here
        given["REPO"] = [_from_here(path) for path in given["REPO"]]
    values = {"TROPO_ACTOR": actor} | {name: texts[0] for name, texts in given.items()}
    if not verb.forms:
        return Call(verb.name)
    form = verb.form_for(values)
    if missing := form.lacks(values):
        example = dict(each.split("=", 1) for each in shlex.split(verb.example))
        typed = shlex.join(["tropo", verb.name, *options.arguments(verb, example)])
        raise BadInput(f"{missing[0]} is missing.", f"For example: {typed}")
    call = form.filled(values, {name: texts[1:] for name, texts in given.items()})
    return Call(call.tool, *shared, *call.arguments)


def _read(
    parser: _Parser, verb: Verb, arguments: list[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Each variable's values, and the flags that every tool takes."""
    known = options.options(verb)
    for name, option in known.items():
        if option.switch_to:
            parser.add_argument(
                *option.flags, dest=name, action="append_const", const=option.switch_to
            )
        else:
            parser.add_argument(*option.flags, dest=name, action="append")
    for flag in _SHARED:
        parser.add_argument(flag, dest=flag)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("bare", nargs="*")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parsed = vars(parser.parse_intermixed_args(arguments[:end]))
    given = {name: parsed[name] for name in known if parsed[name]}
    bare = [*parsed["bare"], *arguments[end + 1 :]]
    free = [name for name in options.operands(verb) if name not in given]
    if len(bare) > len(free):
        parser.error(f"{bare[len(free)]!r} is one argument too many; text goes in quotes")
    given |= {name: [text] for name, text in zip(free, bare, strict=False)}
    shared = [f"{flag}={parsed[flag]}" for flag in _SHARED if parsed[flag]]
    return given, [*shared, "--json"] if parsed["json"] else shared


def _from_here(path: str) -> str:
    return path if not path or path.startswith("~") else os.path.abspath(path)
