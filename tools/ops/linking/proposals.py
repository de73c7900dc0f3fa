"""What a repository's files say about how it is tested, and where its backlog is."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from host import environment, processes
from ops.linking.repositories import Repository

SECRETS = (".env", ".env.local", ".env.test")

# By lock file: the package manager, and what installs exactly that.
_NODE_LOCKS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun run", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun run", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
}
_PYTHON_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini")
_PYTHON_TESTS = ("test_*.py", "test*/test_*.py")
_TESTS_IN_A_PACKAGE = (
    "test*/**/*.py",
    *(
        f"{folder}{name}"
        for folder in ("", "*/", "*/test*/", "src/*/", "src/*/test*/")
        for name in ("test_*.py", "*_test.py")
    ),
)
_VENVS = (".venv", "venv")
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_MAKE = "make"  # the repository's own, and no verb of ours
_BY_FILE = {"go.mod": "go test ./...", "Cargo.toml": "cargo test"}


class Proposal(NamedTuple):
    test_command: str = ""
    setup: str = ""
    carry: tuple[str, ...] = ()


def propose(repository: Repository) -> Proposal:
    """Where there are several languages, the checks are those of all."""
    top = repository.top
    found = [each for each in (_python(repository), _node(repository)) if each]
    found += [Proposal(command) for name, command in _BY_FILE.items() if (top / name).is_file()]
    commands = [each.test_command for each in found]
    if not found and re.search(r"(?m)^test\s*:(?!=)", _text(top / "Makefile")):
        commands = [f"{_MAKE} test"]
    return Proposal(
        " && ".join(commands),
        " && ".join(each.setup for each in found if each.setup),
        tuple(path for each in found for path in each.carry),
    )


def secrets(repository: Repository) -> list[str]:
    """Files that tests often need, and that are carried only with consent."""
    return [name for name in SECRETS if _is_local(repository, name)]


def environments(repository: Repository, command: str) -> list[str]:
    """Folders of installed packages that the command names, and that a clean copy would lack."""
    named = re.findall(r"(?<![\w./-])(?:\./)?([\w.]+)/", command)
    folders = (*_VENVS, "node_modules")
    return [folder for folder in folders if folder in named and _is_local(repository, folder)]


def backlogs(repository: Repository) -> list[Path]:
    from formats.trackers import backlog, beads  # `new_studio` starts in a Python with no packages

    top = repository.top
    return list(filter(None, (backlog.locate(top), beads.locate(top / ".beads"))))


def _node(repository: Repository) -> Proposal | None:
    top = repository.top
    try:
        package = json.loads(_text(top / "package.json"))
        script = str(package["scripts"]["test"])
    except (ValueError, KeyError, TypeError):
        return None
    if "no test specified" in script:  # what `npm init` writes
        return None
    locked = (commands for name, commands in _NODE_LOCKS.items() if (top / name).is_file())
    manager, install = next(locked, ("npm", "npm install --no-package-lock"))
    if _is_local(repository, "node_modules"):
        inner = ("packages/*/node_modules", "apps/*/node_modules")
        carry = ("node_modules", *(pattern for pattern in inner if any(top.glob(pattern))))
        return Proposal(f"{manager} test", carry=carry)
    needs_packages = package.keys() & {"dependencies", "devDependencies", "workspaces"}
    return Proposal(f"{manager} test", install if needs_packages else "")


def _python(repository: Repository) -> Proposal | None:
    top = repository.top
    is_python = any((top / name).is_file() for name in _PYTHON_MARKS)
    patterns = _PYTHON_TESTS + (_TESTS_IN_A_PACKAGE if is_python else ())
    if not any(any(top.glob(pattern)) for pattern in patterns):
        return None
    for folder in _VENVS:
        python = f"{folder}/{environment.PYTHON_IN_VENV}"
        if _is_local(repository, folder) and _has_pytest(top, str(top / python)):
            return Proposal(f"{python} -m pytest", carry=(folder,))
    if (top / "uv.lock").is_file():
        return Proposal("uv run pytest")
    if (top / "poetry.lock").is_file():
        return Proposal("poetry run pytest", "poetry install")
    system = environment.SYSTEM_PYTHON
    if _has_pytest(top, system):
        return Proposal(f"{system} -m pytest{' -o pythonpath=src' if _has_src(top) else ''}")
    python = f".venv/{environment.PYTHON_IN_VENV}"
    install = f"{python} -m pip install --quiet {' '.join(_requirements(top))}"
    return Proposal(f"{python} -m pytest", f"{system} -m venv .venv && {install}")


def _requirements(top: Path) -> list[str]:
    stated = "".join(_text(top / name) for name in _PYTHON_MARKS[:3])
    wanted = ["pytest"]
    if re.search(r"(?m)^\[(project|tool\.poetry|metadata)\]|\bsetup\(", stated):
        extras = (name for name in _TEST_EXTRAS if re.search(rf"\b{name}[\"']? *[=:]", stated))
        extra = next(extras, "")
        wanted.append(f'-e ".[{extra}]"' if extra else "-e .")
    files = ("requirements.txt", *(f"requirements-{name}.txt" for name in _TEST_EXTRAS))
    return [*wanted, *(f"-r {name}" for name in files if (top / name).is_file())]


def _has_src(top: Path) -> bool:
    return any(top.glob("src/*/__init__.py")) or any(top.glob("src/*.py"))


def _has_pytest(top: Path, python: str) -> bool:
    # `-c` looks in the current folder first, where `pytest` may be anyone's file or a checkout.
    probe = "import sys; sys.path = [each for each in sys.path if each]; import pytest"
    try:
        return processes.run([python, "-c", probe], top.parent).ok
    except OSError:
        return False


def _is_local(repository: Repository, path: str) -> bool:
    """Whether it is here, and a clean copy would lack it."""
    return (repository.top / path).exists() and not repository.tracks(path)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
