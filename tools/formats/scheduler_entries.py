"""What cron, launchd and systemd need in order to run a command each minute, or to keep it up."""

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


def launchd_service(routine: Routine) -> str:
    import plistlib

    agent = {
        "Label": routine.name,
        "ProgramArguments": routine.command,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
        "EnvironmentVariables": {"PATH": routine.search_path},
        "StandardOutPath": routine.log,
        "StandardErrorPath": routine.log,
    }
    return plistlib.dumps(agent).decode()


def systemd_service(routine: Routine) -> str:
    """`mixed` signals the command alone, which then ends its own children in good order."""
    return (
        f"[Unit]\nDescription=Tropo Studio's crew and app\n\n[Service]\n{_systemd_start(routine)}\n"
        "Restart=on-failure\nRestartSec=30\nKillMode=mixed\n\n[Install]\nWantedBy=default.target\n"
    )


def _systemd_start(routine: Routine) -> str:
    environment = _quoted_for_systemd(f"PATH={routine.search_path}")
    started = " ".join(_quoted_for_systemd(word).replace("$", "$$") for word in routine.command)
    return f"Environment={environment}\nExecStart={started}"


def systemd(routine: Routine) -> str:
    name = routine.name
    return (
        f"# ~/.config/systemd/user/{name}.service\n[Service]\nType=oneshot\n"
        f"{_systemd_start(routine)}\n\n"
        f"# ~/.config/systemd/user/{name}.timer\n[Timer]\nOnCalendar=minutely\n\n"
        f"[Install]\nWantedBy=timers.target\n\n# systemctl --user enable --now {name}.timer"
    )


def _quoted_for_systemd(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


WRITERS = {"cron": cron, "launchd": launchd, "systemd": systemd}
