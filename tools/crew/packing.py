"""Get a branch out of a clone that a run has had.

Its settings can name programs, so git runs there only as the run itself did: confined, and with
nothing left running afterwards.
"""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from crew.branches import identity
from host import processes
from host.git import GitFailed
from rules.work.unattended import EXECUTOR

_SECONDS = 600


class UsedClone:
    def __init__(self, folder: Path, wrapper: Sequence[str]) -> None:
        self.folder, self.wrapper = folder, wrapper

    def pack(self, branch: str, base: str, message: str, bundle: Path) -> None:
        """Commit what is left over, and bundle the branch if it adds anything to the base.

        The branch follows HEAD, unless the run ended on a commit that adds nothing to it.
        """
        ref = f"refs/heads/{branch}"
        self._require("add", "--all")
        if not self._succeeds("diff", "--cached", "--quiet"):
            self._require("commit", "--quiet", "--no-verify", "--no-gpg-sign", "-m", message)
        if not self._succeeds("merge-base", "--is-ancestor", "HEAD", ref):
            self._require("update-ref", ref, "HEAD")
        bundle.unlink(missing_ok=True)  # a hook may have left one
        if not self._succeeds("merge-base", "--is-ancestor", ref, base):
            self._require("bundle", "create", "--quiet", str(bundle), f"{base}..{branch}")

    def _succeeds(self, *arguments: str) -> bool:
        return self._git(arguments) is None

    def _require(self, *arguments: str) -> None:
        if (complaint := self._git(arguments)) is not None:
            raise GitFailed(complaint or "it failed", f"Look at {self.folder}.")

    def _git(self, arguments: Sequence[str]) -> str | None:
        """What it said, if it failed."""
        command = [*self.wrapper, "git", *arguments]
        environment = {**os.environ, **identity(EXECUTOR)}
        with tempfile.TemporaryFile() as output:
            ending = processes.supervise(command, self.folder, environment, output, _SECONDS)
            if ending.stopped:
                raise GitFailed(ending.stopped, f"Look at {self.folder}.")
            output.seek(0)
            return output.read(400).decode(errors="replace").strip() if ending.exit_code else None
