"""A small repository with one bug and a failing test for it, as a project of a Studio."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import git
from host import bubblewrap

needs_sandbox = pytest.mark.skipif(bool(bubblewrap.why_not()), reason="bubblewrap does not work")
PYTEST = "python -m pytest -q -p no:cacheprovider"

PYTHON = {
    ".gitignore": "__pycache__/\nlocal_*\n.venv/\n",
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n",
    "tests/test_calc.py": (
        "from calc import add, double\n\n\n"
        "def test_add():\n    assert add(2, 2) == 4\n\n\n"
        "def test_double():\n    assert double(3) == 6\n"
    ),
    "Makefile": f"build:\n\techo built\n\ntest:\n\t{PYTEST}\n",
    "pyproject.toml": '[project]\nname = "calc"\ndependencies = []\n',
}
JAVASCRIPT = {
    ".gitignore": "node_modules/\n",
    "package.json": '{"name": "calc", "scripts": {"test": "node --test"}}\n',
    "calc.js": "exports.add = (a, b) => a - b;\nexports.double = (a) => 2 * a;\n",
    "test/calc.test.js": (
        'const { test } = require("node:test");\nconst assert = require("node:assert");\n'
        'const calc = require("../calc");\n\n'
        'test("adds", () => {\n  assert.equal(calc.add(2, 2), 4);\n});\n\n'
        'test("doubles", () => assert.equal(calc.double(3), 6));\n'
    ),
}
SHELL = {
    ".gitignore": "local_*\n",
    "calc.sh": "add() { echo $(($1 - $2)); }\n",
    "test_calc.sh": '. ./calc.sh; [ "$(add 2 2)" = 4 ]\n',
    "Makefile": "test:\n\tsh test_calc.sh\n",
}
RUST = {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n'
    "[lib]\ndoctest = false\n",
    "src/lib.rs": (
        "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n"
        "    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 2), 4);\n    }\n}\n"
    ),
}
GO = {
    "go.mod": "module calc\n\ngo 1.19\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    "calc_test.go": (
        'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n'
        '\tif Add(2, 2) != 4 {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
    ),
}
_REAL_HOME = Path.home()


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


class Project:
    """A change is a map from a path to its text, to (old, new), or to None, which removes it."""

    def __init__(self, studio, home, monkeypatch, files=SHELL, **fields):
        self.studio, self.repo, self.home, self.monkeypatch = (
            studio,
            home / "calc",
            home,
            monkeypatch,
        )
        monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        monkeypatch.setenv(
            "RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(_REAL_HOME / ".rustup"))
        )
        git(home, "init", "-qb", "main", self.repo)
        self.change(files)
        self.commit()
        self.uid = studio.create("project", "Calc", repo=self.repo, **fields)

    def change(self, files, folder=None):
        for path, text in files.items():
            file = Path(folder or self.repo) / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            elif isinstance(text, tuple):
                assert text[0] in file.read_text()
                file.write_text(file.read_text().replace(*text))
            else:
                file.write_text(text)

    def commit(self, message="Work", paths=("--all",), folder=None):
        git(folder or self.repo, "add", *paths)
        git(folder or self.repo, "commit", "-qm", message)

    def unconfine(self):
        self.change({"bwrap": "#!/bin/sh\nexit 1\n"}, self.home / "bin")
        (self.home / "bin/bwrap").chmod(0o755)
        self.monkeypatch.setenv("PATH", f"{self.home}/bin:{os.environ['PATH']}")

    def task(self, checks="make test", title="Fix add", **fields):
        given = {"checks": checks} if checks else {}
        criteria = "It adds"
        return self.studio.create(
            "task", title, member_of=self.uid, acceptance_criteria=criteria, **given, **fields
        )

    def claim(self, checks="make test", by="builder", **fields):
        uid = self.task(checks, **fields)
        self.studio.run("next_task", uid, "--claim", by=by)
        return uid

    def hand_in(self, uid, by="builder"):
        return self.studio.run("transition", uid, "review", by=by)

    def done_by_agent(self, files, checks="make test", **fields):
        """Claimed, changed, handed in and verified."""
        uid = self.claim(checks, **fields)
        self.change(files)
        self.hand_in(uid)
        self.studio.run("verify", uid, by="checker")
        return uid

    def evidence(self, uid):
        return self.studio.run("show", uid, "--evidence")

    def paths(self, uid):
        return [file["path"] for file in self.evidence(uid)["files"]]

    def holds(self, uid):
        return {flag["id"] for flag in self.evidence(uid)["flags"] if flag["holds"]}
