"""Lets a Studio's own tool import the kernel's packages, once it has imported any of `common`.

Such a tool reaches `common` through vault/tools/common.py, which is the owner's file and which no
update rewrites. That skips this package's `__init__`, so each module here imports this one first.
Only packages are found so: a script beside the tool keeps its name, even if a kernel tool has it.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_KERNEL = os.path.dirname(os.path.dirname(__file__))
PACKAGES = ("serve", "crew", "views", "ops", "rules", "store", "host", "formats", "errors")


class _KernelFinder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_KERNEL]) if name in PACKAGES else None


if sys.path[0] != _KERNEL:
    sys.meta_path.insert(0, _KernelFinder())
