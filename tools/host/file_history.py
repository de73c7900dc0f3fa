"""The versions of one file that git holds. `path` is from `folder`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from host import git

MOST_COMMITS = 1000
_CLOCK_ERROR_SECONDS = 30 * 86_400


class Version(NamedTuple):
    name: str  # a revision or a ref
    blob: str


def is_in_repository(folder: Path) -> bool:
    return any((each / ".git").exists() for each in (folder, *folder.parents))


def content(folder: Path, blob: str) -> bytes:
    return git.run(folder, "cat-file", "blob", blob).stdout


def at(folder: Path, path: str, names: list[str]) -> list[Version]:
    """Each different version once, under the first of the names that has it."""
    found: dict[str, Version] = {}
    objects = _described(folder, [f"{name}:./{path}" for name in names])
    for name, (blob, size) in zip(names, objects, strict=False):
        if size:
            found.setdefault(blob, Version(name, blob))
    return list(found.values())


def stashes(folder: Path) -> list[str]:
    return git.run(folder, "stash", "list", "--format=%gd").text.split()


def other_branches(folder: Path) -> list[str]:
    """All but the present branch and its upstream."""
    columns = "--format=%(HEAD):%(refname):%(upstream):%(symref)"
    listed = git.run(folder, "for-each-ref", columns, "refs/heads", "refs/remotes").text
    rows = [row.split(":") for row in listed.splitlines()]
    present = {name for mark, ref, upstream, _ in rows if mark == "*" for name in (ref, upstream)}
    return [ref for _, ref, _, alias in rows if ref not in present and not alias]


def replaced(
    folder: Path, path: str, revisions: str, shrunk: bool, made: float
) -> Iterator[Version]:
    """The versions that commits replaced, or only those that they shortened, by that commit.

    A repository may be far older than the file, so the search ends well before it was `made`.
    """
    oldest = max(int(made) - _CLOCK_ERROR_SECONDS, 0)
    listed = git.run(
        *(folder, "log", "--raw", "--no-abbrev", "--no-renames", "--full-history", "-m"),
        *("--no-show-signature", "--format=%h", f"--max-count={MOST_COMMITS}"),
        *(f"--max-age={oldest}", revisions, "--", path),
    )
    commit, steps = "", []
    for line in listed.text.splitlines():
        if line.startswith(":"):
            _, _, before, after, *_ = line.split()
            steps.append((commit, before, after))
        elif line:
            commit = line[:12]
    blobs = list({blob for _, *pair in steps for blob in pair})
    sizes = {blob: size for blob, (_, size) in zip(blobs, _described(folder, blobs), strict=False)}
    seen = set()
    for commit, before, after in steps:
        least = sizes[after] if shrunk else 0
        if sizes[before] > least and before not in seen:
            seen.add(before)
            yield Version(commit, before)


def _described(folder: Path, objects: list[str]) -> list[tuple[str, int]]:
    """The id and size of each. One that is missing has size 0."""
    if not objects:
        return []
    given = "".join(f"{name}\n" for name in objects).encode()
    answer = git.run(folder, "cat-file", "--batch-check", given=given).text
    rows = (line.split() for line in answer.splitlines())
    return [(row[0], int(row[-1]) if row[-1].isdigit() else 0) for row in rows]
