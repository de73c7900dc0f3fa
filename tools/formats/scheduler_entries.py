"""What cron, launchd and systemd need in order to run a command each minute."""

import shlex
from typing import NamedTuple


class Routine(NamedTuple):
    name: str
    command: list[str]
    search_path: str  # a scheduler's own PATH is bare
    log: str


def cron(routine: Routine) -> str:
    path, log = shlex.quote(routine.search_path), shlex.quote(routine.log)
    line = f"PATH={path} {shlex.join(routine.command)} >>{log} 2>&1"
    return "# Add this with `crontab -e`.\n* * * * * " + line.replace("%", r"\%")


def launchd(routine: Routine) -> str:
    import plistlib

    agent = {
        "Label": routine.name,
        "ProgramArguments": routine.command,
        "StartInterval": 60,
        "EnvironmentVariables": {"PATH": routine.search_path},
        "StandardErrorPath": routine.log,
    }
    how = f"Save as ~/Library/LaunchAgents/{routine.name}.plist, and `launchctl load` it."
    return f"{plistlib.dumps(agent).decode()}<!-- {how} -->"


def systemd(routine: Routine) -> str:
    name, environment = routine.name, _quoted_for_systemd(f"PATH={routine.search_path}")
    started = " ".join(_quoted_for_systemd(word).replace("$", "$$") for word in routine.command)
    return (
        f"# ~/.config/systemd/user/{name}.service\n[Service]\nType=oneshot\n"
        f"Environment={environment}\nExecStart={started}\n\n"
        f"# ~/.config/systemd/user/{name}.timer\n[Timer]\nOnCalendar=minutely\n\n"
        f"[Install]\nWantedBy=timers.target\n\n# systemctl --user enable --now {name}.timer"
    )


def _quoted_for_systemd(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


WRITERS = {"cron": cron, "launchd": launchd, "systemd": systemd}
