"""Time whole processes in a Studio's own environment, as ratios to `python -c pass` there."""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import write_activation
from bench import first_page
from bench.generate import Generator
from common import database, environment, terminal
from common.errors import Refused
from common.studio import Studio

STANDARD_ENTRIES = 3400


class Job(NamedTuple):
    name: str
    target: int  # at the standard size
    command: Callable[[], list[str]]  # also does any untimed preparation


def jobs(studio: Studio) -> Iterator[Job]:
    note = studio.index.entries("note")[0]
    task = studio.index.select("type = 'task' AND status IN ('new', 'accepted')")[0]
    moves = itertools.cycle(["accepted", "new"][:: 1 if task.status == "new" else -1])
    numbers = itertools.count(time.time_ns())

    def with_no_index() -> list[str]:
        database.discard(studio.root)
        return ["rebuild", "--index-only"]

    def with_one_file_changed() -> list[str]:
        with open(studio.root / note.path, "a") as file:
            file.write("One more line.\n")
        return ["validate"]

    def with_no_views(tool: str) -> list[str]:
        shutil.rmtree(studio.root / "views", ignore_errors=True)
        return [tool]

    def with_no_live_generation() -> list[str]:
        with contextlib.suppress(Refused):
            write_activation.TOOL.call(studio, "close", "builder", "--as=ada")
        return ["boot", "--model=any"]

    yield Job("search", 5, lambda: ["query", "launch"])
    yield Job("show", 5, lambda: ["show", note.uid])
    yield Job("board", 5, lambda: ["board"])
    yield Job("next task", 5, lambda: ["next_task"])
    yield Job("check messages", 4, lambda: ["check_messages"])
    yield Job("query events", 4, lambda: ["query_events", "--type", "tropo.message.sent"])
    yield Job(
        "emit an event", 8, lambda: ["emit_event", "tropo.message.sent", "--to=scout", "--body=Hi"]
    )
    yield Job("create", 17, lambda: ["create", "task", "One more"])
    yield Job("edit", 17, lambda: ["edit", note.uid, f"--set=tags=t{next(numbers)}"])
    yield Job("transition", 17, lambda: ["transition", task.uid, next(moves), "--as=ada"])
    yield Job("boot", 30, with_no_live_generation)
    yield Job("rebuild --only", 12, lambda: ["rebuild", "--only", note.uid])
    yield Job("rebuild --index-only, from nothing", 60, with_no_index)
    yield Job("validate --no-cache", 110, lambda: ["validate", "--no-cache"])
    yield Job("validate, one file changed", 30, with_one_file_changed)
    yield Job("rebuild, with no views yet", 250, lambda: with_no_views("rebuild"))
    yield Job("dashboard, from nothing", 400, lambda: with_no_views("dashboard"))
    yield Job("dashboard, again", 400, lambda: ["dashboard"])


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    if status:
        sys.exit(f"This failed, so its time would mean nothing: {' '.join(command)}")
    return elapsed, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def prepare(root: Path, entries: int) -> None:
    if not root.exists():
        # In a child, because a process's peak memory counts that of the one that started it.
        if not (child := os.fork()):
            Generator(root).build(entries)
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            sys.exit("The Studio could not be generated.")
    subprocess.run(
        ["make", "-sC", str(root), f"SYSTEM_PYTHON={sys.executable}", "setup"], check=True
    )
    measure([str(root / environment.INTERPRETER), f"{root}/.tropo/tools/validate.py"])


def report(root: Path, runs: int, only: str, judged: bool) -> bool:
    """Print the table and say whether every target held."""
    studio = Studio(root)
    counts = (studio.log.database.value(f"SELECT count(*) FROM {t}") for t in ("edges", "events"))
    size = studio.index.database.value("SELECT count(*) FROM entries WHERE area = 'vault'")
    print("{:,} entries, {:,} edges, {:,} events".format(size, *counts))
    chosen = [job for job in jobs(studio) if only in job.name]
    studio.close()
    python = str(root / environment.INTERPRETER)
    rows, held = [("Job", "ms", "Bare ms", "Ratio", "Target", "Peak MB")], True
    for job in chosen:
        bare, timed = [], []
        for _ in range(runs if job.target < 50 else max(3, runs // 5)):
            tool, *arguments = job.command()
            bare += [measure([python, "-c", "pass"])[0] for _ in range(max(3, job.target // 5))]
            timed.append(
                measure([python, f"{root}/.tropo/tools/{tool}.py", "--as=builder", *arguments])
            )
        # Medians: on a machine whose speed wanders, only the shortest job would ever see its best.
        seconds, megabytes = median(s for s, _ in timed), max(mb for _, mb in timed)
        ratio = seconds / median(bare)
        held &= ratio <= job.target
        target = f"{job.target}{'' if ratio <= job.target else ' MISSED'}" if judged else ""
        figures = (f"{seconds * 1000:.0f}", f"{median(bare) * 1000:.1f}", f"{ratio:.1f}")
        rows.append((job.name, *figures, target, f"{megabytes:.0f}"))
    print(terminal.table(rows))
    if "dashboard" in chosen[-1].name:
        first_page.report(root, runs=5)
    return held or not judged


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=STANDARD_ENTRIES)
    parser.add_argument("--runs", type=int, default=15, help="each figure is the median of so many")
    parser.add_argument("--only", default="", help="just the jobs whose name has this text")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="make the Studio here, or reuse it"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.keep or Path(scratch, "studio")).resolve()
        prepare(root, args.entries)
        return 0 if report(root, args.runs, args.only, args.entries == STANDARD_ENTRIES) else 1


if __name__ == "__main__":
    sys.exit(main())
