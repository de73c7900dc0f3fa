import shutil

from harness import StudioFolder, git


def number(studio, uid):
    return studio.fields(uid)["number"]


def test_numbers_count_up_and_are_never_reissued(studio):
    first, second = studio.create("decision", "A"), studio.create("decision", "B")
    studio.run("recycle", second, "--reason", "mistake")
    assert [number(studio, uid) for uid in (first, studio.create("decision", "C"))] == [1, 3]
    assert first in studio.refused("create", "decision", "D", "--set", "number=1")


def test_approving_a_decision_supersedes_the_one_it_replaces(studio):
    old = studio.create("decision", "Use Postgres")
    assert "approval" in studio.refused("edit", old, "--set", "status=accepted", by="builder")
    studio.run("approve", old)
    new = studio.create("decision", "Use SQLite", by="builder", supersedes=old)
    early = ("edit", old, "--set", "status=superseded", "--set", f"superseded_by={new}")
    assert "No accepted decision supersedes" in studio.refused(*early)
    studio.run("approve", new)
    assert (studio.fields(old)["status"], studio.fields(old)["superseded_by"]) == (
        "superseded",
        new,
    )
    assert studio.findings() == []
    assert new in studio.refused("create", "decision", "Again", "--set", f"supersedes={old}")
    note = studio.create("note", "n")
    assert "not another" in studio.refused("create", "decision", "X", "--set", f"supersedes={note}")


def test_half_made_supersessions_are_reported(studio):
    old = studio.hand_entry("type: decision\ntitle: Old\nstatus: accepted")
    studio.hand_entry(f"type: decision\ntitle: New\nstatus: accepted\nsupersedes: {old}")
    studio.hand_entry("type: decision\ntitle: Lost\nstatus: superseded")
    assert len(studio.findings("decision.supersession")) == 2


def test_numbers_that_clash_after_a_merge_are_mended(studio, tmp_path):
    def save(clone):
        git(clone.root, "add", "-A")
        git(clone.root, "commit", "-m", "work")

    git(studio.root, "init", "-b", "main")
    save(studio)
    other = StudioFolder(shutil.copytree(studio.root, tmp_path / "other"))
    uids = []
    for clone in (studio, other):
        uids.append(clone.create("decision", clone.root.name))
        clone.run("approve", uids[-1])
        save(clone)
    git(studio.root, "pull", "--no-rebase", "--no-edit", other.root, "main")
    assert len(studio.findings("decision.shared-number")) == 1
    studio.run("groom", "--apply", by="builder")
    assert [number(studio, uid) for uid in uids] == [1, 2]
    assert studio.findings() == []


def test_an_accepted_decision_is_superseded_and_not_rejected(studio):
    uid = studio.create("decision", "Open on Sundays")
    studio.run("approve", uid)
    assert "supersedes" in studio.refused("approve", uid, "--reject", "No after all")
    assert studio.findings() == []
