"""A clean copy of a git tree to run things in, and the ignored files that are carried into it."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from host import clones, git
from host.trees import Trees

# The files in which an environment records where its project lies.
_EDITABLE_INSTALLS = [
    f"{folder}/site-packages/{name}"
    for folder in ("lib/*", "Lib")
    for name in ("*.pth", "*.egg-link", "__editable__*.py", "_editable_*.py")
]
_LOCATING = ("pyvenv.cfg", "bin/*", "Scripts/*", *_EDITABLE_INSTALLS)
_LARGEST_SCRIPT = 2**20


def check_out(source: Trees, tree: str, head: str, folder: Path) -> dict[Path, Path]:
    """A repository of its own, whose last commit has the tree.

    Returns the folder of objects that it borrows, and that each of its submodules does.
    """
    borrowed = {folder: clones.start(source, folder)}
    copy = Trees(folder)
    parent = head and source.resolve(f"{head}^{{commit}}")
    git.output(folder, "update-ref", "HEAD", copy.commit(tree, parent, "The work on trial"))
    clones.write_files(source, tree, folder)
    for path, commit in clones.submodules(source, tree).items():
        inner = Trees(source.top / path)
        if clones.is_checked_out(inner.top) and inner.has(commit) and (folder / path).is_dir():
            borrowed |= check_out(inner, inner.tree_of(commit), commit, folder / path)
            git.output(folder / path, "update-ref", "HEAD", commit)  # or it seems to have moved
    return borrowed


def carried_paths(folder: Path, patterns: Sequence[str]) -> list[str]:
    """Those that exist inside the folder."""
    cleaned = (pattern.strip("/").removeprefix("./") for pattern in patterns)
    inside = (each for each in cleaned if each not in ("", ".") and ".." not in each.split("/"))
    found = (path for pattern in inside for path in sorted(folder.glob(pattern)))
    return list(dict.fromkeys(path.relative_to(folder).as_posix() for path in found))


def carry(live: Path, paths: Sequence[str], folder: Path) -> None:
    """Copy them, where the folder has nothing of that name."""
    for path in paths:
        source, target = live / path, folder / path
        if os.path.lexists(target) or not target.parent.resolve().is_relative_to(folder.resolve()):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, copy_function=_copy_plain_file)
        else:
            _copy_plain_file(str(source), str(target))


def _copy_plain_file(source: str, target: str) -> None:
    if os.path.isfile(source):  # not a socket or a pipe
        shutil.copy2(source, target)


def repoint(carried: Path, live: Path, copy: Path) -> None:
    """Make what was carried lead to the copy, where it led to the live folder."""
    for parent, folders, names in os.walk(carried):
        for link in (Path(parent, name) for name in (*folders, *names)):
            if link.is_symlink() and (target := link.readlink()).is_relative_to(live):
                link.unlink()
                link.symlink_to(copy / target.relative_to(live))
    for file in _locating_files(carried):
        text = os.fsdecode(file.read_bytes())
        if "\0" not in text and (changed := translated(text, live, copy)) != text:
            file.write_bytes(os.fsencode(changed))


def translated(text: str, live: Path, copy: Path) -> str:
    return re.sub(rf"(?<![\w./-]){re.escape(str(live))}(?![\w.-])", lambda _: str(copy), text)


def editable_folders(live: Path) -> list[Path]:
    """Where the Pythons on the PATH were told to find packages inside the live folder."""
    found: dict[Path, None] = {}
    inside = re.escape(str(live))
    on_the_path = {Path(folder).parent for folder in os.get_exec_path()}
    for environment in sorted({*on_the_path, Path.home() / ".local"}):
        for file in _locating_files(environment, _EDITABLE_INSTALLS):
            text = os.fsdecode(file.read_bytes())
            found |= dict.fromkeys(map(Path, re.findall(rf"(?m)^{inside}(?:/.*)?$", text)))
            packages = re.findall(rf"['\"]({inside}/[^'\"]+)['\"]", text)
            found |= dict.fromkeys(Path(package).parent for package in packages)
    return list(found)


def _locating_files(environment: Path, patterns: Sequence[str] = _LOCATING) -> Iterator[Path]:
    for pattern in patterns:
        with suppress(OSError):
            for file in environment.glob(pattern):
                is_plain = file.is_file() and not file.is_symlink()
                if is_plain and file.stat().st_size < _LARGEST_SCRIPT:
                    yield file
