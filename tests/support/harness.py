"""Drive the real commands on a real folder."""

import contextlib
import importlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import check_tally

REPO = Path(__file__).resolve().parents[2]
SHARED_DATA = REPO.parent / "shared/data"
LOG = "vault/events/00-events.jsonl"

needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no outside test data")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def execute(tool, *arguments):
    """A tool's whole command line, in this process: ten times quicker than starting Python."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = importlib.import_module(tool).TOOL.execute([str(a) for a in arguments])
    check_tally.note(out.getvalue())
    return Outcome(code, out.getvalue(), err.getvalue())


def git(folder, *arguments, check=True):
    command = ["git", "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout.strip()


class StudioFolder:
    """`by` names who acts, and is the principal, ada, unless given."""

    def __init__(self, root):
        self.root = Path(root)

    def text(self, tool, *arguments, by="ada"):
        """The outcome as a person sees it."""
        return execute(tool, *arguments, "--studio", self.root, *(["--as", by] if by else []))

    def run(self, tool, *arguments, by="ada", code=0):
        """The JSON of a call that must exit with `code`."""
        outcome = self.text(tool, *arguments, "--json", by=by)
        assert outcome.code == code, outcome.out[:3000]
        return json.loads(outcome.out)

    def refused(self, tool, *arguments, by="ada", code=1):
        """The cause and fix of a call that must fail."""
        error = self.run(tool, *arguments, by=by, code=code)["error"]
        assert error["message"]
        assert error["fix"]
        return f"{error['message']}\n{error['fix']}"

    def command(self, tool, *arguments, by="ada"):
        """The command line that runs the Studio's own copy of a tool."""
        script = self.root / f".tropo/tools/{tool}.py"
        return [sys.executable, str(script), *map(str, arguments), *(["--as", by] if by else [])]

    def spawn(self, tool, *arguments, by="ada", **options):
        command = self.command(tool, *arguments, by=by)
        return subprocess.run(command, capture_output=True, text=True, **options)

    def make(self, *arguments, **options):
        command = ["make", "-C", str(self.root), f"SYSTEM_PYTHON={sys.executable}", *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def create(self, kind, title, /, by="ada", body=None, **fields):
        """The new entry's uid. A list value becomes repeated --set."""
        pairs = [(k, v) for k, vs in fields.items() for v in (vs if isinstance(vs, list) else [vs])]
        flags = [f"--set={key}={value}" for key, value in pairs]
        flags += [] if body is None else [f"--body={body}"]
        return self.run("create", kind, title, *flags, by=by)["uid"]

    def fields(self, uid):
        return self.run("show", uid)["fields"]

    def file(self, uid):
        return self.root / f"vault/files/{uid}.md"

    def write(self, path, content):
        """Save a file by hand."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        return target

    def hand_entry(self, frontmatter, body=""):
        """Type an entry by hand and return its uid."""
        uid = os.urandom(4).hex()
        self.write(self.file(uid), f'---\nuid: "{uid}"\n{frontmatter.strip()}\n---\n{body}')
        return uid

    def hand_edit(self, uid, old, new):
        text = self.file(uid).read_bytes().decode()
        assert old in text
        self.write(self.file(uid), text.replace(old, new, 1))

    def findings(self, check=""):
        """What `validate` finds, narrowed to the checks that begin so."""
        found = json.loads(self.text("validate", "--json").out)["findings"]
        return [finding for finding in found if finding["check"].startswith(check)]

    def errors(self):
        return [finding for finding in self.findings() if finding["severity"] == "error"]

    def events(self, kind=""):
        """The log's lines, straight from the file."""
        lines = (self.root / LOG).read_bytes().splitlines()
        return [event for event in map(json.loads, lines) if event["type"].startswith(kind)]
