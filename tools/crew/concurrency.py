"""Several runs at once on one machine."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from threading import Thread

from common.studio import Studio
from host import locks
from store import journal


def side_by_side(studio: Studio, jobs: Sequence[Callable[[Studio], None]]) -> None:
    """Each has a thread and a Studio of its own. A failure is raised once all have ended."""
    failures: list[Exception] = []

    def carry_out(job: Callable[[Studio], None]) -> None:
        try:
            with closing(Studio(studio.root, studio.tool)) as own:
                job(own)
        except Exception as error:  # noqa: BLE001 - raised again in the main thread
            failures.append(error)

    threads = [Thread(target=carry_out, args=(job,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    studio.refresh()
    if failures:
        raise failures[0]


def holding(studio: Studio, name: str) -> AbstractContextManager[bool]:
    """Whether this machine's lock of that name was free. It goes with its process."""
    return locks.holding(journal.local_folder(studio.root) / "locks" / name)
