"""A Studio works at an awkward path, in the C locale, read-only and without git."""

import json
import os
import shutil
import subprocess

import pytest

import word_samples
from harness import StudioFolder, execute
from host import bubblewrap

TITLE = "Crème brûlée 日本"
READS = (
    *(["query", "brûlée"], ["query_events"], ["check_messages"], ["board"], ["next_task"]),
    *(["validate"], ["verify_log"], ["memory", "recall", "x"], ["boot", "builder", "--peek"]),
)


@pytest.mark.slow
def test_a_task_is_proven_at_an_odd_path_in_the_c_locale_without_git(tmp_path):
    studio = StudioFolder(tmp_path / "Zoë's [new] café #1 100%")
    assert execute("new_studio", studio.root, "--principal=ada", "--agent=builder").code == 0
    (studio.root / ".git").mkdir()  # so that the tools have reason to look for git
    (programs := tmp_path / "bin").mkdir()
    for program in ("sh", "make"):
        (programs / program).symlink_to(shutil.which(program))
    bare = {"HOME": os.environ["HOME"], "PATH": str(programs), "LC_ALL": "C"}

    def run(*call, by="ada", code=0, **options):
        done = studio.spawn(*call, by=by, env=bare, encoding="utf-8", **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    studio.write("menü.txt", TITLE)
    fields = ("--set=checks=test -s menü.txt", "--set=deliverables=menü.txt", "--body=-", "--json")
    uid = json.loads(run("create", "task", TITLE, *fields, input="Süß"))["uid"]
    run("next_task", uid, "--claim", by="builder")
    run("verify", uid)
    run("transition", uid, "done", by="builder")
    assert all(text in run("show", uid) for text in (TITLE, "Süß", "done"))
    assert uid in studio.make("find", "TEXT=brûlée", env=bare, encoding="utf-8").stdout
    source = studio.write("import/Überblick 1.docx", word_samples.report(()))
    run("export_docx", json.loads(run("import_docx", source, "--json"))["working_copy"])
    assert "No errors" in run("rebuild")
    assert "git is not installed" in run("sync", code=2)


@pytest.mark.skipif(
    bool(bubblewrap.why_not()), reason=f"no read-only mount: {bubblewrap.why_not()}"
)
@pytest.mark.parametrize(
    "index", ["stale", pytest.param("absent", marks=pytest.mark.slow), "corrupt"]
)
def test_a_read_only_studio_answers_and_refuses_writes(studio, index):
    def run(*call):
        mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--ro-bind", studio.root, studio.root]
        return subprocess.run(
            ["bwrap", *mounts, *studio.command(*call)], capture_output=True, text=True
        )

    studio.create("task", "Earlier")
    uid = studio.hand_entry(f"type: note\ntitle: {TITLE}\nstatus: new")
    if index == "absent":
        (studio.root / "vault/00-index.sqlite").unlink()
    elif index == "corrupt":
        studio.write("vault/00-index.sqlite", "not a database" * 99)
    assert uid in run("query", "brûlée").stdout
    for call in READS if index == "absent" else ():
        assert (done := run(*call)).returncode == 0, (call, done.stderr)
    refused = run("create", "note", "No room")
    assert refused.returncode == 2
    assert "Read-only file system" in refused.stderr
