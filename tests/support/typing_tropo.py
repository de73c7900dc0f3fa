"""Run the `tropo` command of this checkout as an installed one, with or without a terminal."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from harness import REPO, Outcome


class Tropo:
    def __init__(self, programs):
        self.programs, self.folder = programs, programs

    def install(self, name, script=""):
        program = self.programs / name
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def __call__(self, *arguments, code=0, cwd=None):
        done = subprocess.run(
            ["tropo", *map(str, arguments)],
            cwd=cwd or self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    def json(self, name, *arguments, **options):
        return json.loads(self(name, "--json", *arguments, **options).out)

    def on_terminal(self, *arguments, typed="", code=0):
        """All that the screen shows."""
        ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = subprocess.Popen(["tropo", *map(str, arguments)], cwd=self.folder, **streams)
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
        assert process.wait() == code, shown.decode()
        return shown.decode()


@pytest.fixture
def tropo(tmp_path, monkeypatch):
    """Its PATH has no harness, whatever this machine has."""
    command = Tropo(tmp_path / "bin")
    command.programs.mkdir()
    for name in ("git", "sh", "bash", "env", "make", "grep"):
        (command.programs / name).symlink_to(shutil.which(name))
    command.install("python3", f'exec "{sys.executable}" "$@"')
    start = f"import sys; sys.path[0] = {str(REPO)!r}; import tropo_studio.__main__"
    command.install("tropo", f'exec "{sys.executable}" -c "{start}" "$@"')
    monkeypatch.setenv("PATH", str(command.programs))
    monkeypatch.setenv("NO_COLOR", "1")
    return command
