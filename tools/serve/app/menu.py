"""The commands and arguments that the app serves. None names an actor, a key or a path of the host.

`rules.authority.guests` says what someone who is no principal may write with them.
"""

from argparse import Action
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from crew import toolbox
from errors import BadInput
from serve import command_schema
from serve.command_schema import Command, CommandLine
from serve.offers import Offer


class Served(NamedTuple):
    command: str
    arguments: str
    is_for_principals: bool = False  # it runs commands, or works on the whole Studio
    needs_an_argument: bool = False  # with none it would do a long job, which is not served


class Button(TypedDict):
    name: str
    arguments: dict[str, Any]


_PAGE = "limit offset"
_SERVED = (
    Served("board", f"scope type owner target rollup {_PAGE}"),
    Served("check_messages", f"ack {_PAGE}"),
    Served("measure", ""),
    Served("query", f"words type where all {_PAGE}"),
    Served("query_events", f"type actor recipient entry thread since until {_PAGE}"),
    Served("show", f"uid up down schema evidence {_PAGE}"),
    Served("validate", f"check {_PAGE}"),
    Served("dashboard", "piece link links revoke", needs_an_argument=True),
    Served("create", "type title set body"),
    Served("edit", "uid set add remove append body seen task drop"),
    Served("transition", "uid status reason"),
    Served("triage", ""),
    Served("triage list", f"inbox {_PAGE}"),
    Served("triage add", "text type to set"),
    Served("triage route", "uid to wait"),
    Served("triage promote", "uid title type to set"),
    Served("triage dismiss", "uid"),
    Served("emit_event", "type to body entry reply_required reply_to"),
    Served("memory show", "for"),
    Served("memory recall", f"for words {_PAGE}"),
    Served("memory add", "for text kind about"),
    Served("memory change", "for id text"),
    Served("memory drop", "for id"),
    Served("accept", f"uid all evidence seen try {_PAGE}", is_for_principals=True),
    Served("adopt", f"uid all dismiss seen {_PAGE}", is_for_principals=True),
    Served(
        "approve", f"uid reject lock unlock seen comment remember {_PAGE}", is_for_principals=True
    ),
    Served("bootstrap", "questions data", is_for_principals=True),
    Served("dispatch", "running stop plan project", is_for_principals=True, needs_an_argument=True),
    Served("groom", "apply", is_for_principals=True),
    Served("memory fold", "for", is_for_principals=True),
    Served("memory ratify", "for accept reject", is_for_principals=True),
    Served("rebuild", "only index_only", is_for_principals=True),
    Served("recycle", "uid reason restore", is_for_principals=True),
    Served("render", "", is_for_principals=True),
    Served("sync_harness", "", is_for_principals=True),
    Served("todo", _PAGE, is_for_principals=True),
    Served("verify", "uid verdict evidence", is_for_principals=True),
    Served("verify_log", "restore acknowledge reason", is_for_principals=True),
)
BY_NAME = {each.command.replace(" ", "_"): each for each in _SERVED}


@cache
def offer(root: Path, name: str) -> Offer:
    """Of a name in BY_NAME. Its tool is imported only now, so that a worker starts quickly."""
    tool_name, *words = BY_NAME[name].command.split()
    tool = toolbox.find(root, tool_name)
    if not BY_NAME[name].arguments:
        return Offer(tool, Command(tuple(words), "", ({},) * (len(words) + 1)))
    is_withheld = partial(_is_withheld, BY_NAME[name].arguments.split())
    commands = command_schema.commands(tool.parser(), is_withheld)
    return Offer(tool, next(each for each in commands if list(each.words) == words))


def button_for(root: Path, tool: str, argv: list[str]) -> Button | None:
    """The request that means this command line, if all of that is served."""
    name = next((n for n in ("_".join([tool, *argv[:1]]), tool) if n in BY_NAME), None)
    if name is None:
        return None
    served = offer(root, name)
    try:
        parsed = served.tool.parse(argv)
        given = {
            argument: getattr(parsed, action.dest)
            for argument, action in served.command.arguments.items()
            if getattr(parsed, action.dest) != action.default
        }
        line = CommandLine(served.command, given)
        is_whole = served.bound_to(line).parse(line.argv) == parsed
    except BadInput:
        return None
    return {"name": name, "arguments": given} if is_whole else None


def _is_withheld(served: list[str], words: tuple[str, ...], action: Action | None) -> bool:
    return action is not None and command_schema.name_of(action) not in served
