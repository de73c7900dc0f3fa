"""Wait for files to change, on any system."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path

QUIET_MS = 20  # a write's several files count as one change
LONGEST_WAIT_MS = 500  # for such a quiet


async def changes_in(folders: Sequence[Path], recursive: bool) -> AsyncIterator[list[Path]]:
    """Editors' litter and the temporary files of a write are left out."""
    from watchfiles import awatch

    notices = awatch(
        *folders,
        step=QUIET_MS,
        debounce=LONGEST_WAIT_MS,
        recursive=recursive,
        ignore_permission_denied=True,
    )
    async for changed in notices:
        if paths := [Path(path) for _, path in changed if not Path(path).name.startswith(".")]:
            yield paths
