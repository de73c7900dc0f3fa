"""Try a new kernel and its migrations in a scratch Studio, before anything of the real one goes."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from common.answers import Result
from errors import Refused
from formats import editing, frontmatter
from host import files, locks, processes
from ops.kernels import RECEIPTS, REQUIREMENTS, Kernel, kernel_files
from store.database import DATABASE
from store.events import LOG
from store.journal import Change, local_folder

MIGRATED_FOLDERS = ("vault", "agents", "recycle")
TRIAL_SECONDS = 600

_TOOL_PATH = r"\.tropo/tools/\w+\.py"
_REPORT_IT = "Use another source, or report this to the kernel's maintainers."
# Imports the modules or runs the script that it is given, and fails as a tool does with --json.
_REPORTER = """
import contextlib, importlib, json, os, runpy, sys
try:
    with contextlib.redirect_stdout(sys.stderr):
        for name in sys.argv[1:]:
            if name.endswith(".py"):
                sys.argv, sys.path[0] = [name], os.path.abspath(os.path.dirname(name))
                runpy.run_path(os.path.abspath(name), run_name="__main__")
            else:
                importlib.import_module(name)
except Exception as error:
    package = error.name if isinstance(error, ModuleNotFoundError) else None
    message = f"{type(error).__name__}: {error}"
    print(json.dumps({"error": {"message": message}, "package": package}))
    raise
"""


def owned_files(root: Path) -> dict[str, bytes]:
    """What a migration may change."""
    found = [root / "STUDIO.md"]
    for name in MIGRATED_FOLDERS:
        found += (root / name).rglob("*")
    paths = (f.relative_to(root).as_posix() for f in found if f.is_file() and not f.is_symlink())
    skipped = (DATABASE, "vault/attachments/", f"{RECEIPTS}/")
    return {
        path: (root / path).read_bytes()
        for path in paths
        if not path.startswith(skipped) and "/__pycache__/" not in path
    }


def try_out(
    root: Path, source: Kernel, migrations: list[str], owned: dict[str, bytes]
) -> list[Change]:
    """Returns what the migrations changed of the `owned` files."""
    settings = (root / "STUDIO.md").read_bytes()
    with _scratch(root) as trial:
        (trial / "vault/files").mkdir(parents=True, exist_ok=True)
        for path, content in {"STUDIO.md": settings, **owned, **source.files}.items():
            files.replace_file(trial / path, content, durable=False)
        tools = [Path(path).stem for path in source.files if re.fullmatch(_TOOL_PATH, path)]
        _run_in(trial, source, "The new kernel does not start", "-c", _REPORTER, *tools)
        for number, script in enumerate(migrations, source.format - len(migrations) + 1):
            _run_in(trial, source, f"The migration {script} failed", "-c", _REPORTER, script)
            _set_format(trial / "STUDIO.md", number)
        _require_readable(trial, source)
        migrated = owned_files(trial) if migrations else {}
    if migrated.get(LOG) != owned.get(LOG):
        fix = "Tell the kernel's maintainers: a migration changes files and never history."
        raise Refused("A migration changed the log, so nothing was updated.", fix)
    paths = sorted(path for path in {*owned, *migrated} if owned.get(path) != migrated.get(path))
    return [Change(path, owned.get(path), migrated.get(path)) for path in paths]


@contextmanager
def _scratch(root: Path) -> Iterator[Path]:
    """Always the same folder, so that the next update clears what a killed one left."""
    folder = local_folder(root) / "update-trial"
    with locks.holding(folder.with_suffix(".lock"), patience=None):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _set_format(settings: Path, number: int) -> None:
    text = frontmatter.decode(settings.read_bytes())
    settings.write_bytes(editing.with_fields(text, {"format": number}).encode())


def _require_readable(trial: Path, source: Kernel) -> None:
    """A capsule that cannot be read takes the gates of its type with it."""
    validate, query = ".tropo/tools/validate.py", ".tropo/tools/query.py"
    _run_in(trial, source, "The new validate fails", validate, "--list", "--json")
    answer = _run_in(trial, source, "The new query fails", query, "--limit=1", "--json")
    for broken in json.loads(answer)["unreadable"]:
        if (path := broken["path"]) in source.files:
            message = f"The new {path} cannot be read, so nothing was updated: {broken['message']}."
            raise Refused(message, _REPORT_IT)


def _run_in(trial: Path, source: Kernel, failure: str, *arguments: str) -> str:
    places = {"TROPO_STUDIO": str(trial), "PYTHONPATH": str(trial / ".tropo/tools")}
    command = [sys.executable, *arguments]
    done = processes.run(command, trial, os.environ | places, timeout=TRIAL_SECONDS)
    if done.ok:
        return done.text
    report, fix = _report(done), _REPORT_IT
    if report.get("package"):
        wanted = kernel_files(source.folder).get(REQUIREMENTS)
        fix = f"If it needs a new package: `{sys.executable} -m pip install -r {wanted}`."
    raise Refused(f"{failure}, so nothing was updated: {report['error']['message']}", fix)


def _report(done: processes.Finished) -> Result:
    """As --json gives it. What ended without one has only its last words."""
    with suppress(ValueError):
        if isinstance(report := json.loads(done.text), dict) and "error" in report:
            return report
    if done.timed_out:
        cause = f"it took over {TRIAL_SECONDS} seconds"
    else:
        said = done.stderr.decode(errors="replace").strip() or done.text[-300:].strip()
        cause = said.rpartition("\n")[2] or f"exit code {done.exit_code}"
    return {"error": {"message": cause}}
