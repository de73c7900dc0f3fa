"""Hand over to the Studio's own interpreter when this one cannot run the tools.

Python 3.9, the system Python of macOS, must be able to import this module.
"""

import os
import sys
from importlib.machinery import PathFinder

_IS_WINDOWS = sys.platform == "win32"
SYSTEM_PYTHON = "python" if _IS_WINDOWS else "python3"
PYTHON_IN_VENV = "Scripts/python.exe" if _IS_WINDOWS else "bin/python"
INTERPRETER = f".tropo-local/venv/{PYTHON_IN_VENV}"
_PACKAGES = ("yaml", "jsonschema", "filelock", "docx", "markdown_it", "jinja2", "cronsim", "tqdm")


def has_packages() -> bool:
    sdk = PathFinder.find_spec("cloudevents")
    # Version 1 of the SDK has the same name and no `core`.
    if not sdk or not PathFinder.find_spec("core", sdk.submodule_search_locations or []):
        return False
    return all(PathFinder.find_spec(name) for name in _PACKAGES)


def hand_over(root: str, if_lacking: bool = False) -> None:
    """Restart this command in the Studio's environment, if there is one and we are outside it."""
    interpreter = os.path.join(root, INTERPRETER)
    venv = os.path.dirname(os.path.dirname(interpreter))
    inside = os.path.realpath(sys.prefix) == os.path.realpath(venv)
    if inside or not os.path.exists(interpreter) or (if_lacking and has_packages()):
        return
    if _IS_WINDOWS:  # whose `exec` would return to our caller at once
        import subprocess

        sys.exit(subprocess.call([interpreter, *sys.argv]))
    os.execv(interpreter, [interpreter, *sys.argv])


def leave_old_python() -> None:
    hand_over(os.path.abspath(os.path.join(__file__, "../../../..")))
    fix = "Run `make setup` in the Studio. A cloned or moved Studio needs that once."
    sys.stderr.write(f"The tools need Python 3.11 or later.\nFix: {fix}\n")
    sys.exit(2)
