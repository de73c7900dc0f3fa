"""Several runs at once on one machine."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from threading import Thread

from common.studio import Studio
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


@contextmanager
def holding(studio: Studio, name: str) -> Iterator[bool]:
    """Whether this machine's lock of that name was free. It goes with its process."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            lock = FileLock(journal.local_folder(studio.root) / "locks" / name, blocking=False)
            is_held = bool(held.enter_context(lock))
        except Timeout:
            is_held = False
        yield is_held
