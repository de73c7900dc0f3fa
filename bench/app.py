"""Time the running app: a read, a write, its first page, and a change on its way to a page."""

import http.client
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from timeit import timeit
from typing import Any, NamedTuple

from bench import timing
from host import environment

MEGABYTES = 150
_SHOWN_AT = "() => document.querySelector('main h1') && performance.now()"


class Figure(NamedTuple):
    name: str
    timed: timing.Timed
    target: int  # bare Python starts, at either size


class Client:
    def __init__(self, welcome: dict[str, Any]) -> None:
        self.origin, _, code = welcome["url"].partition("/#code=")
        self._connection, self.token = http.client.HTTPConnection("127.0.0.1", welcome["port"]), ""
        self.token = self._post("session", {"code": code})["token"]

    def run(self, name: str, **arguments: object) -> Any:
        return self._post(f"tools/{name}", arguments)

    def _post(self, path: str, values: object) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        self._connection.request("POST", f"/api/{path}", json.dumps(values), headers)
        response = self._connection.getresponse()
        answer = json.loads(response.read())
        assert response.status == 200, answer
        return answer


def measure(root: Path, runs: int) -> tuple[list[Figure], float]:
    """The figures, and the megabytes of the server and its workers together after them."""
    with _served(root) as (client, pid):
        note = client.run("query", type=["note"], limit=1)["entries"][0]
        tags = (f"tags=t{number}" for number in itertools.count(time.time_ns()))
        read = _timed(root, runs, lambda: client.run("show", uid=note["uid"]))
        write = _timed(root, runs, lambda: client.run("edit", uid=note["uid"], set=[next(tags)]))
        figures = [Figure("a read (show)", read, 3), Figure("a write (edit)", write, 6)]
        if chromium := shutil.which("chromium"):
            figures += _in_browser(root, chromium, client, root / note["path"], note["uid"])
        return figures, _megabytes(pid)


@contextmanager
def _served(root: Path) -> Iterator[tuple[Client, int]]:
    tool = [str(root / environment.INTERPRETER), str(root / ".tropo/tools/dashboard.py")]
    with (
        tempfile.TemporaryDirectory() as settings,
        subprocess.Popen(
            [*tool, "--serve", "--port=0", "--json", "--as=ada"],
            stdout=subprocess.PIPE,
            env={**os.environ, "XDG_CONFIG_HOME": settings},
        ) as server,
    ):
        try:
            assert server.stdout
            yield Client(json.loads(server.stdout.readline())), server.pid
        finally:
            server.terminate()


def _timed(root: Path, runs: int, job: Callable[[], object]) -> timing.Timed:
    return timing.typical(root, runs, lambda: timeit(job, number=1))


def _in_browser(root: Path, chromium: str, client: Client, file: Path, uid: str) -> list[Figure]:
    from playwright.sync_api import Page, sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)

        def opened(address: str) -> Page:
            page = browser.new_page()  # in a context of its own, so with nothing cached
            page.add_init_script(f"localStorage.setItem('tropo-token', '{client.token}')")
            time.sleep(1)  # Chromium is still starting that context's processes
            page.goto(f"{client.origin}/{address}")
            return page

        def first_page() -> float:
            page = opened("")
            seconds: float = page.wait_for_function(_SHOWN_AT).json_value() / 1000
            page.close()
            time.sleep(1)  # what the menu asked for is still being worked out
            return seconds

        def change_on(page: Page) -> float:
            time.sleep(1)
            mark, start = f"m{time.time_ns()}", time.perf_counter()
            with open(file, "a") as edited:
                edited.write(f"\n{mark}\n")
            page.wait_for_function(f"() => document.body.textContent.includes('{mark}')")
            return time.perf_counter() - start

        first = timing.typical(root, 9, first_page)
        page = opened("#/health")
        page.wait_for_selector("text=What this rests on", timeout=0)  # which each visit checks once
        page.goto(f"{client.origin}/#/entry/{uid}")
        change = timing.typical(root, 7, lambda: change_on(page))
    return [
        Figure("the first page", first, 50),
        Figure("from a change on disk to the page", change, 30),
    ]


def _megabytes(pid: int) -> float:
    """Shared pages count once. It is 0 where there is no /proc."""
    total = 0.0
    with suppress(OSError):
        summary = Path(f"/proc/{pid}/smaps_rollup").read_text()
        total = int(summary.partition("\nPss:")[2].split()[0]) / 1024
        for listed in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_megabytes(int(child)) for child in listed.read_text().split())
    return total
