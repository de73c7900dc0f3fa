"""Ask GitHub through `gh`, which holds the login."""

from pathlib import Path

from host import processes
from host.git import GitFailed


def gh(folder: Path, *arguments: str, given: str = "", timeout: float) -> str:
    try:
        done = processes.run(["gh", *arguments], folder, given=given.encode(), timeout=timeout)
    except FileNotFoundError:
        raise GitFailed("`gh` is not installed.", "Install it.") from None
    if done.timed_out:
        raise GitFailed("`gh` did not answer.", "Check the network.")
    if not done.ok:
        said = " ".join(done.complaint.split())
        raise GitFailed(f"`gh {arguments[0]}` failed: {said[:400]}", "Run `gh auth status`.")
    return done.text.strip()
