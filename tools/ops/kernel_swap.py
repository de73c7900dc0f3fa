"""What lets a change of kernel be survived by this process, finished after a kill, and undone."""

import io
import shutil
import sys
import zipfile
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from errors import Call, Fix, Refused
from host import files
from store.change_records import hash_of
from store.journal import LOCAL, Change

KEPT = f"{LOCAL}/updates"  # what each update replaced
UPDATER = f"{LOCAL}/updater"  # common/__init__.py runs this copy after a kill

_RUNNING_TOOLS = Path(__file__).resolve().parents[1]


def prepare(root: Path, changes: list[Change]) -> None:
    """Half of one kernel may not run with half of another, so keep one whole set of tools.

    If it is this process's own kernel that goes, all that it imports from now on comes from there.
    """
    copy = root / UPDATER
    if copy != _RUNNING_TOOLS:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(_RUNNING_TOOLS, copy, ignore=shutil.ignore_patterns("*cache__"))
    if (root / ".tropo/tools").resolve() == _RUNNING_TOOLS:
        sys.meta_path.insert(0, _FromCopy(copy))
    # Python takes a file of the same size, written in the same second, for the same file.
    for script in (root / change.path for change in changes if change.path.endswith(".py")):
        for compiled in script.parent.glob(f"__pycache__/{script.stem}.*.pyc"):
            compiled.unlink(missing_ok=True)


class _FromCopy:
    def __init__(self, copy: Path) -> None:
        self._copy = copy

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        packages = name.split(".")[:-1]
        return PathFinder.find_spec(name, [str(self._copy.joinpath(*packages))])


def keep_replaced(root: Path, update_id: str, changes: list[Change]) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for change in changes:
            if change.before is not None:
                archive.writestr(change.path, change.before)
    files.replace_file(root / KEPT / f"{update_id}.zip", packed.getvalue())


def replaced_files(
    root: Path, update_id: str, hashes: Mapping[str, str | None]
) -> dict[str, bytes | None]:
    """What an update replaced, checked against what the log says that it replaced."""
    name = f"{KEPT}/{update_id}.zip"
    try:
        with zipfile.ZipFile(root / name) as archive:
            kept = {path: archive.read(path) if was else None for path, was in hashes.items()}
    except (FileNotFoundError, KeyError, zipfile.BadZipFile):
        kept = {}
    if {path: hash_of(content) for path, content in kept.items()} != hashes:
        downgrade = Call("update_kernel", "OLD_KERNEL", "--downgrade", by_person=True)
        raise Refused(
            f"{name}, which holds what that update replaced, is missing or damaged.",
            Fix("Roll back on the machine that updated, or ", downgrade, "."),
        )
    return kept
