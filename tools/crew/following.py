"""Follow one process of a harness through the files that it writes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from crew.harnesses import Harness
from crew.live import MAX_TEXT, Live
from formats.streams.updates import SETBACKS, Update, Usage
from host import clock, files

# For a harness that has no stream and gives no `limit`, once it has failed.
_USUAL_LIMIT = re.compile(
    r"(usage|rate)[ -]limit (reached|exceeded)|hit your (usage )?limit|quota exceeded"
    r"|429 too many requests",
    re.IGNORECASE,
)
_JSON_LINE = re.compile(r"^(\{.*)$", re.MULTILINE)


class _Growing:
    def __init__(self, path: Path) -> None:
        self._path, self._position, self._unfinished = path, 0, b""

    def more(self, is_last: bool = False) -> str:
        """The lines that were finished since the last call."""
        with suppress(OSError), open(os.open(self._path, files.READ_AT_ONCE), "rb") as file:
            file.seek(self._position)
            added = file.read(max(0, os.fstat(file.fileno()).st_size - self._position))
            self._position += len(added)
            self._unfinished += added
        end = len(self._unfinished) if is_last else self._unfinished.rfind(b"\n") + 1
        finished, self._unfinished = self._unfinished[:end], self._unfinished[end:]
        return finished.decode(errors="replace")


class Follower:
    """`state` is the harness's first state folder, and `before` is as a `Driver` has it."""

    def __init__(
        self,
        harness: Harness,
        live: Live,
        outputs: tuple[Path, Path],
        state: Path | None,
        before: Usage,
    ) -> None:
        self.driver = harness.driver(clock.now(), before, harness.cost)
        self.trouble: Update | None = None  # its last word, if that was a failure or a setback
        self.has_worked = False  # whether a model has answered, as far as its stream shows
        self.last_output = ""
        self._harness, self._live, self._state, self._spent = harness, live, state, live.usage
        self._stdout, self._stderr = map(_Growing, outputs)
        self._diary: _Growing | None = None

    def catch_up(self, is_last: bool = False) -> None:
        updates = self._from_diary()
        for number, part in enumerate(_JSON_LINE.split(self._stdout.more(is_last))):
            updates += self.driver.read(part) if number % 2 else _output(part)
        self._note([*updates, *_output(self._stderr.more(is_last))])

    def finish(self, exit_code: int) -> None:
        self.catch_up(is_last=True)
        self._note([*self._from_diary(), *self.driver.ended(exit_code)])
        pattern = self._harness.limit or (_USUAL_LIMIT if exit_code and not self.trouble else None)
        said = f"{self.last_output}\n{self.trouble['text'] if self.trouble else ''}"
        if pattern and (found := pattern.search(said)):
            line = said[said.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
            self._note([Update(kind="limit", text=line)])

    def _from_diary(self) -> list[Update]:
        if not self._diary and self._state and self.driver.conversation and self.driver.diary():
            found = max(self._state.glob(self.driver.diary()), default=None)
            self._diary = _Growing(found) if found else None
        lines = self._diary.more().split("\n") if self._diary else []
        return [update for line in lines for update in self.driver.read_diary(line)]

    def _note(self, updates: Iterable[Update]) -> None:
        updates = list(updates)
        for update in updates:
            if update["kind"] in ("failure", *SETBACKS):
                # Being interrupted for a failed login is then reported as a failure too.
                if update["kind"] != "failure" or not self.trouble:
                    self.trouble = update
            elif update["kind"] in ("text", "tool"):
                self.trouble, self.has_worked = None, True
            elif update["kind"] == "output":
                self.last_output = f"{self.last_output}\n{update['text']}"[-MAX_TEXT:]
        self._live.count(self._spent.plus(self.driver.usage))
        self._live.tell(updates)


def _output(text: str) -> list[Update]:
    return [Update(kind="output", text=text.strip())] if text.strip() else []
