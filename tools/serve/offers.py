"""What MCP offers: each command of the kernel's tools and the Studio's own, if not withheld."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from common.cli import Parser, Tool
from crew import toolbox
from formats import frontmatter
from serve import command_schema
from serve.command_schema import Command, CommandLine

PAGE, MAX_PAGE = 50, 100


class Listed(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]


class Offer(NamedTuple):
    tool: Tool
    command: Command

    @property
    def name(self) -> str:
        return "_".join((self.tool.name, *self.command.words)).replace("-", "_")

    @property
    def is_paged(self) -> bool:
        return {"limit", "offset"} <= self.command.arguments.keys()

    def bound_to(self, line: CommandLine) -> Tool:
        """The tool, with a parser that puts this line's values in the place of their tokens."""

        def declare(parser: Parser) -> None:
            self.tool.declare(parser)
            line.bind(parser)

        return self.tool._replace(declare=declare)

    def listed(self) -> Listed:
        prose = (self.tool.doc or "").partition("\n---")[0].partition("\nExample")[0].strip()
        if self.command.words:
            first_line = prose.partition("\n")[0]
            prose = f"{first_line} `{self.command.words[-1]}`: {self.command.summary}"
        schema = command_schema.schema(self.command)
        if self.is_paged:
            purpose = f"at most this many, up to {MAX_PAGE}; `next_offset` continues the list"
            schema["properties"]["limit"]["description"] = purpose
        return Listed(name=self.name, description=prose, input_schema=schema)


def policy(root: Path) -> Mapping[str, Any]:
    return frontmatter.parse(frontmatter.decode((root / ".tropo/mcp.md").read_bytes())).fields


def by_name(root: Path) -> dict[str, Offer]:
    withheld = {item for items in policy(root)["withheld"].values() for item in items}
    offers: dict[str, Offer] = {}
    for tool in _tools(root, withheld):
        is_withheld = partial(_is_withheld, withheld, tool.name)
        for command in command_schema.commands(tool.parser(), is_withheld):
            offer = Offer(tool, command)
            offers.setdefault(offer.name, offer)
    return offers


def _tools(root: Path, withheld: set[str]) -> Iterator[Tool]:
    for name, script in toolbox.scripts(root).items():
        if name in withheld or not toolbox.is_tool(script):
            continue
        try:
            tool = toolbox.load(script)
            tool.parser()
        except Exception as error:  # noqa: BLE001 - one broken tool must not hide the rest
            print(f"{script} is not offered: {error!r}", file=sys.stderr)
            continue
        header = (tool.doc or "").partition("\n---")[2].splitlines()
        if tool.root is None and "mcp: false" not in header:  # a `root` would name another Studio
            yield tool


def _is_withheld(
    withheld: set[str], tool: str, words: tuple[str, ...], action: argparse.Action | None
) -> bool:
    command = " ".join((tool, *words))
    if action is None:
        return command in withheld
    # A `--wait` that takes no time is a switch with another meaning.
    flags = [flag for flag in action.option_strings if flag != "--wait" or action.nargs != 0]
    return any({flag, f"{tool} {flag}", f"{command} {flag}"} & withheld for flag in flags)
