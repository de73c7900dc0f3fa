"""Give a Studio its own Python environment."""

import sys
from pathlib import Path

from errors import BadInput
from host import merge_driver, processes
from host.environment import INTERPRETER


def set_up(root: Path) -> None:
    """Make the environment from this Python, unless a sound one is there, and fill it."""
    python = root / INTERPRETER
    folder = python.parents[1]
    folder.parent.mkdir(exist_ok=True)
    (folder.parent / ".gitignore").write_text("*\n")
    if not _has_pip(python):
        _run(root, sys.executable, "-m", "venv", "--clear", str(folder))
    install(root, "-r", ".tropo/requirements.txt")
    _run(root, str(python), "-m", "compileall", "-q", ".tropo/tools")
    merge_driver.install(root, str(python))


def install(root: Path, *requirements: str) -> None:
    pip = (str(root / INTERPRETER), "-m", "pip")
    _run(root, *pip, "install", "--quiet", "--disable-pip-version-check", *requirements)


def _has_pip(python: Path) -> bool:
    try:
        return processes.run([str(python), "-c", "import pip"]).ok
    except OSError:
        return False


def _run(root: Path, *command: str) -> None:
    if processes.run_aloud(command, root):
        raise BadInput(
            "The Studio's packages could not be installed.", "Mend the cause above and repeat."
        )
