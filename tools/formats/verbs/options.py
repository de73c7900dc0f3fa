"""A verb's variables as ordinary arguments: `TEXT=Hi DUE=friday` is `Hi --due friday`.

Each variable is an option of its own name. Those with which the usage begins may also stand bare.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from formats.verbs.forms import Values, is_on
from formats.verbs.table import Verb

_TAKEN = ("--as", "--json", "--studio", "--help", "--set")


class Option(NamedTuple):
    variable: str
    flags: list[str]  # the first is the one to show
    switch_to: str  # what a switch sets its variable to; empty if the option takes a value
    sample: str


def options(verb: Verb) -> dict[str, Option]:
    """By variable, in the order of the usage. The tool's own flag serves too, where it is free."""
    samples = dict(re.findall(r'\b([A-Z_]+)=("[^"]*"|[^\s\],]*(?:,\w+)*)', verb.usage))
    words = {word.variable: word for form in reversed(verb.forms) for word in form.words}
    taken = {*_TAKEN, *map(_flag, verb.variables)}
    found = {}
    for name in (*samples, *sorted(verb.variables - samples.keys())):
        word = words[name]
        flags = [] if _flag(name) in _TAKEN else [_flag(name)]
        tools_flag = word.text.partition("=")[0]
        if word.is_flag and tools_flag not in taken:
            taken.add(tools_flag)
            flags.insert(0 if word.is_switch else 1, tools_flag)
        switch_to = "yes" if word.is_switch else ""
        if word.is_switch and is_on(name, {}):
            flags, switch_to = [f"--no-{name.lower()}"], "no"
        found[name] = Option(name, flags, switch_to, samples.get(name, name))
    return found


def _flag(variable: str) -> str:
    return "--" + variable.lower().replace("_", "-")


def operands(verb: Verb) -> list[str]:
    """The variables before the usage's first bracket or `or`; if there are none, its first."""
    needed = re.findall(r"\b([A-Z_]+)=", re.split(r"\[| or ", verb.usage)[0])
    names = needed or re.findall(r"\b([A-Z_]+)=", verb.usage)[:1]
    known = options(verb)
    return [name for name in names if not known[name].switch_to]


def arguments(verb: Verb, values: Values) -> list[str]:
    """What follows the verb's name to give it these values."""
    left, words = dict(values), []
    for name in operands(verb):
        if name not in left or left[name].startswith("-"):
            break
        words.append(left.pop(name))
    for name, option in options(verb).items():
        if name not in left:
            continue
        if option.switch_to:
            words.append(option.flags[0])
        elif left[name].startswith("-"):
            words.append(f"{option.flags[0]}={left[name]}")
        else:
            words += [option.flags[0], left[name]]
    return words


def usage(verb: Verb) -> str:
    bare = operands(verb)
    words = [f"[{name}]" if verb.usage.startswith("[") else name for name in bare]
    for name, option in options(verb).items():
        if name not in bare:
            value = "" if option.switch_to else f" {option.sample}"
            words.append(f"[{option.flags[0]}{value}]")
    return " ".join(words)
