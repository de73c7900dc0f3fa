"""Build and compare git trees, without touching anyone's index, branch, stash or files."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from host import git

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Tropo Studio"), ("EMAIL", "snapshot@crew.invalid"))
}


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        """Not a link or a submodule."""
        return self.mode.startswith("100")


class Commit(NamedTuple):
    id: str
    parent: str  # empty for the first
    email: str
    tasks: list[str]  # what its `Task:` trailers say


Changes = dict[str, tuple[Blob | None, Blob | None]]


def top_of(folder: Path) -> Path | None:
    """The top of the checkout that tracks this folder's files."""
    if not any((each / ".git").exists() for each in (folder, *folder.resolve().parents)):
        return None
    found = git.run(folder, "rev-parse", "--show-toplevel")
    if not found.ok:
        return None
    top = Path(os.fsdecode(found.stdout.rstrip(b"\n")))
    return top if top == folder.resolve() or git.run(folder, "ls-tree", "HEAD").stdout else None


class Trees:
    """Of the checkout at `top`. What lies under the paths `apart` never counts as a change."""

    def __init__(self, top: Path, apart: Sequence[str] = ()) -> None:
        self.top = top
        self._paths = ["--", ".", *(f":(exclude,literal){path}" for path in apart)]

    def resolve(self, name: str) -> str:
        """Empty if this repository has no such object."""
        return git.run(self.top, "rev-parse", "--quiet", "--verify", name).text.strip()

    def has(self, *trees: str) -> bool:
        return all(self.resolve(f"{tree}^{{tree}}") for tree in trees)

    def tree_of(self, commit: str) -> str:
        """The empty tree stands for no commit."""
        if not commit:
            return git.output(self.top, "hash-object", "-w", "-t", "tree", "--stdin")
        return git.output(self.top, "rev-parse", "--verify", f"{commit}^{{tree}}")

    def branch(self) -> str:
        return git.run(self.top, "symbolic-ref", "--quiet", "--short", "HEAD").text.strip()

    def contains(self, commit: str, ancestor: str) -> bool:
        return git.run(self.top, "merge-base", "--is-ancestor", ancestor, commit).ok

    def fork_of(self, one: str, other: str) -> str:
        """The newest commit that both contain, if any."""
        return git.run(self.top, "merge-base", one, other).text.strip()

    def made_here(self) -> list[str]:
        """The commits that were written in this checkout, and not fetched or merged into it."""
        listed = git.run(self.top, "log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--").text
        return re.findall(r"(?m)^(\w+) (?:commit|cherry-pick|revert|[^:\n]*\(pick\))", listed)

    def mentions(self, tree: str, word: str) -> bool:
        """In a file's path, or in its text."""
        if any(word in path for path in self.files(tree)):
            return True
        return git.run(self.top, "grep", "--quiet", "--fixed-strings", "-e", word, tree).ok

    def git_path(self, name: str) -> Path:
        return self.top / os.fsdecode(self._bytes("rev-parse", "--git-path", name).rstrip(b"\n"))

    def commits(self, *selection: str) -> list[Commit]:
        """Oldest first, and no merges."""
        form = "--format=%H%x00%P%x00%ae%x00%(trailers:key=Task,valueonly,separator=%x20)"
        listed = git.output(
            self.top,
            "log",
            "--topo-order",
            "--reverse",
            "--no-merges",
            form,
            "--no-show-signature",
            *selection,
            "--",
        )
        rows = (line.split("\0") for line in listed.split("\n") if line.count("\0") == 3)
        return [
            Commit(id, parent, email, said.lower().replace(",", " ").split())
            for id, parent, email, said in rows
        ]

    def files(self, tree: str) -> dict[str, Blob]:
        return {path: new for path, (_, new) in self.changes(self.tree_of(""), tree).items() if new}

    def changes(self, old: str, new: str) -> Changes:
        if old == new:
            return {}
        words = self._words("diff-tree", "-r", "-z", "--no-renames", old, new, *self._paths)
        found: Changes = {}
        for facts, path in zip(words[::2], words[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = facts.lstrip(":").split()
            found[path] = (_blob(old_mode, old_id), _blob(new_mode, new_id))
        return found

    def line_counts(self, old: str, new: str) -> dict[str, tuple[int, int]]:
        """Lines added and removed. A binary file has none."""
        words = self._words("diff-tree", "-r", "-z", "--numstat", old, new, *self._paths)
        rows = (word.split("\t", 2) for word in words)
        return {path: (_count(added), _count(removed)) for added, removed, path in rows}

    def diff(self, old: str, new: str, as_text: Iterable[str] = (), lead: str = "") -> str:
        """`as_text` names files that are shown even if an attribute calls them binary."""
        names = (f"--src-prefix=a/{lead}", f"--dst-prefix=b/{lead}")
        showing = ("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", *names, old, new)
        forced = list(as_text)
        others = (f":(exclude,literal){path}" for path in forced)
        shown = self._bytes(*showing, *self._paths, *others)
        if forced:
            shown = (
                self._bytes(*showing, "--text", "--", *(f":(literal){p}" for p in forced)) + shown
            )
        return shown.decode(errors="replace")

    def read(self, blobs: Iterable[Blob | None]) -> list[bytes]:
        """No file, a link and a submodule all read as empty."""
        wanted = [blob.id if blob and blob.is_file else "" for blob in blobs]
        asked = "".join(f"{id}\n" for id in wanted if id).encode()
        answer = self._bytes("cat-file", "--batch", given=asked) if asked else b""
        contents, start = [], 0
        for id in wanted:
            if not id:
                contents.append(b"")
                continue
            end = answer.index(b"\n", start)
            if answer.endswith(b"missing", start, end):
                raise git.GitFailed(f"The git object {id} is missing.", f"Look at {self.top}.")
            size = int(answer[start:end].split()[2])
            contents.append(answer[end + 1 : end + 1 + size])
            start = end + size + 2
        return contents

    def write(self, contents: Sequence[bytes]) -> list[str]:
        """The ids of new blobs."""
        if not contents:
            return []
        with TemporaryDirectory() as folder:
            files = [Path(folder, str(number)) for number in range(len(contents))]
            for file, content in zip(files, contents, strict=True):
                file.write_bytes(content)
            listed = b"".join(os.fsencode(file) + b"\n" for file in files)
            storing = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            return git.output(self.top, *storing, given=listed).split()

    def with_files(self, tree: str, files: Mapping[str, Blob | None]) -> str:
        """None removes a file."""
        if not files:
            return tree
        nothing = Blob("0", "0" * len(tree))
        removals_first = sorted(files.items(), key=lambda item: item[1] is not None)
        lines = (f"{' '.join(blob or nothing)}\t{path}" for path, blob in removals_first)
        return self._updated(tree, lines, "--index-info")

    def with_live_files(self, tree: str, paths: Sequence[str]) -> str:
        """These paths as the checkout has them now, through its own filters and line ends."""
        return self._updated(tree, paths, "--add", "--remove", "--stdin") if paths else tree

    def replayed(self, tree: str, old: str, new: str, insist: bool = False) -> str:
        """The tree with the change from `old` to `new` made to it.

        Lines that it has changed too stay as it has them, unless the change is to `insist`.
        """
        if tree == old:
            return new
        ours, files = self.changes(old, tree), dict[str, Blob | None]()
        for path, (before, after) in self.changes(old, new).items():
            present = ours[path][1] if path in ours else before
            if present == after:
                continue
            merged = None if present == before else self._merged(present, before, after, insist)
            if merged or insist or present == before:
                files[path] = merged or after
        return self.with_files(tree, files)

    def status(self) -> dict[str, str]:
        """Git's two-letter code for each path that is changed, untracked or ignored."""
        with _scratch_index() as environment:
            # A copy, as git would refresh it. Its time tells git which files to doubt.
            if (own := self.git_path("index")).exists():
                shutil.copy2(own, environment["GIT_INDEX_FILE"])
            listing = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
            scope = ("--ignored=matching", "--ignore-submodules=dirty", *self._paths)
            words = self._words("status", *listing, *scope, environment=environment)
        # A file that is no longer tracked, and is now ignored, is listed twice.
        ignored_first = sorted(words, key=lambda word: not word.startswith("!!"))
        return {word[3:]: word[:2] for word in ignored_first}

    def commit(self, tree: str, parent: str, message: str, author: str = "") -> str:
        parents = ["-p", parent] if parent else []
        identity = dict(_IDENTITY)
        if author:
            identity.update(GIT_AUTHOR_NAME=author, GIT_AUTHOR_EMAIL=f"{author}@crew.invalid")
        given = message.encode(errors="replace")
        return git.output(
            self.top, "commit-tree", tree, *parents, environment=identity, given=given
        )

    def message(self, ref: str) -> str:
        """Empty if there is no such commit here."""
        return git.run(self.top, "cat-file", "commit", ref).text.partition("\n\n")[2]

    def _merged(
        self, ours: Blob | None, base: Blob | None, theirs: Blob | None, insist: bool
    ) -> Blob | None:
        if not (ours and theirs and ours.is_file and theirs.is_file):
            return None
        with TemporaryDirectory() as folder:
            for name, content in zip("abc", self.read([ours, base, theirs]), strict=True):
                Path(folder, name).write_bytes(content)
            side = "--theirs" if insist else "--ours"
            merged = git.run(Path(folder), "merge-file", "--stdout", side, "a", "b", "c")
        return Blob(ours.mode, *self.write([merged.stdout])) if merged.ok else None

    def _updated(self, tree: str, lines: Iterable[str], *how: str) -> str:
        given = b"".join(os.fsencode(line) + b"\0" for line in lines)
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        with _scratch_index() as environment:
            self._bytes(*whole, "read-tree", tree, environment=environment)
            updating = (*whole, "update-index", "--replace", "-z", *how)
            self._bytes(*updating, environment=environment, given=given)
            return git.output(self.top, "write-tree", "--missing-ok", environment=environment)

    def _words(self, *arguments: str, environment: Mapping[str, str] | None = None) -> list[str]:
        printed = self._bytes(*arguments, environment=environment)
        return [os.fsdecode(word) for word in printed.split(b"\0") if word]

    def _bytes(
        self, *arguments: str, environment: Mapping[str, str] | None = None, given: bytes = b""
    ) -> bytes:
        # `git replace` would let a commit stand in for another without a trace.
        environment = {"GIT_NO_REPLACE_OBJECTS": "1", **(environment or {})}
        done = git.run(self.top, *arguments, environment=environment, given=given)
        if not done.ok:
            raise git.GitFailed(f"git failed: {done.complaint[:400]}", f"Look at {self.top}.")
        return done.stdout


@contextmanager
def _scratch_index() -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as folder:
        yield {"GIT_INDEX_FILE": os.path.join(folder, "index")}


def _blob(mode: str, id: str) -> Blob | None:
    return Blob(mode, id) if int(mode) else None


def _count(number: str) -> int:
    return int(number) if number.isdecimal() else 0
