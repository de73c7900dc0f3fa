"""Locks that hold among processes and among threads. Each goes with its process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Lock:
    """One holder's claim on a lock file. Each thread makes its own, or is handed one."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock  # slow to import, and a read takes no lock

        self._file = FileLock(path, thread_local=False)

    def acquire(self, patience: float | None = None) -> bool:
        """False if it is still taken after that many seconds. None waits for ever."""
        try:
            self._file.acquire(timeout=-1 if patience is None else patience, poll_interval=0.01)
        except TimeoutError:
            return False
        return True

    def release(self) -> None:
        self._file.release()


@contextmanager
def holding(path: Path, patience: float | None = 0) -> Iterator[bool]:
    """Whether the lock was got. It waits only if given `patience`, as `Lock.acquire` is."""
    lock = Lock(path)
    is_held = lock.acquire(patience)
    try:
        yield is_held
    finally:
        if is_held:
            lock.release()
