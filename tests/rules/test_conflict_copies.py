"""Folders that another program syncs."""

import pytest

from harness import LOG

SYNCTHING = ".sync-conflict-20260301-101010-ABCDEFG"
MARKS = (SYNCTHING, " (Bo's conflicted copy 2026-03-01)", " 2", " (1)", "-DESKTOP-4F2K9")


def beside(path, mark=SYNCTHING):
    return path.with_name(f"{path.stem}{mark}{path.suffix}")


def on_two_devices(studio, paths, there, here):
    """What was done there arrives as conflict copies."""
    before = {path: path.read_bytes() for path in paths}
    there()
    theirs = {path: path.read_bytes() for path in paths}
    for path, content in before.items():
        path.write_bytes(content)
    (studio.root / "vault/00-index.sqlite").unlink()
    here()
    for path, content in theirs.items():
        beside(path).write_bytes(content)


def test_a_copy_is_never_offered_and_never_becomes_a_task(studio):
    task = studio.create("task", "Pay the printer")
    for mark in MARKS:
        studio.write(beside(studio.file(task), mark), studio.file(task).read_bytes())
    studio.run("edit", task, "--set", "title=Pay the baker")
    assert studio.run("query", "--type", "task")["total"] == 1
    assert [found["check"] for found in studio.findings()] == ["file.conflict-copy"] * len(MARKS)
    assert studio.run("groom")["total"] == len(MARKS)
    assert beside(studio.file(task)).exists()
    studio.run("groom", "--apply")
    assert studio.findings() == []
    assert [e["title"] for e in studio.run("query", "--type", "task")["entries"]] == [
        "Pay the baker"
    ]
    assert len(list(studio.root.glob("recycle/*/conflicts/*/vault/files/*"))) == len(MARKS)


@pytest.mark.parametrize(
    ("theirs", "ours", "fields", "texts"),
    [
        (["--append=There"], ["--append=Here"], {}, ["There", "Here"]),
        (["--set=priority=high"], ["--append=Here"], {"priority": "high"}, ["Here"]),
        (["--set=tags=a", "--append=There"], ["--set=due=2099-01-01"], {"tags": ["a"]}, ["There"]),
    ],
)
def test_what_tools_did_on_two_devices_merges_with_both_logs(studio, theirs, ours, fields, texts):
    task = studio.create("task", "T", body="Start")
    on_two_devices(
        studio,
        [studio.file(task), studio.root / LOG],
        lambda: studio.run("edit", task, *theirs),
        lambda: studio.run("edit", task, *ours),
    )
    assert "sync program" in studio.findings("log.lost")[0]["message"]
    assert studio.run("groom", "--apply")["skipped"] == []
    assert studio.findings() == []
    assert len(studio.events("tropo.entry.edited")) == 2
    shown = studio.run("show", task)
    assert fields.items() <= shown["fields"].items()
    assert sorted(shown["body"].split("\n\n")) == sorted(["Start", *texts])


def test_a_real_clash_is_shown_and_left(studio):
    note = studio.create("note", "N", body="Meet at nine")
    copy = studio.write(
        beside(studio.file(note)), studio.file(note).read_text().replace("nine", "ten")
    )
    studio.hand_edit(note, "nine", "noon")
    (left,) = studio.run("groom", "--apply")["skipped"]
    assert "-Meet at noon\n    +Meet at ten" in left["fix"]
    assert copy.exists()
    assert studio.run("show", note)["body"] == "Meet at noon"


def test_a_merge_does_not_authorise_what_was_typed_in_the_copy(studio):
    project = studio.create("project", "Site", autonomy="locked")
    typed = studio.file(project).read_text().replace("autonomy: locked", "autonomy: open")
    studio.write(beside(studio.file(project)), typed)
    studio.run("groom", "--apply")
    assert studio.fields(project)["autonomy"] == "open"
    assert len(studio.findings("authority.unadopted")) == 1


def test_other_files_merge_and_numbered_names_of_ones_own_are_left(studio):
    inbox, soul = studio.root / "INBOX.md", studio.root / "agents/builder/soul.md"
    for path in (inbox, soul):
        studio.write(beside(path, " 2"), path.read_text() + "- From the phone\n")
    inbox.write_text(inbox.read_text() + "- From the desk\n")
    for name in ("book/chapter.md", "book/chapter 2.md", "agents/builder/notes/Week 2.md"):
        studio.write(name, name)
    note = studio.create("note", "N")
    studio.write(
        beside(studio.file(note), " 2"), studio.file(note).read_text().replace(note, "0123abcd")
    )
    assert len(studio.findings("file.conflict-copy")) == 2
    studio.run("groom", "--apply")
    assert inbox.read_text().endswith("- From the desk\n- From the phone\n")
    assert soul.read_text().endswith("- From the phone\n")
    assert (studio.root / "book/chapter 2.md").exists()
    assert studio.fields("0123abcd")["title"] == "N"


def test_a_copy_does_not_bring_back_what_was_recycled(studio):
    task = studio.create("task", "T")
    old = studio.file(task).read_bytes()
    studio.run("recycle", task, "--reason", "Over")
    studio.write(beside(studio.file(task)), old)
    studio.run("groom", "--apply")
    assert list(studio.root.glob(f"vault/files/{task}*")) == []


def test_copies_of_the_kernel_and_the_index_stop_nothing_and_are_cleared(studio):
    for name in (".tropo/tools/rules/vault/graph.py", "vault/00-index.sqlite"):
        studio.write(beside(studio.root / name), "another version")
    said = studio.spawn("validate").stdout
    assert "second version of .tropo/tools/rules/vault/graph.py" in said
    studio.run("groom", "--apply")
    assert studio.findings() == []
    assert list(studio.root.glob("recycle/**/00-index*")) == []


def test_a_copy_of_the_heartbeat_is_kept_since_a_person_may_have_written_it(studio):
    studio.write("HEARTBEAT.md", "Water the plants\n")
    copy = beside(studio.root / "HEARTBEAT.md")
    copy.write_text("Feed the cat\n")
    studio.run("groom", "--apply")
    assert not copy.exists()
    assert [file.read_text() for file in studio.root.glob("recycle/**/HEARTBEAT*")] == [
        "Feed the cat\n"
    ]
