"""Run a command; print its seconds from start to exit and its peak memory in MB.

This is a process of its own, because a child's peak memory is never less than its parent's size.
"""

import os
import sys
import time

if __name__ == "__main__":
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    started = time.perf_counter()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
    _, status, usage = os.wait4(child, 0)
    elapsed = time.perf_counter() - started
    if status:
        sys.exit(f"This failed, so its time would mean nothing: {' '.join(sys.argv[1:])}")
    print(elapsed, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
