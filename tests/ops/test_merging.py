"""Two versions of one entry."""

import pytest

from clones import pair
from harness import git
from ops.merging import Clash, merged_entry

BASE = (
    "---\ntitle: T  # kept\ntags: [a, b]\nowner: ada\n---\n\n## Notes\n\n- one\n\n## End\n\nLast\n"
)


def changed(*pairs):
    text = BASE
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        (("ada", "bo"), ("[a, b]", "[a]"), None),
        (("owner: ada\n", ""), ("Last", "Final"), None),
        (("[a, b]", "[b, c]"), ("[a, b]", "[a, b, d]"), ("[a, b]", "[b, c, d]")),
        (
            ("- one\n", "- one\n- x\n"),
            ("- one\n", "- one\n- y\n"),
            ("- one\n", "- one\n- x\n- y\n"),
        ),
        (("Last\n", "Last\n\nx\n"), ("Last\n", "Last\n\ny\n"), ("Last\n", "Last\n\nx\n\ny\n")),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_both_changes_stay_and_no_other_byte_moves(ours, theirs, both, line_end):
    texts = [BASE, changed(ours), changed(theirs), changed(both) if both else changed(ours, theirs)]
    *sides, expected = (text.replace("\n", line_end) for text in texts)
    assert merged_entry(*sides) == expected


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (("ada", "bo"), ("ada", "cy")),
        (("owner: ada\n", ""), ("ada", "cy")),
        (("Last", "Mine"), ("Last", "Yours")),
        (("[a, b]", "[a, x]"), ("[a, b]", "[a, y]")),
        (("[a, b]", "[a, b"), ("ada", "cy")),
    ],
)
def test_two_changes_to_one_thing_clash(ours, theirs):
    with pytest.raises(Clash):
        merged_entry(BASE, changed(ours), changed(theirs))


@pytest.mark.slow
def test_git_merges_entries_through_the_driver_and_marks_a_clash_without_it(studio, tmp_path):
    task = studio.create("task", "T", body="Start")
    first, second = pair(studio, tmp_path)
    second.run("sync")
    first.run("edit", task, "--append=One", "--set=due=2099-01-01")
    second.run("edit", task, "--append=Two", "--set=owner=builder")
    first.run("sync")
    git(second.root, "commit", "-qam", "Mine")
    git(second.root, "pull", "--rebase")
    shown = second.run("show", task)
    assert shown["body"] == "Start\n\nOne\n\nTwo"
    assert (shown["fields"]["due"], shown["fields"]["owner"]) == ("2099-01-01", "builder")

    first.run("edit", task, "--append=Three")
    first.run("sync")
    moved = second.root.rename(tmp_path / "moved")
    git(moved, "pull", "--no-rebase", check=False)
    assert "<<<<<<< ours" in (moved / f"vault/files/{task}.md").read_text()


def test_a_comment_that_the_other_side_typed_is_not_dropped(studio, tmp_path):
    ours = changed(("Last", "Final"))
    with pytest.raises(Clash, match="comment"):
        merged_entry(BASE, ours, changed(("owner: ada", "owner: ada  # until May")))
    assert "bo #2" in merged_entry(BASE, ours, changed(("ada", "'bo #2'")))

    uid = studio.create("note", "Plan")
    first, second = pair(studio, tmp_path)
    second.hand_edit(uid, "title: Plan", "# ask Bo first\ntitle: Plan")
    second.run("sync")
    first.run("edit", uid, "--append", "More")
    first.run("sync")
    merged = (first.root / f"vault/files/{uid}.md").read_text()
    assert "# ask Bo first" in merged
    assert "More" in merged
