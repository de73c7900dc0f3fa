"""Time the supervisor: what it costs while idle, and how soon a task that is ready starts."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench import commands, timing
from formats import editing
from store import run_files

WAKE_TARGET, MEGABYTES = 30, 150  # bare Python starts, and memory
_IDLE_SECONDS = 60  # which holds one of its unprompted looks


class Costs(NamedTuple):
    wake: timing.Timed
    idle_share: float  # of one core
    megabytes: float


def measure(root: Path, wakings: int = 5) -> Costs:
    """It needs /proc. The harness is `true`, so each run ends at once."""
    commands.use_harness(root, "true")
    project = commands.run(root, "create", "project", "Bench", "--set=autonomy=gated")["uid"]
    with (
        tempfile.TemporaryDirectory() as settings,
        subprocess.Popen(
            commands.command(root, "dispatch", "--watch"),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "XDG_CONFIG_HOME": settings},
        ) as supervisor,
    ):
        try:
            _wake(root, project)  # this one waits for it to start
            wake = timing.typical(root, wakings, lambda: _wake(root, project))
            time.sleep(2)
            before = _cpu_seconds(supervisor.pid)
            time.sleep(_IDLE_SECONDS)
            share = (_cpu_seconds(supervisor.pid) - before) / _IDLE_SECONDS
            pages = int(Path(f"/proc/{supervisor.pid}/statm").read_text().split()[1])
            return Costs(wake, share, pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
        finally:
            supervisor.terminate()


def _wake(root: Path, project: str) -> float:
    """From saving the task's file with its new owner to the first event of its run."""
    task = commands.run(
        root, "create", "task", f"Wake {time.time_ns()}", f"--set=member_of={project}"
    )
    file, log = root / task["path"], root / "vault/events/00-events.jsonl"
    delegated = editing.with_fields(file.read_text(), {"owner": "executor"})
    time.sleep(1)
    size, start = log.stat().st_size, time.perf_counter()
    file.write_text(delegated)
    _wait_for(lambda: log.stat().st_size > size)
    seconds = time.perf_counter() - start
    _wait_for(lambda: not run_files.open_runs(root))
    return seconds


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the supervisor did not run the task"
        time.sleep(0.002)


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
