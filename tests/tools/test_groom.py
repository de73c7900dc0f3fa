import pytest
import yaml

from harness import LOG
from samples import GATED_TYPE

UNTIDY = """\
\ufeff---
uid: 00123456
type: task
title: Fix: it  # why
status: To Do
priority: P1   # agreed
tags: web, launch
due: 2027/3/1
created: 2026-01-01T09:30:00Z
owner: @ada
mine: {z: 1}
---
Body: stays.
""".replace("\n", "\r\n").encode()


def snapshot(studio):
    files = [*studio.root.glob("vault/files/*"), studio.root / LOG]
    return {file.name: file.read_bytes() for file in files}


def test_dry_run_apply_second_run_and_undo(studio):
    file = studio.write("vault/files/00123456.md", UNTIDY)
    before, fields = snapshot(studio), studio.fields("00123456")
    planned = studio.run("groom", by=None)
    assert (snapshot(studio), planned["tasks"]) == (before, [])
    applied = studio.run("groom", "--apply", by="builder")
    assert applied["fixes"] == planned["fixes"]
    assert {fix["kind"] for fix in applied["fixes"]} == {"alias", "quoting", "shape"}
    text = file.read_bytes().decode()
    stated = yaml.safe_load(text.split("---")[1])
    assert [stated[k] for k in ("uid", "title", "status", "tags")] == [
        "00123456",
        "Fix: it",
        "new",
        ["web", "launch"],
    ]
    assert "priority: high   # agreed\r\n" in text
    assert "T09:30" in text
    assert studio.fields("00123456") == fields
    (event,) = studio.events("tropo.groom.fixed")
    assert len(event["data"]["entries"][0]["fixes"]) == applied["total"]
    assert event["data"]["changes"][0]["set"] == {}  # nothing typed by hand became recorded
    tidy = snapshot(studio)
    assert "Nothing to change" in studio.make("groom", "APPLY=yes").stdout
    assert snapshot(studio) == tidy
    studio.run("groom", "--undo", applied["run"], "--apply")
    assert file.read_bytes() == UNTIDY
    assert studio.run("groom", "--undo", "last", "--apply")["total"] == 0


def test_a_uid_that_yaml_would_read_as_a_number_gets_quotes(studio):
    file = studio.write("vault/files/1234e567.md", "---\nuid: 1234e567\ntype: note\n---\n")
    studio.run("groom", "--apply")
    assert file.read_text() == '---\nuid: "1234e567"\ntype: note\n---\n'


def test_groom_proves_nothing_and_leaves_locked_entries(studio):
    studio.write("vault/capsules/chore.capsule.md", GATED_TYPE)
    task = studio.create("chore", "Mine", by="builder")
    studio.hand_edit(task, "status: new", "status: complete")
    locked = studio.hand_entry("type: note\ntags: a, b")
    studio.run("approve", locked, "--lock")
    result = studio.run("groom", "--apply")
    assert "locked" in result["skipped"][0]["message"]
    assert [finding["check"] for finding in studio.errors()] == ["task.unproven-done"]


def test_judgment_cases_become_one_task_a_check(studio):
    for _ in range(2):
        cut = studio.hand_entry("type: note\ntitle: Fix PR #762")
    studio.hand_entry("type: note", "ghp_" + "a1B2" * 9)
    filed = {t["check"]: t["uid"] for t in studio.run("groom", "--apply")["tasks"]}
    assert set(filed) == {"file.cut-comment", "secret.in-entry"}
    assert cut in studio.run("show", filed["file.cut-comment"])["body"]
    studio.run("edit", filed["file.cut-comment"], "--set", "status=cancelled")
    assert studio.run("groom", "--apply")["tasks"] == []
    studio.hand_entry("type: note\ntitle: Fix PR #763")
    assert len(studio.run("groom", "--apply")["tasks"]) == 1


def test_a_copy_gets_its_own_uid_and_none_of_the_original_s_proof(studio):
    studio.write("vault/capsules/chore.capsule.md", GATED_TYPE)
    task = studio.create("chore", "Done once")
    studio.run("edit", task, "--set", "status=done")
    original = studio.file(task).read_bytes()
    copy = studio.write(f"vault/files/{task} copy.md", original)
    assert studio.findings("uid.duplicate")
    studio.run("groom", "--apply")
    assert not copy.exists()
    assert studio.file(task).read_bytes() == original
    (error,) = studio.errors()
    assert error["check"] == "task.unproven-done"
    assert task not in error["path"]


@pytest.mark.parametrize(
    ("migration", "expected"),
    [
        (["--rename", "who=contact"], {"who": None, "contact": "Jo March"}),
        (["--split", "who=first,last", "--at", " "], {"who": None, "first": "Jo", "last": "March"}),
        (["--backfill", "team=web"], {"who": "Jo March", "team": "web"}),
    ],
)
def test_a_migration_is_undone_around_later_edits(studio, migration, expected):
    uid = studio.hand_entry("type: note\ntitle: Call\nwho: Jo March  # met once\ndescription: x")
    taken = studio.hand_entry("type: note\nwho: A B\ncontact: c\nfirst: f\nteam: t")
    before, untouched = studio.file(uid).read_text(), studio.file(taken).read_text()
    command = ("groom", "--type", "note", *migration)
    assert studio.run(*command)["total"] == 1
    assert studio.file(uid).read_text() == before
    run = studio.run(*command, "--apply")["run"]
    assert {name: studio.fields(uid).get(name) for name in expected} == expected
    assert studio.file(taken).read_text() == untouched
    assert studio.run(*command, "--apply")["total"] == 0
    studio.hand_edit(uid, "type: note", "extra: 1\ntype: note")
    studio.run("groom", "--undo", run, "--apply")
    assert studio.file(uid).read_text() == before.replace("type: note", "extra: 1\ntype: note")


def test_undo_leaves_a_value_that_was_changed_again(studio):
    task = studio.create("task", "T")
    studio.run("groom", "--type", "task", "--backfill", "priority=p3", "--apply")
    studio.run("edit", task, "--set", "priority=high")
    assert "changed again" in studio.run("groom", "--undo=last", "--apply")["skipped"][0]["message"]
    assert studio.fields(task)["priority"] == "high"


def test_a_migration_goes_round_no_gate(studio):
    studio.write("vault/capsules/chore.capsule.md", GATED_TYPE)
    studio.create("chore", "T", checks="false")
    migrate = ("groom", "--apply", "--type", "chore")
    assert studio.run(*migrate, "--rename", "checks=old", by="builder")["skipped_total"] == 1
    assert studio.run(*migrate, "--backfill", "due=soon")["skipped_total"] == 1
    assert "cannot be migrated" in studio.refused(*migrate, "--backfill", "status=done")
    assert "set by" in studio.refused(*migrate, "--backfill", "locked=true")
    assert "cannot take" in studio.refused(*migrate, "--split", "a=b", code=2)
    assert "No run" in studio.refused("groom", "--undo", "last", code=2)
