"""Several runs at once on one machine."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from threading import Condition, Event, Thread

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
            with closing(studio.for_another_thread()) as own:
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


def until_all_idle(studio: Studio, step: Callable[[Studio], bool], width: int) -> None:
    """Take steps side by side. One that finds nothing to do waits, as another may make work."""
    changed, busy, taken = Condition(), width, 0

    def keep_stepping(own: Studio) -> None:
        nonlocal busy, taken
        try:
            while True:
                seen = taken
                has_acted = step(own)
                with changed:
                    taken += has_acted
                    busy -= 1
                    changed.notify_all()
                    while taken == seen and busy:
                        changed.wait()
                    busy += 1
                    if taken == seen:
                        return
        finally:
            with changed:
                busy -= 1
                changed.notify_all()

    side_by_side(studio, [keep_stepping] * width)


def holding(studio: Studio, name: str, patience: float | None = 0) -> AbstractContextManager[bool]:
    """Whether this machine's lock of that name was free. It goes with its process."""
    return locks.holding(journal.local_folder(studio.root) / "locks" / name, patience)
