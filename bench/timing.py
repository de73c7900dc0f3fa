"""Times as ratios to `python -c pass` in a Studio's own environment."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import stopwatch
from host import environment


class Timed(NamedTuple):
    seconds: float
    ratio: float


def process(root: Path, *arguments: str) -> tuple[float, float]:
    """Seconds and peak memory of one run of the Studio's Python."""
    command = [sys.executable, "-S", stopwatch.__file__, str(root / environment.INTERPRETER)]
    printed = subprocess.run([*command, *arguments], stdout=subprocess.PIPE, check=True).stdout
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def bare_start(root: Path, runs: int = 3) -> float:
    return median(process(root, "-c", "pass")[0] for _ in range(runs))


def typical(root: Path, runs: int, job: Callable[[], float]) -> Timed:
    """Medians of a job that returns its seconds. Each run is set against the bare starts just
    before it, since a machine's speed wanders."""
    pairs = [(bare_start(root), job()) for _ in range(runs)]
    ratios = (seconds / bare for bare, seconds in pairs)
    return Timed(median(seconds for _, seconds in pairs), median(ratios))
