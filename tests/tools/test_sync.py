"""Crews on several machines."""

import random

import pytest

from harness import StudioFolder, execute, git


@pytest.fixture
def clones(studio, tmp_path):
    git(tmp_path, "init", "--bare", "-b", "main", "hub")
    git(studio.root, "init", "-b", "main")
    assert studio.run("sync")["remote"] is None
    git(studio.root, "remote", "add", "origin", tmp_path / "hub")
    assert studio.make("sync").returncode == 0
    git(tmp_path, "clone", "hub", "second")
    git(tmp_path, "clone", "--config", "core.autocrlf=true", "hub", "third")
    return [studio, StudioFolder(tmp_path / "second"), StudioFolder(tmp_path / "third")]


def work_apart(clone, draw):
    by, other = draw.sample(["ada", "builder", "checker"], 2)
    clone.create(draw.choice(["task", "note"]), f"Item {draw.random()}", by=by)
    clone.run(
        "emit_event", "tropo.message.sent", "--to", other, "--body=?", "--reply-required", by=by
    )
    clone.run("memory", "add", f"Lesson {draw.random()}", by="builder")
    for owed in clone.run("check_messages", "--ack", by=by)["owed"][:1]:
        clone.run(
            "emit_event", "tropo.message.replied", "--reply-to", owed["id"], "--body=!", by=by
        )


def answers(clone):
    mail = [clone.run("check_messages", by=name) for name in ("ada", "builder", "checker")]
    return (
        clone.run("query_events", "--limit=999")["events"],
        clone.run("query", "--limit=999")["entries"],
        [
            [message["id"] for message in box[key]]
            for box in mail
            for key in ("unread", "owed", "awaiting")
        ],
        sorted(
            m["text"]
            for m in clone.run("memory", "recall", "Lesson", "--limit=99", by="builder")["memories"]
        ),
        clone.run("verify_log")["heads"],
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
@pytest.mark.slow
def test_three_clones_merge_and_rebase_to_the_same_answers(clones, seed):
    draw = random.Random(seed)
    for _ in range(9):
        clone = draw.choice(clones)
        work_apart(clone, draw)
        git(clone.root, "add", "-A")
        git(clone.root, "commit", "-m", "work")
        if draw.random() < 0.7:
            git(clone.root, "pull", "--no-edit", draw.choice(["--rebase", "--no-rebase"]))
            git(clone.root, "push")
    for clone in [*clones, *clones]:
        assert clone.run("sync")["errors"] == 0
    first, *others = map(answers, clones)
    assert others == [first, first]
    assert sum(event["type"] == "tropo.message.sent" for event in first[0]) == len(first[3]) == 9


def test_jottings_from_two_machines_merge(clones):
    first, second, _ = clones
    for clone, jotting in ((first, "- Call the bank\n"), (second, "- Order paper\n")):
        clone.write("INBOX.md", (clone.root / "INBOX.md").read_text() + jotting)
        clone.run("sync")
    assert second.run("triage", "list")["in_inbox_file"] == 2


def test_a_red_studio_is_still_backed_up(clones):
    first, second, _ = clones
    uid = first.hand_entry("type: task\ntitle: T\nstatus: done")
    synced = first.run("sync")
    assert synced["pushed"]
    assert synced["errors"] == 1
    second.run("sync")
    assert second.file(uid).exists()


def test_a_real_conflict_is_reported_and_then_settled(clones, tmp_path):
    first, second, _ = clones
    uid = first.create("note", "N", body="One")
    first.run("sync")
    assert second.run("sync")["findings"] == []
    first.run("edit", uid, "--body", "Mine")
    second.run("edit", uid, "--body", "Yours")
    ours = second.file(uid).read_text()
    first.run("sync")
    for _ in range(2):
        assert second.run("sync", code=1)["conflicts"] == [f"vault/files/{uid}.md"]
    assert len(second.findings("file.conflict")) == 1
    assert "unmerged" in git(tmp_path / "hub", "branch")
    second.write(second.file(uid), ours)
    assert second.run("sync")["errors"] == 0 == first.run("sync")["errors"]
    assert first.run("show", uid)["body"] == "Yours"


def in_conflict(first, second):
    """Returns the note, whose file in `second` has git's markers, and that side's own text."""
    uid = first.create("note", "N", body="One")
    first.run("sync")
    second.run("sync")
    first.run("edit", uid, "--body", "Mine")
    second.run("edit", uid, "--body", "Yours")
    ours = second.file(uid).read_text()
    first.run("sync")
    second.run("sync", code=1)
    return uid, ours


def test_a_conflict_is_shown_as_needing_you_until_it_is_synced(clones):
    first, second, _ = clones
    uid, ours = in_conflict(first, second)
    printed = second.text("todo", "--glance").out
    assert f"vault/files/{uid}.md" in printed
    assert "make sync" in printed
    assert "Nothing needs you" not in printed
    second.write(second.file(uid), ours)
    assert second.run("todo")["conflicts"] == [f"vault/files/{uid}.md"]
    second.run("sync")
    assert second.run("todo", "--glance")["conflicts"] == []


def test_the_backup_of_a_conflict_goes_once_the_remote_has_it_merged(clones, tmp_path):
    def backups():
        return git(tmp_path / "hub", "branch", "--list", "*-unmerged-*").split()

    first, second, third = clones
    git(first.root, "push", "origin", "HEAD:refs/heads/main-unmerged-ideas")
    uid, ours = in_conflict(first, second)
    third.run("sync")
    assert len(backups()) == 2
    second.write(second.file(uid), ours)
    second.run("sync")
    assert backups() == ["main-unmerged-ideas"]
    third.run("sync")
    assert git(third.root, "branch", "-r", "--list", "*-unmerged-*") == "origin/main-unmerged-ideas"


def test_a_remote_that_deletes_no_branch_does_not_fail_the_sync(clones, tmp_path):
    first, second, _ = clones
    git(tmp_path / "hub", "config", "receive.denyDeletes", "true")
    uid, ours = in_conflict(first, second)
    second.write(second.file(uid), ours)
    assert second.run("sync")["pushed"]


def test_sync_says_when_there_is_no_repository_or_the_remote_is_gone(studio, tmp_path):
    assert "git init" in studio.refused("sync", code=2)
    git(studio.root, "init")
    git(studio.root, "remote", "add", "origin", tmp_path / "gone")
    assert "fetch" in studio.refused("sync")
    assert git(studio.root, "status", "--short") == ""


def test_a_folder_with_its_own_git_settings_still_merges_and_commits_no_bytecode(tmp_path):
    studio = StudioFolder(tmp_path / "repo")
    studio.write(".gitignore", "node_modules\n")
    studio.write(".gitattributes", "* text=auto\n")
    assert execute("new_studio", studio.root, "--principal", "ada", "--agent", "scout").code == 0
    studio.run("boot", "--model", "m", by="scout")
    git(studio.root, "init", "-b", "main")
    assert studio.run("sync")["findings"] == []
    tracked = git(studio.root, "ls-files").splitlines()
    assert [path for path in tracked if path.endswith(".pyc")] == []
    logs = [path for path in tracked if path.endswith(".jsonl")]
    assert len(logs) == 3
    assert git(studio.root, "check-attr", "merge", *logs).count("union") == 3
