"""What nearly every tool needs: command line, Studio, entries, capsules, actors, log and index."""

import gc
import sys

gc.set_threshold(50_000)  # imports and sweeps make many objects and no garbage

if sys.version_info < (3, 11):  # noqa: UP036 - a system Python may be older than the tools need
    from common.environment import leave_old_python

    leave_old_python()
