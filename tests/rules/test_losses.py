"""History that git or a backup takes out of the log is named by its cause, and comes back."""

import pytest

from clones import committed, finish, pair
from harness import LOG, git


def ids(studio):
    return {event["id"] for event in studio.events()}


def commit(studio):
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Work")


def stash(studio):
    git(studio.root, "stash")


def reset(studio):
    git(studio.root, "reset", "--hard")


def reset_a_commit(studio):
    commit(studio)
    git(studio.root, "reset", "--hard", "HEAD~")


def revert(studio):
    commit(studio)
    git(studio.root, "revert", "--no-edit", "HEAD")
    (studio.root / "vault/00-index.sqlite").unlink()  # as on a fresh clone


def older_copy(studio):
    commit(studio)
    git(studio.root, "restore", "--source=HEAD~", LOG)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (stash, "`git stash` put it away"),
        (reset, "git reset"),
        (reset_a_commit, "git reset"),
        (revert, "git revert"),
        (older_copy, "in HEAD"),
    ],
)
def test_the_cause_is_named_and_sync_puts_the_events_back(studio, mishap, cause):
    task = finish(committed(studio))
    acknowledged = ids(studio)
    mishap(studio)
    studio.run("rebuild", "--index-only")
    studio.create("note", "Life goes on")
    errors = studio.errors()
    assert {finding["check"] for finding in errors} == {"log.lost"}
    assert [finding for finding in errors if cause not in finding["message"]] == []
    synced = studio.run("sync")
    assert cause in synced["restored"][0]["cause"]
    assert synced["errors"] == 0
    assert ids(studio) > acknowledged
    if studio.file(task).exists():
        assert studio.fields(task)["status"] == "done"


def test_a_cut_that_another_pushed_is_mended_though_the_log_grew(studio, tmp_path):
    first, second = pair(studio, tmp_path)
    old = (first.root / LOG).read_bytes()
    sent = first.run("emit_event", "tropo.custom.stop")["id"]
    commit(first)
    first.write(LOG, old)
    first.run("emit_event", "tropo.custom.go", "--body", "long " * 200)
    commit(first)
    git(first.root, "push")
    assert second.run("sync")["restored"][0]["events"] == 1
    assert sent in git(tmp_path / "hub", "show", f"main:{LOG}")


def test_to_leave_a_branch_is_no_loss(studio):
    git(committed(studio).root, "switch", "-qc", "idea")
    studio.create("note", "An idea")
    commit(studio)
    git(studio.root, "switch", "-q", "main")
    assert studio.findings() == []
    assert studio.run("sync")["restored"] == []


def test_an_acknowledged_loss_stays_lost(studio):
    gone = committed(studio).run("emit_event", "tropo.custom.oops")["id"]
    reset(studio)
    assert studio.run("verify_log", code=1)["total"] == 1
    studio.run("verify_log", "--acknowledge", "--reason", "Sent by mistake")
    assert studio.run("sync")["findings"] == []
    assert gone not in ids(studio)


def test_without_git_the_index_is_enough(studio):
    old = (studio.root / LOG).read_bytes()
    finish(studio)
    acknowledged = ids(studio)
    studio.write(LOG, old)
    studio.run("verify_log", "--restore")
    assert ids(studio) == acknowledged
    assert studio.findings() == []


def test_an_older_file_is_not_called_typed_and_a_typed_one_still_is(studio):
    project = studio.create("project", "Site", autonomy="locked")
    committed(studio).run("edit", project, "--set", "autonomy=gated")
    git(studio.root, "restore", studio.file(project))
    assert "older version" in studio.findings("authority")[0]["message"]
    studio.hand_edit(project, "locked", "open")
    typed = studio.hand_entry("type: task\ntitle: T\nstatus: done")
    reset_log = git(studio.root, "show", f"HEAD:{LOG}") + "\n"
    studio.write(LOG, reset_log)
    assert "no principal recorded" in studio.findings("authority")[0]["message"]
    assert typed in studio.findings("task.unproven-done")[0]["path"]
