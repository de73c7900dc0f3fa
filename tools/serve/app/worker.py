"""The process in which one person's calls through the app are made."""

from functools import partial
from pathlib import Path
from typing import Any

from common.answers import Answer, Result
from common.cli import Arguments, Tool
from common.resident import Resident
from common.studio import Studio
from common.verbs import worded
from crew.worker import Request, Worker
from errors import BadInput, Call, Refused
from serve.app import menu
from serve.command_schema import CommandLine


def main() -> None:
    root = Path.cwd()
    worker = Worker(Resident(root, trusts_watcher=True))
    worker.serve(partial(_answer, worker, root))


def _answer(worker: Worker, root: Path, request: Request) -> Answer:
    assert isinstance(request.arguments, dict)
    offer, served = menu.offer(root, request.tool), menu.BY_NAME[request.tool]
    line = CommandLine(offer.command, request.arguments)
    if served.needs_an_argument and not line.argv:
        raise BadInput("That needs an argument here.", f"Give one of: {served.arguments}.")
    run = partial(_run_as_person, offer.tool, served)
    answer = worker.run(offer.bound_to(line)._replace(run=run), ["--json", *line.argv])
    if answer.result.get("unsigned"):
        call = Call(offer.tool.name, *line.as_typed(), by_person=True)
        answer.result["command"] = worded(call)
    if request.arguments.get("piece") == "health" and not answer.status:
        _add_buttons(root, answer.result["piece"])
    return answer


def _run_as_person(tool: Tool, served: menu.Served, studio: Studio, args: Arguments) -> Result:
    """Even a read is refused to someone who has left since they were let in."""
    person = studio.actors.acting(args.actor)
    if served.is_for_principals and not person.principal:
        message = f"In the app, only a principal may run `{served.command}`."
        raise Refused(message, "Ask a principal.", forbidden=True)
    return tool.run(studio, args)


def _add_buttons(root: Path, health: dict[str, Any]) -> None:
    for group in health["groups"]:
        for finding in group["findings"]:
            for call in finding["calls"]:
                call["button"] = menu.button_for(root, call["tool"], call["arguments"])
