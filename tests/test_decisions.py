import shutil

from harness import StudioFolder, git


def number(studio, uid):
    return studio.fields(uid)["number"]


def test_numbers_count_up_and_are_never_reissued(studio):
    first, second = studio.create("decision", "A"), studio.create("decision", "B")
    studio.run("recycle", second, "--reason", "mistake")
    assert [number(studio, uid) for uid in (first, studio.create("decision", "C"))] == [1, 3]
    assert first in studio.refused("create", "decision", "D", "--set", "number=1")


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
