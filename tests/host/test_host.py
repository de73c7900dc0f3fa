"""Files, locks, processes and git, as the other layers rely on them."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import REPO
from host import files, git, locks, processes
from store.survey import Survey


def test_threads_that_replace_files_in_one_folder_each_leave_their_own_bytes(tmp_path):
    def write_many(writer):
        path = tmp_path / str(writer)
        for number in range(100):
            content = f"{writer}-{number}".encode()
            files.replace_file(path, content, durable=number % 25 == 0)
            assert path.read_bytes() == content

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write_many, range(8)))
    assert sorted(os.listdir(tmp_path)) == list("01234567")


def test_a_replaced_file_keeps_its_mode_and_a_failed_write_leaves_the_old_bytes(tmp_path):
    path = tmp_path / "new/folder/file"
    files.replace_file(path, b"first")
    path.chmod(0o700)
    files.replace_file(path, b"second")
    assert path.stat().st_mode & 0o777 == 0o700

    def failing():
        yield b"third"
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        files.replace_file(path, failing())
    assert path.read_bytes() == b"second"
    assert os.listdir(path.parent) == ["file"]


@pytest.mark.parametrize(
    ("durable", "expected"), [(True, ["fsync", "replace", "fsync"]), (False, ["replace"])]
)
def test_the_file_is_synced_before_its_rename_and_the_folder_after(
    tmp_path, monkeypatch, durable, expected
):
    calls = []
    monkeypatch.setattr(os, "fsync", lambda *_: calls.append("fsync"))
    monkeypatch.setattr(os, "replace", lambda *_: calls.append("replace"))
    files.replace_file(tmp_path / "file", b"", durable=durable)
    assert calls == expected


def test_a_lock_has_one_holder(tmp_path):
    path = tmp_path / "locks/one"
    with locks.holding(path) as first, locks.holding(path) as second:
        assert (first, second) == (True, False)
    with locks.holding(path) as afterwards:
        assert afterwards


@pytest.mark.parametrize("timeout", [None, 20])
def test_a_program_is_given_input_and_its_output_is_captured(timeout):
    command = processes.shell_command("cat; echo no >&2; exit 3")
    assert processes.run(command, given=b"\xff", timeout=timeout) == (3, b"\xff", b"no\n", False)


def test_a_time_limit_ends_the_children_too(tmp_path):
    command = processes.shell_command("(sleep 0.6; touch survived) & sleep 20")
    assert processes.run(command, tmp_path, timeout=0.1).timed_out
    with open(tmp_path / "output", "wb") as output:
        ending = processes.supervise(command, tmp_path, os.environ, output, 0.1)
    assert ending.exceeded == "time"
    time.sleep(0.8)
    assert not (tmp_path / "survived").exists()


def test_git_runs_hooks_only_as_the_user_and_ignores_an_inherited_repository(tmp_path, monkeypatch):
    git.output(tmp_path, "init", "--quiet")
    hook = tmp_path / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho hooked; exit 1\n")
    hook.chmod(0o755)
    commit = ("-c", "user.name=Ada", "-c", "user.email=a@localhost", "commit", "--allow-empty")
    assert git.run(tmp_path, *commit, "-m", "One", as_user=True).complaint == "hooked"
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert git.run(tmp_path, *commit, "-m", "One").ok
    with pytest.raises(git.GitFailed, match="`git cat-file` failed"):
        git.output(tmp_path, "-c", "gc.auto=0", "cat-file", "blob", "missing")


def test_a_missing_git_is_a_failure_like_any_other(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert git.run(tmp_path, "status").complaint == "git is not installed"


def test_importing_host_is_cheap():
    script = "import sys, host.git, host.locks, host.ssh; print(*sys.modules)"
    loaded = processes.run([sys.executable, "-c", script], REPO / "tools").text.split()
    assert "host.git" in loaded
    assert {"subprocess", "filelock", "tempfile"}.isdisjoint(loaded)


def test_a_survey_by_paths_finds_what_one_by_descriptors_does(studio, monkeypatch):
    by_descriptors = Survey(str(studio.root)).stamps()
    monkeypatch.setattr("host.folders._HAS_DESCRIPTORS", False)
    assert Survey(str(studio.root)).stamps() == by_descriptors
