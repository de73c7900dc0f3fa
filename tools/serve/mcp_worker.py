"""MCP's worker: it calls what is offered, with arguments by name, and a list a page at a time."""

import sys
from pathlib import Path
from typing import Any

from common.answers import Answer
from common.resident import Resident
from common.verbs import worded
from crew.worker import Request, Worker
from serve.command_schema import CommandLine
from serve.mcp_menu import Menu
from serve.offers import MAX_PAGE, PAGE, Offer

LIST_OFFERS = Request("", [])  # a client's arguments are never a list


def work(root: Path, chosen: str) -> None:
    worker = Worker(Resident(root))
    if worker.resident and (warning := worker.resident.warning):
        print(f"{warning.message}\nFix: {worded(warning.fix)}", file=sys.stderr)
    menu = Menu(root, chosen)

    def answer(request: Request) -> Answer:
        if not isinstance(request.arguments, dict):
            return Answer(0, {"tools": menu.listed()})
        offer = menu.offer(request.tool)
        if offer.is_paged:
            return _call_for_page(worker, offer, request.arguments)
        return _call(worker, offer, request.arguments)

    worker.serve(answer)


def _call(worker: Worker, offer: Offer, given: dict[str, Any]) -> Answer:
    line = CommandLine(offer.command, given)
    return worker.run(offer.bound_to(line), ["--json", *line.argv])


def _call_for_page(worker: Worker, offer: Offer, given: dict[str, Any]) -> Answer:
    limit = given.get("limit")
    if limit is None:
        limit = min(offer.command.arguments["limit"].default, PAGE)
    elif str(limit).isdecimal():  # anything else is for the tool to refuse
        limit = min(int(limit), MAX_PAGE)
    answer = _call(worker, offer, given | {"limit": limit})
    total = answer.result.get("total")
    if isinstance(total, int):
        following = int(given.get("offset") or 0) + int(limit)
        answer.result.setdefault("next_offset", following if following < total else None)
    return answer
