"""Hear of each change to a Studio's files, whoever makes it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from host import changes
from store.database import DATABASE


async def follow(root: Path, tell: Callable[[], None]) -> None:
    """It also tells once when it has begun, since what came before that went unheard.

    Not the whole Studio is watched, which holds a Python environment and maybe repositories.
    """
    index = str(root / DATABASE)  # which a read may write

    async def pass_on(folders: list[Path], recursive: bool) -> None:
        async for paths in changes.changes_in(folders, recursive):
            if not all(str(path).startswith(index) for path in paths):
                tell()

    folders = [root / name for name in ("vault", "agents")]
    for folder in folders:
        folder.mkdir(exist_ok=True)
    watches = asyncio.gather(pass_on(folders, recursive=True), pass_on([root], recursive=False))
    asyncio.get_running_loop().call_soon(tell)  # after each has taken its first step
    await watches
