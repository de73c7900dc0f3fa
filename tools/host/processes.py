"""Run a program so that nothing of it outlives its time limit, or the one who started it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

MAX_OUTPUT_BYTES = 2**28

# Its input is a pipe from us, which closes however we die.
_WATCHDOG = 'read _; kill -s KILL -- "-$1"'


class Ending(NamedTuple):
    exit_code: int
    stopped: str | None  # why it was ended
    seconds: float


def supervise(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    output: IO[bytes],
    limit: float,
    given: IO[bytes] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Ending:
    """`output` is a file, since a pipe would be held open by a stray child."""
    started, stopped = time.monotonic(), None
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=given or subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    watch = ["sh", "-c", _WATCHDOG, "watchdog", str(process.pid)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as watchdog:
        try:
            while not stopped:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.03)
                    break
                if meanwhile:
                    meanwhile()
                if time.monotonic() - started > limit:
                    stopped = f"it ran past its limit of {limit:g} seconds"
                elif os.fstat(output.fileno()).st_size > MAX_OUTPUT_BYTES:
                    stopped = "it printed more than 256 MiB"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            watchdog.kill()
    return Ending(process.wait(), stopped, round(time.monotonic() - started, 2))
