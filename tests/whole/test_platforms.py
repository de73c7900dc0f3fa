"""What differs between systems, through whole processes. It needs no git, make, shell or fork."""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import REPO
from host import files, locks, processes
from writers import assert_whole

TEXT = "Café 東京 → ✓"
PYTHON = f'"{sys.executable}"'


def tropo(folder, *arguments, given="", code=0):
    done = subprocess.run(
        [sys.executable, "-m", "tropo_studio", *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(REPO)},
        input=given.encode(),
        capture_output=True,
    )
    said = (done.stdout + done.stderr).decode()
    assert done.returncode == code, said
    return said


def test_any_text_passes_through_arguments_pipes_and_errors(studio):
    arguments = ("create", "note", TEXT, "--body", "-", "--as", "ada", "--json")
    uid = json.loads(tropo(studio.root, *arguments, given=f"{TEXT}\nmore\n"))["uid"]
    assert f"{TEXT}\nmore\n".encode() in studio.file(uid).read_bytes()
    assert f"{TEXT}\nmore" in tropo(studio.root, "show", uid)
    assert "東京" in tropo(studio.root, "東京", code=2)


def test_a_task_is_done_only_once_its_check_passes(studio):
    check = f"{PYTHON} -c \"open('a file.txt')\" && echo found"
    tropo(studio.root, "task", "Make it", "--check", check)
    uid = studio.run("query", "--type", "task")["entries"][0]["uid"]
    for status in ("active", "review"):
        studio.run("transition", uid, status, by="builder")
    assert "FileNotFoundError" in studio.text("verify", uid, by="checker").out
    assert studio.text("transition", uid, "done").code == 1
    studio.write("a file.txt", "")
    studio.run("verify", uid, by="checker")
    tropo(studio.root, "accept", uid, "--as", "ada")
    assert studio.fields(uid)["status"] == "done"


def test_processes_that_write_and_read_one_entry_lose_nothing(studio):
    shared = studio.create("task", "Shared")
    labels = [f"w{number}" for number in range(4)]

    def write_then_read(label):
        edit = ("edit", shared, "--append", label, "--set", f"description={label}")
        return [studio.spawn(*each, encoding="utf-8") for each in (edit, ("show", shared))]

    with ThreadPoolExecutor(4) as pool:
        runs = [run for pair in pool.map(write_then_read, labels) for run in pair]
    assert [run.stderr for run in runs if run.returncode] == []
    assert_whole(studio, labels)
    assert studio.run("show", shared)["body"].count("\nw") == len(labels)


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        threading.Timer(0.2, reader.close).start()
        files.replace_file(path, b"new")
    assert path.read_bytes() == b"new"


def test_the_inbox_is_emptied_into_notes(studio):
    studio.write("INBOX.md", f"- {TEXT}\r\n")
    tropo(studio.root, "triage", "--as", "ada")
    assert [e["title"] for e in studio.run("query", "--type", "note")["entries"]] == [TEXT]
    assert TEXT.encode() not in (studio.root / "INBOX.md").read_bytes()


def test_an_agent_boots_with_its_soul_and_its_reads(studio):
    studio.write("agents/builder/soul.md", f"# Soul\n\n{TEXT}\n")
    said = tropo(studio.root, "boot", "--as", "builder", "--model", "any")
    assert TEXT in said
    assert "not a file of this Studio" not in said


def test_reported_paths_have_forward_slashes(studio):
    studio.write("vault/files/inner/stray.markdown", "text")
    assert "vault/files/inner/stray.markdown" in [each["path"] for each in studio.findings()]
    assert "\\\\" not in json.dumps(studio.run("query", "--sql", "SELECT path FROM entries"))


def test_killing_a_tree_reaches_a_child_whose_parent_has_ended(tmp_path):
    lock = tmp_path / "lock"
    child = (
        "import filelock, sys, time; held = filelock.FileLock(sys.argv[1]); held.acquire(); "
        "print(flush=True); time.sleep(300)"
    )
    parent = "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdout=sys.stdout)"
    tree = processes.Tree([sys.executable, "-c", parent, sys.executable, "-c", child, str(lock)])
    with tree.process:
        assert tree.process.stdout.readline()
        tree.process.wait()
        with locks.holding(lock) as is_free:
            assert not is_free
        tree.kill()
    with locks.holding(lock, patience=60) as is_free:
        assert is_free


def test_a_command_runs_without_the_named_variables():
    report = "import os; print(os.getenv('GONE'), os.getenv('KEPT')); exit(7)"
    command = [*processes.without_variables(["GONE"]), sys.executable, "-c", report]
    done = processes.run(command, environment={**os.environ, "GONE": "a", "KEPT": "b"})
    assert (done.exit_code, done.text.split()) == (7, ["None", "b"])


@pytest.mark.slow
def test_the_app_serves_its_page(studio, tmp_path):
    said = tmp_path / "said"
    with said.open("wb") as output:
        command = studio.command("dashboard", "--serve", "--port=0")
        server = processes.Tree(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (links := [w for w in said.read_bytes().split() if w.startswith(b"http://")]):
            assert not server.ends_within(0.1), said.read_bytes()
            assert time.monotonic() < deadline
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(links[0].decode(), timeout=60) as page:
            assert b"<html" in page.read()
    finally:
        server.kill()
