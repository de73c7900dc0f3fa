"""The help and the shell completion of `tropo`, both from the table of verbs."""

import textwrap
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from errors import BadInput
from formats.verbs import options
from formats.verbs.table import VERBS, Verb, by_group

_SHARED_FLAGS = ("--as", "--help", "--json", "--studio")
# Each asks `tropo --complete`, with the words so far, so it never goes out of date.
_SCRIPTS = {
    "bash": """_tropo() { COMPREPLY=($(tropo --complete "${COMP_WORDS[@]:1:COMP_CWORD}")); }
complete -o default -F _tropo tropo""",
    "zsh": """_tropo() { compadd -- $(tropo --complete "${(@)words[2,CURRENT]}") || _files; }
compdef _tropo tropo""",
    "fish": """function __tropo
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    tropo --complete $words[2..] "$current"
end
complete -c tropo -a '(__tropo)'""",
}


def overview(tools: Collection[str]) -> str:
    lines = ["Usage: tropo VERB [ARGUMENTS]. Alone, it shows what needs you and what is running."]
    for heading, verbs in by_group().items():
        lines += ["", heading, *(f"  {verb.name:13} {verb.summary}" for verb in verbs)]
    names = textwrap.fill(", ".join(sorted(tools)), 96, initial_indent="  ", subsequent_indent="  ")
    lines += ["", "Tools, for agents and scripts", names, ""]
    lines.append(
        "`tropo help VERB` gives its arguments. `tropo completion bash|zsh|fish` completes."
    )
    return "\n".join(lines)


def of_verb(verb: Verb) -> str:
    lines = [f"Usage: tropo {verb.name} {options.usage(verb)}".strip(), "", f"{verb.summary}."]
    tools = dict.fromkeys(form.tool for form in verb.forms)
    lines += (f"It runs the tool {tool}: see `tropo {tool} --help`." for tool in tools)
    return "\n".join(lines)


def completion_script(shell: str) -> str:
    if shell not in _SCRIPTS:
        fix = 'Name bash, zsh or fish. In ~/.bashrc, for example: eval "$(tropo completion bash)"'
        raise BadInput(f"There is no completion for {shell or 'an unnamed shell'}.", fix)
    return _SCRIPTS[shell]


def completions(words: list[str], tools: dict[str, Path]) -> list[str]:
    """What the last word may become."""
    *before, begun = words or [""]
    choices: Collection[str] = ()
    if before in ([], ["help"]):
        choices = {*VERBS, *tools, "completion"}
    elif before == ["completion"]:
        choices = _SCRIPTS
    elif begun.startswith("-"):
        choices = {*_SHARED_FLAGS, *_flags_of(before, tools)}
    return sorted(choice for choice in choices if choice.startswith(begun))


def _flags_of(words: list[str], tools: dict[str, Path]) -> list[str]:
    name, flags = words[0], []
    if name in VERBS:
        flags += [option.flags[0] for option in options.options(VERBS[name]).values()]
    if name in tools and (Path(__file__).parents[1] / f"{name}.py").exists():
        from serve import command_schema

        parser = import_module(name).TOOL.parser()
        for command in command_schema.commands(parser, lambda words, action: False):
            if set(command.words) <= set(words):
                flags += [f for action in command.arguments.values() for f in action.option_strings]
    return flags
