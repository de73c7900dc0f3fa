"""Have this user's service manager keep a command running."""

import os
import shlex
import sys
from pathlib import Path
from typing import TypedDict

from errors import Refused
from formats import scheduler_entries
from formats.scheduler_entries import Routine
from host import files


class Service(TypedDict):
    file: str
    start: str  # the command that starts it now and at each login
    remove: str


def install(routine: Routine) -> Service:
    """Write its file, over any earlier one."""
    if sys.platform == "win32":
        fix = "Have Task Scheduler start the supervisor when you log on."
        raise Refused("Windows has no user services.", fix)
    if sys.platform == "darwin":
        file = Path.home() / f"Library/LaunchAgents/{routine.name}.plist"
        text = scheduler_entries.launchd_service(routine)
        start, stop = (f"launchctl {verb} {shlex.quote(str(file))}" for verb in ("load", "unload"))
    else:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        file = settings / f"systemd/user/{routine.name}.service"
        text = scheduler_entries.systemd_service(routine)
        start, stop = (f"systemctl --user {v} --now {routine.name}" for v in ("enable", "disable"))
    file.parent.mkdir(parents=True, exist_ok=True)
    files.replace_file(file, text.encode())
    return Service(file=str(file), start=start, remove=f"{stop} && rm {shlex.quote(str(file))}")
