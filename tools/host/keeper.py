"""Run a program, and leave nothing of it behind: `keeper.py INPUT_FILE COMMAND…`.

A harness starts its commands in sessions of their own, which a signal to its group would miss.
When our own input closes, as it does however the dispatcher dies, the program is interrupted, so
that it can say what it has spent. Then, or when it ends by itself, all below us is killed.

It is a script that imports nothing of ours, since it runs inside the sandbox.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


def _parents() -> dict[int, int]:
    """Of each living process."""
    if sys.platform != "linux":
        listing = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]
        with subprocess.Popen(listing, stdout=subprocess.PIPE, text=True) as lister:
            rows = [line.split() for line in lister.communicate()[0].splitlines()]
        return {int(r[0]): int(r[1]) for r in rows if r[2][0] != "Z" and int(r[0]) != lister.pid}
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as file:
            state, parent, *_ = file.read().rpartition(b")")[2].split()
            if state != b"Z":
                parents[int(pid)] = int(parent)
    return parents


def _below_us(known: set[int]) -> set[int]:
    """Those of `known` that still live count too, since they may have lost their parent."""
    parents = _parents()
    found = {os.getpid(), *(known & parents.keys())}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {os.getpid()}


def _reap_orphans(program: subprocess.Popen[bytes]) -> None:
    """Or a command that stops a server of its own would wait for ever to see it gone."""
    looking = os.WEXITED | os.WNOHANG | os.WNOWAIT
    while (dead := os.waitid(os.P_ALL, 0, looking)) and dead.si_pid != program.pid:
        os.waitpid(dead.si_pid, 0)


def _wait(program: subprocess.Popen[bytes], dismissed: threading.Event) -> set[int]:
    """Returns the processes that were seen below it. Linux hands us the orphans instead."""
    known: set[int] = set()
    while program.poll() is None and not dismissed.wait(0.02 if sys.platform == "linux" else 0.3):
        if sys.platform == "linux":
            _reap_orphans(program)
        elif sys.platform != "win32":
            known = _below_us(known)
    return known


def _end(program: subprocess.Popen[bytes], known: set[int]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(program.pid)], capture_output=True)
        return
    if program.poll() is None:
        known = _below_us(known)
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(program.pid, signal.SIGINT)
            program.wait(GRACE_SECONDS)
    deadline = time.monotonic() + GRACE_SECONDS  # another user's process cannot be killed
    while (known := _below_us(known)) and time.monotonic() < deadline:
        for pid in known:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def main(input_file: str, *command: str) -> int:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # If it were ignored here, as in a shell's background job, the program would ignore it too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    dismissed = threading.Event()

    def listen() -> None:
        os.read(0, 1)
        dismissed.set()

    threading.Thread(target=listen, daemon=True).start()
    try:
        with open(input_file, "rb") as given:
            program = subprocess.Popen(command, stdin=given, start_new_session=True)
    except OSError as error:
        sys.stderr.write(f"{error}\n")
        return 127
    _end(program, _wait(program, dismissed))
    status = program.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
