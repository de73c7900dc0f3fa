"""A progress bar, for whoever is watching."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def progress(items: Sequence[Item], label: str) -> Iterable[Item]:
    """Iterate, with a progress bar when there is much to do and someone is watching."""
    if len(items) < 100 or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, so that the work may still fork
    return tqdm(items, desc=label, leave=False, unit="")
