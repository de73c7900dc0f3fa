"""The process in which a runner's calls are made, one after another."""

import gc
import io
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from common.answers import Answer
from common.cli import Tool
from common.resident import Resident
from crew import toolbox
from errors import BadInput
from host import workers


class Request(NamedTuple):
    tool: str
    arguments: list[str] | dict[str, Any]  # by name only for a front end's own worker
    stdin: str = ""


class Worker:
    """Make it before any tool is imported, since an import may print.

    A resident one watches the vault and keeps the index open, which repays many reads.
    """

    def __init__(self, resident: Resident | None = None) -> None:
        self._requests, self._answers = workers.private_pipes()
        self.resident = resident

    def serve(self, answer: Callable[[Request], Answer]) -> None:
        """Until the runner has gone."""
        gc.freeze()  # the code loaded so far stays, so no collection need walk it
        for line in self._requests:
            request = Request(*json.loads(line))
            sys.stdin = io.StringIO(request.stdin)
            try:
                reply = json.dumps(answer(request))
            except Exception as error:  # noqa: BLE001 - what fails before or after the tool's run
                reply = json.dumps(Answer.failed(error))
            self._answers.write(reply.encode() + b"\n")
            self._answers.flush()
            gc.collect(1)  # now, or a thousand calls' garbage would hold up one of them
            if self.resident:
                self.resident.wait_for(self._requests)

    def run(self, tool: Tool, argv: Sequence[str]) -> Answer:
        if not self.resident:
            return tool.answer(argv)
        answer = tool.answer(argv, open_studio=self.resident.studio)
        if answer.status or not toolbox.is_the_kernels(Path(tool.file)):
            self.resident.tidy()
        return answer


def main() -> None:
    """Serve any tool of the Studio in the current folder, with a command line's arguments."""
    root = Path.cwd()
    worker = Worker()

    def answer(request: Request) -> Answer:
        if any("\0" in word for word in request.arguments):  # as no command line could
            raise BadInput("An argument holds a NUL.", "Leave it out.")
        return worker.run(toolbox.find(root, request.tool), list(request.arguments))

    worker.serve(answer)
