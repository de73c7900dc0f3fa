"""A scripted crew at work in a new Studio, through the real tools."""

import sys
import sysconfig
import venv
from pathlib import Path
from typing import TextIO

from demo import company, story
from demo.stage import set_stage
from errors import BadInput
from host import environment


def build(folder: Path, out: TextIO | None = None) -> Path:
    """Make the Studio in a new or empty folder, and tell its story on `out` if that is given."""
    root = folder.expanduser().absolute()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise BadInput(
            f"{root} already exists and is not an empty folder.",
            "Name a new folder, or leave DIR out to get a temporary one.",
        )
    root.mkdir(parents=True, exist_ok=True)
    with set_stage(root, out) as stage:
        story.introduce(stage)
        company.found(stage)
        company.work_for_two_weeks(stage)
        story.tell(stage)
        company.carry_on_until_now(stage)
        story.conclude(stage)
    _lend_packages(root)
    return root


def _lend_packages(root: Path) -> None:
    """`make setup` needs the network, so the Studio's environment borrows this one's packages."""
    home = (root / environment.INTERPRETER).parents[1]
    venv.create(home, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(home)})
    lent = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    Path(packages, "demo.pth").write_text("\n".join(lent) + "\n", encoding="utf-8")
