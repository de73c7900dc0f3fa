"""query and rebuild: answers follow the files."""

import json
import os

import pytest


def titles(studio, *arguments):
    found = studio.run("query", *arguments)["entries"]
    return [entry["title"] for entry in found if entry["area"] != "kernel"]


def test_a_title_outranks_a_body_and_comes_with_a_snippet(studio):
    studio.create("note", "Other", body="We went zeppelin spotting today.")
    studio.create("note", "Zeppelins")
    assert titles(studio, "zeppelin") == ["Zeppelins", "Other"]
    assert "«zeppelin» spotting" in studio.run("query", "zeppelin")["entries"][1]["snippet"]
    assert titles(studio, "zepp*", "today") == ["Other"]
    assert titles(studio, '"spotting zeppelin"') == []


def test_any_search_text_is_safe_and_finds_itself(studio):
    texts = {
        "C++": "in C++ only",
        "foo-bar": "a foo-bar",
        "'": "it's",
        '"': 'a " b',
        "東京": "明日は東京都へ",
    }
    for title, body in enumerate(texts.values()):
        studio.create("note", f"n{title}", body=body)
    studio.create("note", "decoy", body="plain C and bar foo 京東")
    for number, words in enumerate(texts):
        assert titles(studio, words, "--type", "note") == [f"n{number}"]
    for words in ("NEAR(", "a OR", "*", "title:x", "^", "%", "x'); DROP TABLE entries;--"):
        assert titles(studio, words, "--type", "note") == []


def test_field_filters_read_values_as_the_capsule_does(studio):
    project = studio.create("project", "P")
    studio.create("task", "A", priority="high", tags=["x", "y"], member_of=project, owner="ada")
    studio.create("task", "B", status="accepted")
    studio.create("task", "C", status="cancelled")

    def where(*clauses):
        return titles(studio, "--type", "task", *(f"--where={clause}" for clause in clauses))

    assert where("priority=P1") == where("tags=Y") == where(f"member_of={project[:6]}") == ["A"]
    assert where("Status=ready") == ["B"]
    assert where("meta_status=to-do") == where("meta_status!=Done") == ["A", "B"]
    assert where("owner=", "meta_status=To Do") == ["B"]
    assert where("owner==ada") == ["A"]
    for clause in ("owner", "due<=2030-01-01", "due >= 2020-01-01", "title~=A"):
        assert "KEY=VALUE" in studio.refused("query", "--where", clause, code=2)


def test_a_misspelt_type_is_named(studio):
    assert "no type 'tasks'" in studio.text("query", "--type", "tasks").out
    assert "no type" not in studio.text("query", "--type", "Task").out


def test_archived_entries_are_hidden_by_default(studio):
    studio.run("edit", studio.create("note", "Old"), "--set", "state=archived")
    assert titles(studio, "--type", "note") == []
    assert (
        titles(studio, "--type", "note", "--all")
        == titles(studio, "--where", "state=archived")
        == ["Old"]
    )


def test_lists_are_bounded_and_can_be_continued(studio):
    for number in range(60):
        studio.hand_entry(f"type: note\ntitle: n{number:02}")
    page = studio.run("query", "--type", "note")
    assert (page["total"], len(page["entries"])) == (60, 25)
    assert "--offset 25" in studio.text("query", "--type", "note").out
    assert titles(studio, "--type", "note", "--offset", "58") == ["n58", "n59"]


def test_sql_reads_and_cannot_write(studio, tmp_path):
    studio.create("note", "Zeppelin")
    sql = "SELECT title FROM search WHERE search MATCH 'zeppelin'"
    assert studio.run("query", "--sql", sql)["rows"] == [["Zeppelin"]]
    assert studio.run("query", "--sql", "SELECT count(*) FROM events")["rows"] == [
        [len(studio.events())]
    ]
    elsewhere = tmp_path / "other.db"
    for attempt in (
        "DELETE FROM entries",
        "PRAGMA query_only = OFF",
        f"ATTACH '{elsewhere}' AS other",
        f"VACUUM INTO '{elsewhere}'",
        "SELECT 1; SELECT 2",
        "SELEC",
    ):
        assert "SQL" in studio.refused("query", "--sql", attempt, code=2)
    assert not elsewhere.exists()
    assert titles(studio, "zeppelin") == ["Zeppelin"]


def test_a_hand_edit_of_the_same_size_and_time_is_seen(studio):
    uid = studio.create("note", "aaaa")
    assert titles(studio, "aaaa") == ["aaaa"]
    before = studio.file(uid).stat()
    studio.hand_edit(uid, "title: aaaa", "title: bbbb")
    os.utime(studio.file(uid), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (titles(studio, "aaaa"), titles(studio, "bbbb")) == ([], ["bbbb"])
    studio.file(uid).unlink()
    assert titles(studio, "bbbb") == []


@pytest.mark.parametrize("damage", ["deleted", "garbage", "truncated", "scrambled"])
def test_a_damaged_index_is_rebuilt_unasked(studio, damage):
    studio.create("note", "Zeppelin")
    index = studio.root / "vault/00-index.sqlite"
    whole = index.read_bytes()
    index.unlink()
    left = {
        "garbage": b"junk" * 999,
        "truncated": whole[:9000],
        "scrambled": whole[:8192].ljust(len(whole), b"x"),
    }
    if damage in left:
        index.write_bytes(left[damage])
    assert titles(studio, "zeppelin") == ["Zeppelin"]


def test_rebuild_writes_the_jsonl_index_and_equals_the_incremental_one(studio):
    uid = studio.create("note", "First")
    studio.run("edit", uid, "--set", "title=Second")
    studio.run("recycle", studio.create("note", "Gone"), "--reason", "x")
    jsonl = studio.root / "vault/00-index.jsonl"
    studio.run("rebuild", "--only", uid)
    incremental = jsonl.read_text()
    studio.run("rebuild", "--index-only")
    assert jsonl.read_text() == incremental
    rows = {row["uid"]: row for row in map(json.loads, incremental.splitlines())}
    assert rows[uid]["fields"]["title"] == "Second"


def test_sql_gives_only_what_json_can_hold(studio):
    rows = studio.run("query", "--sql", "SELECT 1e999, -1e999, 1.5, x'ff'")["rows"]
    assert rows == [["Inf", "-Inf", 1.5, "ff"]]
