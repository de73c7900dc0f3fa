"""Find a tool by its name, among the kernel's and the Studio's own."""

import functools
import importlib
import importlib.util
import sys
from pathlib import Path

from common.cli import Tool
from errors import BadInput, Call, Fix

_KERNEL = Path(__file__).parents[1]


def scripts(root: Path) -> dict[str, Path]:
    """A tool of the Studio's cannot take the name of one of the kernel's."""
    found: dict[str, Path] = {}
    for folder in (_KERNEL, root / "vault/tools"):
        for script in sorted(folder.glob("*.py")):
            found.setdefault(script.stem, script)
    return found


def is_tool(script: Path) -> bool:
    """A script that is not built on `Tool` might do its job on being imported."""
    return b"\nTOOL = Tool(" in script.read_bytes()


def is_the_kernels(script: Path) -> bool:
    return script.parent == _KERNEL


def find(root: Path, name: str) -> Tool:
    script = scripts(root).get(name)
    if script is None or not is_tool(script):
        raise BadInput(f"There is no tool named {name!r}.", Fix("See ", Call("catalog"), "."))
    return load(script)


@functools.cache
def load(script: Path) -> Tool:
    if is_the_kernels(script):
        module = importlib.import_module(script.stem)
    else:
        spec = importlib.util.spec_from_file_location(f"own_{script.stem}", script)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    tool: Tool = module.TOOL
    return tool
