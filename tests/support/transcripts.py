"""Run the console blocks of a page. In their output, … stands for anything."""

import os
import re
import subprocess
import sys
from pathlib import Path

UID = r"\b[0-9a-f]{8}\b"


def transcript(text):
    """Each command, with the output that stands below it."""
    for block in re.findall(r"(?s)```console\n(.*?)```", text):
        for turn in re.split(r"(?m)^\$ ", block)[1:]:
            yield turn.partition("\n")[::2]


def play(text, root):
    """Each command must print what the page shows. Returns how many there were."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    real, turns = {}, list(transcript(text))  # real: each printed uid as it is in this run
    for command, printed in turns:
        done = subprocess.run(
            re.sub(UID, lambda uid: real[uid[0]], command),
            shell=True,
            cwd=root,
            env={**os.environ, "PATH": path, "BROWSER": "true"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        pattern = re.sub(UID, f"({UID})".replace("\\", r"\\"), re.escape(printed))
        found = re.fullmatch(pattern.replace("…", ".*"), done.stdout, re.S)
        assert found, f"$ {command}\n{done.stdout}"
        for shown, seen in zip(re.findall(UID, printed), found.groups(), strict=True):
            assert real.setdefault(shown, seen) == seen
    return len(turns)
