"""Time whole processes in a Studio's own environment, as ratios to `python -c pass` there."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import update_kernel
from bench import app, dispatched, first_page, supervisor, timing
from bench.generate import Generator
from bench.jobs import Job, jobs
from common import terminal
from common.studio import Studio
from ops.kernels import RUNNING_KERNEL

STANDARD_ENTRIES = 3400


class Timing(NamedTuple):
    seconds: float
    bare_seconds: float
    megabytes: float
    ratio: float


def time_once(root: Path, job: Job) -> Timing:
    tool, *arguments = job.command()
    bare = timing.bare_start(root, max(3, job.target // 5))
    script = f"{root}/.tropo/tools/{tool}.py"
    seconds, megabytes = timing.process(root, script, "--as=builder", *arguments)
    return Timing(seconds, bare, megabytes, seconds / bare)


def typical(timings: tuple[Timing, ...]) -> Timing:
    """Medians: on a machine whose speed wanders, only the shortest job would ever see its best.

    Each ratio is of two times that were taken together, so both had the same speed.
    """
    seconds, bare, megabytes, ratios = zip(*timings, strict=True)
    return Timing(median(seconds), median(bare), max(megabytes), median(ratios))


def build(root: Path, entries: int) -> None:
    """One that is there from an earlier run is given the present kernel."""
    if root.exists():
        update = [update_kernel.__file__, str(RUNNING_KERNEL), f"--studio={root}", "--as=ada"]
        subprocess.run([sys.executable, *update, "--yes"], stdout=subprocess.DEVNULL, check=True)
    else:
        Generator(root).build(entries)
    setup = ["make", "-sC", str(root), f"SYSTEM_PYTHON={sys.executable}", "setup"]
    subprocess.run(setup, check=True)


def copy(kept: Path, root: Path) -> None:
    """By name: files laid down in the order that a folder lists them could be quicker to sweep."""
    root.mkdir()
    for source in sorted(kept.rglob("*")):
        target = root / source.relative_to(kept)
        if source.is_dir() and not source.is_symlink():
            target.mkdir()
        else:
            shutil.copy2(source, target, follow_symlinks=False)


def prepare(root: Path) -> list[Job]:
    timing.process(root, f"{root}/.tropo/tools/validate.py")
    studio = Studio(root)
    counted = ("entries WHERE area = 'vault'", "edges", "events")
    counts = [studio.log.database.value(f"SELECT count(*) FROM {rows}") for rows in counted]
    print("{:,} entries, {:,} edges, {:,} events".format(*counts))
    found = list(jobs(studio))
    studio.close()
    return found


def against(figure: float, limit: float, judged: bool = True) -> str:
    return (
        f"{figure:.1f} of {limit}{' MISSED' if figure > limit else ''}"
        if judged
        else f"{figure:.1f}"
    )


def report(studios: dict[int, Path], runs: int, only: str) -> bool:
    """Print the table and say whether every target held."""
    roots, size = list(studios.values()), list(studios)[-1]
    rows = [["Job", "ms", "Bare ms", "Ratio", "Peak MB"]]
    rows[0] += [f"At {size:,}: ms", "Growth", "Peak MB"] if len(roots) > 1 else []
    for twins in zip(*map(prepare, roots), strict=True):
        if only not in (job := twins[0]).name:
            continue
        # The sizes take turns, so that a slow minute falls on both.
        count = runs if job.target < 50 else max(3, runs // 5)
        rounds = [list(map(time_once, roots, twins)) for _ in range(count)]
        standard, *others = map(typical, zip(*rounds, strict=True))
        row = [job.name, f"{standard.seconds * 1000:,.0f}", f"{standard.bare_seconds * 1000:.1f}"]
        row += [against(standard.ratio, job.target), f"{standard.megabytes:.0f}"]
        for other in others:
            judged = size == 10 * STANDARD_ENTRIES
            row.append(f"{other.seconds * 1000:,.0f}")
            row.append(against(other.seconds / standard.seconds, job.limits.growth, judged))
            row.append(against(other.megabytes, job.limits.megabytes, judged))
        rows.append(row)
    print(terminal.table(rows))
    if "dashboard" in rows[-1][0]:
        for entries, root in studios.items():
            print(f"The dashboard in Chromium, at {entries:,} entries:")
            first_page.report(root, runs=5)
    if only in "the app":
        rows += report_on_app(studios, runs)
    if only in "the supervisor" and sys.platform == "linux":
        rows += report_on_supervisor(studios)
    if only in "a dispatched run" and sys.platform != "win32":
        report_on_dispatch(studios, max(3, runs // 5))
    return not any(cell.endswith("MISSED") for row in rows for cell in row)


def report_on_app(studios: dict[int, Path], runs: int) -> list[list[str]]:
    rows = [["The app", "Entries", "ms", "Ratio"]]
    for entries, root in studios.items():
        figures, megabytes = app.measure(root, runs)
        for name, (seconds, ratio), target in figures:
            rows.append([name, f"{entries:,}", f"{seconds * 1000:,.0f}", against(ratio, target)])
        rows.append(["MB, with its workers", f"{entries:,}", "", against(megabytes, app.MEGABYTES)])
    print(terminal.table(rows))
    return rows


def report_on_supervisor(studios: dict[int, Path]) -> list[list[str]]:
    rows = [["The supervisor", "Wakes in ms", "Ratio", "Idle, of a core", "MB"]]
    for entries, root in studios.items():
        wake, share, megabytes = supervisor.measure(root)
        ratio = against(wake.ratio, supervisor.WAKE_TARGET)
        memory = against(megabytes, supervisor.MEGABYTES)
        rows.append(
            [f"{entries:,} entries", f"{wake.seconds * 1000:,.0f}", ratio, f"{share:.2%}", memory]
        )
    print(terminal.table(rows))
    return rows


def report_on_dispatch(studios: dict[int, Path], runs: int) -> None:
    rows = [["A dispatched run", "ms", "Ratio", "Git alone: ms", "Ratio"]]
    for entries, root in studios.items():
        rows.append([f"{entries:,} entries"])
        for seconds, ratio in dispatched.measure(root, runs):
            rows[-1] += [f"{seconds * 1000:,.0f}", f"{ratio:.1f}"]
    print(terminal.table(rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--entries", type=int, default=STANDARD_ENTRIES, help="a second size to compare with"
    )
    parser.add_argument("--runs", type=int, default=25, help="each figure is the median of so many")
    parser.add_argument("--only", default="", help="just the jobs whose name has this text")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="keep the Studios in here, for later runs",
    )
    args = parser.parse_args()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.keep) as scratch:
        sizes = (STANDARD_ENTRIES, args.entries)
        studios = {size: Path(scratch, str(size)).resolve() for size in sizes}
        for size, root in studios.items():
            if args.keep:  # the jobs change a Studio, so they get a copy
                build(kept := args.keep.resolve() / str(size), size)
                copy(kept, root)
            else:
                build(root, size)
        return 0 if report(studios, args.runs, args.only) else 1


if __name__ == "__main__":
    sys.exit(main())
