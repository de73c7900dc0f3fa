"""Run the real tools for scripted actors, hold each to its exit code, and narrate."""

import contextlib
import io
import os
import shlex
import tempfile
import textwrap
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TextIO
from unittest import mock

from common import terminal
from common.answers import Answer, Result
from crew import toolbox
from errors import Bug

_WIDTH = 100
_COLOURS = {"ada": "yellow", "mason": "cyan", "vera": "blue"}
_GIT_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "ada",
    "GIT_COMMITTER_NAME": "ada",
    "EMAIL": "ada@example.invalid",
}


class Stage:
    def __init__(self, root: Path, out: TextIO | None) -> None:
        self.root, self.out = root, out
        self.uids: dict[str, str] = {}  # by the name that the script uses
        self.opened = self.time = datetime.now(UTC)

    def set_clock(self, days_ago: float) -> None:
        self.time = self.opened - timedelta(days=days_ago)

    def run(self, actor: str, tool: str, *arguments: str) -> Result:
        """A command off stage, which must succeed."""
        return self._answer(actor, tool, (*arguments, "--json"), 0).result

    def show(self, actor: str, tool: str, *arguments: str, code: int = 0, only: str = "") -> None:
        """A command and its output. `only` names the one section of a long output to print."""
        output = _as_text(self._answer(actor, tool, arguments, code))
        command = shlex.join([tool, *arguments]).replace("\n", "\n    ")
        self._print(f"  {self._styled(f'{actor}$', _COLOURS[actor])} {command}")
        lines = _section(output, only) if only else output.splitlines()
        for line in filter(None, lines):
            colour = "red" if code else "green"
            self._print(*(self._styled(part, colour) for part in _wrapped(line)))

    def chapter(self, title: str) -> None:
        self._print("", self._styled(title, "bold"))

    def say(self, text: str) -> None:
        self._print(*textwrap.wrap(text, _WIDTH))

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8")

    def replace(self, path: str, old: str, new: str) -> None:
        self.write(path, (self.root / path).read_text(encoding="utf-8").replace(old, new))

    def _answer(self, actor: str, tool: str, arguments: tuple[str, ...], expected: int) -> Answer:
        """In this process, since the tools must see the script's clock."""
        self.time = min(self.time + timedelta(minutes=2), self.opened)
        argv = [*arguments, "--studio", str(self.root), "--as", actor]
        no_terminal = io.StringIO()  # or the tools would colour their text and draw progress bars
        with contextlib.redirect_stdout(no_terminal), contextlib.redirect_stderr(no_terminal):
            answer = toolbox.find(self.root, tool).answer(argv)
        if answer.status != expected:
            raise Bug(
                f"The demo stopped: `{shlex.join([tool, *arguments])}` exited with "
                f"{answer.status}, not {expected}.\n{_as_text(answer)}",
                f"Report this output. The unfinished Studio is in {self.root}.",
            )
        return answer

    def _styled(self, text: str, name: str) -> str:
        return terminal.style(text, name) if self.out and self.out.isatty() else text

    def _print(self, *lines: str) -> None:
        if self.out:
            print(*lines, sep="\n", file=self.out, flush=True)


@contextlib.contextmanager
def set_stage(root: Path, out: TextIO | None) -> Iterator[Stage]:
    """The tools get the script's clock, and none of the user's settings, pins or repositories."""
    stage = Stage(root, out)
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("TROPO_", "GIT_"))}
    kept |= {"GIT_CEILING_DIRECTORIES": str(root.resolve().parent), **_GIT_SETTINGS}
    with (
        tempfile.TemporaryDirectory() as config,
        mock.patch.dict(os.environ, kept | {"XDG_CONFIG_HOME": config}, clear=True),
        mock.patch("host.clock.now", lambda: stage.time),
    ):
        yield stage


def _as_text(answer: Answer) -> str:
    return "\n".join(filter(None, (answer.text, answer.complaint)))


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(
        line, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False
    )


def _section(output: str, heading: str) -> list[str]:
    start = output.index(heading)
    return ["[…]", *output[start:].partition("\n## ")[0].splitlines(), "[…]"]
