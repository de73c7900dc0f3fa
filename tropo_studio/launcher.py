"""The `tropo` command finds the Studio, and lets that Studio's own kernel read the rest."""

import os
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

_HERE = Path(__file__).resolve().parent
# A wheel has the tools inside this package, and a checkout has them beside it.
PACKAGED = _HERE / "tools" if (_HERE / "tools").is_dir() else _HERE.parent / "tools"
FRONT_END = "serve/command.py"


def find_studio(arguments: list[str]) -> Path | None:
    named = os.environ.get("TROPO_STUDIO")
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument == "--":
            break
        if argument == "--studio" or argument.startswith("--studio="):
            named = argument.partition("=")[2] or following
    candidates = [Path(os.path.expanduser(named))] if named else _around(Path.cwd())
    return next((folder for folder in candidates if (folder / ".tropo/tools").is_dir()), None)


def _around(folder: Path) -> list[Path]:
    """Loaded by its path, so that the name `host` stays free for the Studio's kernel."""
    spec = spec_from_file_location("whereabouts", PACKAGED / "host/whereabouts.py")
    assert spec and spec.loader
    whereabouts = module_from_spec(spec)
    spec.loader.exec_module(whereabouts)
    return list(whereabouts.candidates(folder))


def main() -> int:
    studio = find_studio(sys.argv[1:])
    kernel = PACKAGED
    # Release 0.1.0 has no such front end, and a half-made update may have half of one.
    if studio and not (studio / ".tropo-local/journal/plan.json").exists():
        own = studio.absolute() / ".tropo/tools"
        kernel = own if (own / FRONT_END).is_file() else PACKAGED
    sys.path.insert(0, str(kernel))
    status: int = import_module("serve.command").main(sys.argv[1:], studio, PACKAGED)
    return status
