"""Several runs at once on one machine."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from threading import Event, Thread

from common.studio import Studio
from host import locks
from store import journal

INTERRUPTED = Event()  # set from Ctrl-C until every job has heeded it


def side_by_side(studio: Studio, jobs: Sequence[Callable[[Studio], None]]) -> None:
    """Each has a thread and a Studio of its own. A failure is raised once all have ended.

    So is Ctrl-C, unless it comes twice.
    """
    failures: list[Exception] = []

    def carry_out(job: Callable[[Studio], None], ended: Event) -> None:
        try:
            with closing(Studio(studio.root, studio.tool)) as own:
                job(own)
        except Exception as error:  # noqa: BLE001 - raised again in the main thread
            failures.append(error)
        finally:
            ended.set()

    endings = [Event() for _ in jobs]  # an interrupted `join` would take its thread for ended
    for job, ended in zip(jobs, endings, strict=True):
        Thread(target=carry_out, args=(job, ended), daemon=True).start()
    try:
        for ended in endings:
            ended.wait()
    except KeyboardInterrupt:
        INTERRUPTED.set()
        for ended in endings:
            ended.wait()
        INTERRUPTED.clear()
        raise
    studio.refresh()
    if failures:
        raise failures[0]


def holding(studio: Studio, name: str) -> AbstractContextManager[bool]:
    """Whether this machine's lock of that name was free. It goes with its process."""
    return locks.holding(journal.local_folder(studio.root) / "locks" / name)
