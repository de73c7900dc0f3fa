"""Run a served tool as the person to whom a link was given."""

import asyncio
import os
from contextlib import closing
from pathlib import Path
from typing import Any

from common.answers import Answer
from crew.runner import Runner, worker_command
from crew.worker import Request
from host import session
from store import links
from store.app_files import Link
from store.events import Actor

READ_SECONDS, ACT_SECONDS = 120, 3600  # an act may run a project's checks
_KEYS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "TROPO_KEY")


class Calls:
    def __init__(self, root: Path, starter: Actor) -> None:
        self._root, self._starter = root, starter
        self._runners: dict[tuple[str, bool], Runner] = {}
        self._reading = asyncio.Lock()  # a page asks for several pieces, and a worker costs memory
        self._whole_vault = asyncio.Lock()

    async def call(self, link: Link, name: str, arguments: dict[str, Any]) -> Answer:
        request = Request(name, arguments)
        if name == "validate" or arguments.get("piece") == "health":
            return await self._call_apart(link, request)
        who = (link["person"], link["is_proven"])
        if who not in self._runners:
            self._runners[who] = self._new_runner(*who)
        if "piece" not in arguments:
            return await self._runners[who].call_async(request, ACT_SECONDS)
        async with self._reading:
            return await self._runners[who].call_async(request, READ_SECONDS)

    async def warm_up(self) -> None:
        """So that the starter's first page does not wait for a process to start."""
        own = [link for link in links.current(self._root) if link["person"] == self._starter.uid]
        if own:
            await self.call(own[-1], "dashboard", {"piece": "queue"})

    async def announce(self) -> Answer:
        with closing(Runner(self._root, self._starter)) as runner:
            return await runner.call_async(Request("dashboard", ["--announce"]), READ_SECONDS)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    async def _call_apart(self, link: Link, request: Request) -> Answer:
        """One at a time, in a process that then ends and gives back the memory that it took."""
        async with self._whole_vault:
            with closing(self._new_runner(link["person"], is_proven=False)) as runner:
                return await runner.call_async(request, READ_SECONDS)

    def _new_runner(self, person: str, is_proven: bool) -> Runner:
        """Only whoever started the server has the use of its keys."""
        is_starter = person == self._starter.uid
        environment = {k: v for k, v in os.environ.items() if is_starter or k not in _KEYS}
        environment[session.BY_LINK] = session.SIGNING_LINK if is_starter and is_proven else "plain"
        command = worker_command(self._root, "serve.app.worker")
        return Runner(self._root, self._starter._replace(uid=person), environment, command)
