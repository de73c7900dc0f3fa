import io
import os
import shlex
import subprocess
import sys
from collections import Counter

import pytest

import demo
from errors import Bug
from harness import REPO, StudioFolder, git


def play(*arguments, **variables):
    return subprocess.run(
        [sys.executable, "-m", "demo", *map(str, arguments)],
        cwd=REPO,
        env=os.environ | {"PYTHONPATH": "tools", **variables},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_the_story_is_told_and_its_next_command_works(tmp_path, home):
    temporary = tmp_path / "with a space, and a comma"
    temporary.mkdir()
    played = play(TMPDIR=str(temporary), TROPO_ACTOR="someone", TROPO_PIN="SHA256:another")
    assert (played.returncode, played.stderr) == (0, "")
    beats = (
        *("scripted", "has no receipt", "charged 132.36"),
        *("HELD  tests-weakened at test_prices.py:6", "is held by", "+if abs(charged"),
        *("[DRIFTED]", "done (verified)"),
        *("has not been built", "Shipped", "changed after it was written", "No errors"),
    )
    places = [played.stdout.index(beat) for beat in beats]
    assert places == sorted(places)
    assert "\x1b" not in played.stdout
    assert len(played.stdout.splitlines()) <= 125
    assert list(home.iterdir()) == []
    assert len(list(temporary.iterdir())) == 1

    printed = next(line for line in played.stdout.splitlines() if " todo " in line)
    command = [*shlex.split(printed, comments=True), "SYSTEM_PYTHON=false"]
    todo = subprocess.run(command, capture_output=True, text=True)
    assert todo.returncode == 0
    assert "Add a decaf" in todo.stdout


@pytest.mark.slow
def test_the_studio_is_sound_and_has_work_for_its_principal(tmp_path, advance, capsys):
    git(tmp_path, "init")
    studio = StudioFolder(demo.build(tmp_path / "inside a repository"))
    assert git(tmp_path, "for-each-ref") == ""
    assert capsys.readouterr().out == ""
    assert studio.findings() == []
    waiting = Counter(need["kind"] for need in studio.run("todo")["needs"])
    assert waiting == {"check": 2, "approve": 1, "decide": 1, "reply": 1}
    statuses = {task["status"] for task in studio.run("query", "--type", "task")["entries"]}
    assert statuses == {"new", "accepted", "active", "blocked", "review", "done", "cancelled"}
    advance(days=30)
    assert studio.errors() == []


def test_a_beat_that_goes_otherwise_stops_the_demo(studio):
    task, out = studio.create("task", "Mine"), io.StringIO()
    with demo.set_stage(studio.root, out) as stage, pytest.raises(Bug, match="with 0, not 1"):
        stage.show("ada", "transition", task, "done", code=1)
    assert out.getvalue() == ""


@pytest.mark.parametrize("target", ["", "mine.txt", "mine.txt/below"])
def test_nothing_is_overwritten(tmp_path, target):
    (tmp_path / "mine.txt").write_text("Mine")
    played = play("--", tmp_path / target)
    assert (played.returncode, played.stdout) == (2, "")
    assert "Fix:" in played.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("mine.txt", "Mine")]
