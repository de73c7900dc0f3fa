"""An argparse declaration as JSON Schema, and a JSON object as the command line that it means."""

import argparse
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from common.cli import natural, text_or_stdin
from errors import BadInput

Action = argparse.Action
Withheld = Callable[[tuple[str, ...], Action | None], bool]

_SHARED_FLAGS = {"--help", "--json", "--studio", "--as"}


class Command(NamedTuple):
    """A parser with no subcommands, or one subcommand with the arguments of those above it."""

    words: tuple[str, ...]
    summary: str
    levels: tuple[dict[str, Action], ...]  # the arguments before, between and after the words

    @property
    def arguments(self) -> dict[str, Action]:
        return {name: action for level in self.levels for name, action in level.items()}


def name_of(action: Action) -> str:
    flags = [flag for flag in action.option_strings if flag.startswith("--")]
    return flags[0][2:].replace("-", "_") if flags else action.dest


def commands(
    parser: argparse.ArgumentParser, withheld: Withheld, above: Command | None = None
) -> Iterator[Command]:
    """Without what is withheld, and without any command that cannot do without it."""
    above = above or Command((), "", ())
    branches, level = None, {}
    if withheld(above.words, None):
        return
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            branches = action
        elif _SHARED_FLAGS.intersection(action.option_strings):
            continue
        elif action.help != argparse.SUPPRESS and not withheld(above.words, action):
            level[name_of(action)] = action
        elif _is_required(action):
            return
    here = above._replace(levels=(*above.levels, level))
    if branches is None:
        yield here
        return
    summaries = {choice.dest: choice.help or "" for choice in branches._choices_actions}
    for word, branch in branches.choices.items():
        below = Command((*here.words, word), summaries.get(word, ""), here.levels)
        yield from commands(branch, withheld, below)


def schema(command: Command) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: _property(action) for name, action in command.arguments.items()},
        "required": [name for name, action in command.arguments.items() if _is_required(action)],
        "additionalProperties": False,
    }


def _is_required(action: Action) -> bool:
    return action.required and action.nargs not in ("?", "*")


def _is_list(action: Action) -> bool:
    return action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction)


def _property(action: Action) -> dict[str, Any]:
    kind = "integer" if action.type in (natural, int) else "string"
    shape: dict[str, Any] = {"type": "boolean" if action.nargs == 0 else kind}
    if action.choices:
        shape["enum"] = list(action.choices)
    if _is_list(action):
        shape = {"type": "array", "items": shape}
    purpose = "; ".join(part for part in (action.help or "").split("; ") if _applies(part))
    if action.metavar and "=" in action.metavar:
        shape["description"] = f"{action.metavar}: {purpose}"
    elif purpose:
        shape["description"] = purpose
    return shape


def _applies(advice: str) -> bool:
    """Advice about standard input or a leading dash is for the command line only."""
    return "stdin" not in advice and " -- " not in advice


class CommandLine:
    """The command line for a JSON object. It holds a token in the place of each value, and `bind`
    puts the values back, so that no text is ever taken for a flag, for `--` or for standard input.
    """

    def __init__(self, command: Command, given: Mapping[str, Any]) -> None:
        self.values: dict[str, str] = {}
        self.argv: list[str] = []
        if unknown := sorted(given.keys() - command.arguments.keys()):
            known = ", ".join(command.arguments) or "none"
            raise BadInput(f"There is no argument {unknown[0]!r}.", f"Use these: {known}.")
        for depth, level in enumerate(command.levels):
            self._add_positionals(level, given)
            for name, action in level.items():
                if action.option_strings and given.get(name) is not None:
                    self._add_option(name, action, given[name])
            self.argv += command.words[depth : depth + 1]

    def as_typed(self) -> list[str]:
        """With the values in place, to show to a person."""
        return [re.sub(r"\0\d+", lambda token: self.values[token[0]], word) for word in self.argv]

    def bind(self, parser: argparse.ArgumentParser) -> None:
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for branch in set(action.choices.values()):
                    self.bind(branch)
            elif action.nargs != 0:
                action.type = self._converter(action.type)

    def _converter(self, declared: Any) -> Callable[[str], Any]:
        convert = str if declared in (None, text_or_stdin) else declared

        def restore(token: str) -> Any:
            text = self.values.get(token, token)
            try:
                return convert(text)
            except ValueError:
                raise argparse.ArgumentTypeError(f"{text!r} is not a valid value") from None

        return restore

    def _add_positionals(self, level: dict[str, Action], given: Mapping[str, Any]) -> None:
        skipped = None
        for name, action in level.items():
            if action.option_strings:
                continue
            if given.get(name) is None:
                skipped = skipped or name
            elif skipped:
                raise BadInput(f"`{name}` needs `{skipped}`.", f"Give `{skipped}` too.")
            else:
                self.argv += self._tokens(name, action, given[name])

    def _add_option(self, name: str, action: Action, value: Any) -> None:
        flag = action.option_strings[0]
        if action.nargs == 0:
            if not isinstance(value, bool):
                raise BadInput(f"`{name}` is a switch.", "Give true or false.")
            if value:
                self.argv.append(flag)
        elif isinstance(action, argparse._AppendAction):
            self.argv += (f"{flag}={token}" for token in self._tokens(name, action, value))
        elif tokens := self._tokens(name, action, value):
            self.argv += [flag, *tokens]

    def _tokens(self, name: str, action: Action, value: Any) -> list[str]:
        items = value if isinstance(value, list) and _is_list(action) else [value]
        tokens = []
        for item in items:
            if type(item) not in (str, int, float) or "\0" in str(item):
                kind = "a list of texts" if _is_list(action) else "one text or number"
                raise BadInput(f"`{name}` takes {kind}, with no NUL.", "See the input schema.")
            tokens.append(f"\0{len(self.values)}")
            self.values[tokens[-1]] = str(item)
        return tokens
