import random

import pytest

from common import terminal
from samples import GATED_TYPE


def cards(board):
    return {
        c["name"]: [card["title"] for card in c["cards"]] for c in board["columns"] if c["total"]
    }


@pytest.fixture
def work(studio):
    top = studio.create("project", "Company")
    web = studio.create("project", "Website", member_of=top)
    uids = {"top": top, "web": web}
    uids["low"] = studio.create("task", "low", member_of=[web, top], priority="low", target="v2")
    uids["high"] = studio.create("task", "high", member_of=top, priority="p1", due="2001-01-01")
    uids["later"] = studio.create("task", "later", depends_on=uids["high"], owner="builder")
    for name, status in (("shut", "done"), ("dropped", "cancelled")):
        uids[name] = studio.create("task", name, member_of=web, target="v2")
        studio.run("edit", uids[name], "--set", f"status={status}")
    studio.create("task", "hidden", state="archived")
    return uids


def test_columns_order_and_rollups(studio, work):
    board = studio.run("board")
    assert cards(board) == {
        "new": ["high", "low", "later"],
        "done": ["shut"],
        "cancelled": ["dropped"],
    }
    assert (board["rollup"], board["percent_done"]) == (
        {"To Do": 3, "In Progress": 0, "Done": 2},
        25,
    )
    assert [(p["title"], p["total"], p["percent_done"]) for p in board["projects"]] == [
        ("Company", 4, 33),
        ("Website", 3, 50),
    ]
    assert [(t["title"], t["total"]) for t in board["targets"]] == [("v2", 3)]
    high, _, later = board["columns"][0]["cards"]
    assert (high["overdue"], later["overdue"], later["waits_for"]) == (True, False, [work["high"]])


def test_scopes_filters_and_pages(studio, work):
    assert studio.run("board", "company")["total"] == 4
    assert cards(studio.run("board", "--owner", "BUILDER")) == {"new": ["later"]}
    assert cards(studio.run("board", "--limit=1", "--offset=1"))["new"] == ["low"]
    saved = studio.create("board", "Next", scope=work["web"], target="V2")
    assert cards(studio.run("board", saved, "--rollup")) == {
        "To Do": ["low"],
        "Done": ["dropped", "shut"],
    }
    studio.create(
        "collection", "Picks", items=[work["low"], studio.create("note", "a"), work["high"]]
    )
    assert cards(studio.run("board", "Picks")) == {"To Do": ["low", "a", "high"]}
    assert "no type" in studio.refused("board", "--type", "tusk", code=2)


def test_a_typed_done_is_claimed_and_unverified(studio):
    studio.write("vault/capsules/chore.capsule.md", GATED_TYPE)
    typed, closed = studio.create("chore", "typed"), studio.create("chore", "closed")
    studio.hand_edit(typed, "status: new", "status: done")
    studio.run("edit", typed, "--append", "A tool's edit does not hide it.")
    studio.run("edit", closed, "--set", "status=done")
    saved = studio.create("board", "Chores", types="chore")
    board = studio.run("board", saved)
    assert (board["unverified"], board["percent_done"]) == (1, 50)
    (done,) = (column for column in board["columns"] if column["name"] == "done")
    states = [card["proof"]["state"] for card in done["cards"]]
    assert states == ["claimed-unverified", "closed-by-person"]
    assert "claimed, unverified" in studio.make("board", "OF=Chores").stdout


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_odd_entries_show_and_fit_the_screen(studio, work, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    studio.hand_entry('type: task\ntitle: "\\e[2J' + "漢字" * 40 + '"\nstatus: odd\ndue: [a, b]')
    studio.hand_entry(f"type: task\ntitle: {'word ' * 40}\npriority: {{a: b}}\ntarget: [x, y]")
    studio.write("vault/files/bad.md", "---\n")
    shown = studio.text("board").out
    assert "ODD 1" in shown
    assert "NO STATUS 1" in shown
    assert "1 file cannot be read" in shown
    assert "\x1b" not in shown
    assert max(terminal.width(line) for line in shown.splitlines() if "░" not in line) <= columns


def test_an_empty_board_says_how_to_start(studio):
    assert "make task" in studio.make("board").stdout


def test_work_whose_receipt_is_gone_does_not_count_as_done(studio):
    task = studio.create("task", "Proven once", checks="true")
    studio.run("next_task", task, "--claim", by="builder")
    receipt = studio.run("verify", task, by="checker")["receipt"]
    studio.run("transition", task, "done", by="builder")
    assert studio.run("board")["percent_done"] == 100
    studio.file(receipt).unlink()
    board = studio.run("board")
    assert (board["percent_done"], board["unverified"]) == (0, 1)


def test_done_typed_into_a_reopened_task_does_not_count(studio):
    task = studio.create("task", "Mine", owner="ada")
    studio.run("transition", task, "done")
    studio.run("transition", task, "accepted")
    studio.hand_edit(task, "status: accepted", "status: done")
    assert studio.run("board")["unverified"] == 1


def test_planning_fields_of_any_shape_are_indexed(studio):
    studio.hand_entry("type: task\ntitle: Odd\nstatus: new\nowner: {}\ndue: {a: b}\ntarget: [a, b]")
    studio.hand_entry("type: note\ntitle: Odder\ntarget: []")
    assert studio.run("board")["total"] == 1


def test_filters_ignore_letter_case_beyond_ascii(studio):
    studio.hand_entry('type: task\ntitle: Hers\nstatus: new\nowner: "@Émilie"\ntarget: ÉTÉ')
    studio.hand_entry("type: task\ntitle: Other\nstatus: new\nowner: Emilie\ntarget: ete")
    assert cards(studio.run("board", "--owner", "émilie")) == {"new": ["Hers"]}
    assert cards(studio.run("board", "--target", "été")) == {"new": ["Hers"]}
    assert studio.run("board", "--owner", "émilie", "--target", "ete")["total"] == 0


def test_open_work_is_ordered_by_priority_due_date_and_title_on_every_page(studio):
    rng, project, expected = random.Random(4), studio.create("project", "All"), []
    ranks = {"critical": 0, "high": 1, "medium": 2, "unheard-of": 2, "low": 3}
    for number in rng.sample(range(100, 999), 40):
        priority, due = rng.choice(list(ranks)), rng.choice(["2030-01-01", "2031-01-01", ""])
        status = rng.choice(["new", "accepted"])
        studio.hand_entry(
            f"type: task\ntitle: T{number}\nstatus: {status}\npriority: {priority}\n"
            f'due: {due}\nmember_of: ["{project}"]'
        )
        expected.append((ranks[priority], due or "never", f"T{number}"))
    for scope in ([], [project]):
        pages = (studio.run("board", *scope, "--rollup", f"--offset={n}") for n in range(0, 40, 10))
        shown = [title for page in pages for title in cards(page)["To Do"]]
        assert shown == [title for *_, title in sorted(expected)]


def test_finished_work_is_ordered_newest_first(studio):
    uids = {title: studio.create("task", title) for title in "abc"}
    for title in "bca":
        studio.run("edit", uids[title], "--set", "status=done")
    assert cards(studio.run("board")) == {"done": ["a", "c", "b"]}


def test_a_project_counts_each_file_once_through_cycles_and_shared_uids(studio):
    outer = studio.create("project", "Outer")
    inner = studio.create("project", "Inner", member_of=outer)
    studio.hand_edit(outer, "type: project", f'type: project\nmember_of: ["{inner}"]')
    task = studio.create("task", "Twice", member_of=[inner, outer])
    studio.write("vault/files/copy.md", studio.file(task).read_text())
    board = studio.run("board")
    assert [(p["title"], p["total"]) for p in board["projects"]] == [("Inner", 2), ("Outer", 2)]
    assert cards(board) == {"new": ["Twice", "Twice"]}


def test_a_collection_pages_its_items_before_their_members(studio):
    last, first = studio.create("task", "a"), studio.create("task", "z", priority="low")
    studio.create("task", "member", member_of=first, priority="critical")
    picks = studio.create("collection", "Picks", items=[first, last])
    assert cards(studio.run("board", picks)) == {"To Do": ["z", "a", "member"]}
    assert cards(studio.run("board", picks, "--limit=1", "--offset=1")) == {"To Do": ["a"]}


def test_a_column_holds_any_number_of_types(studio):
    kinds = [f"kind{number:04}" for number in range(1100)]
    for kind in kinds:
        studio.hand_entry(f"type: {kind}\ntitle: {kind}\nstatus: odd")
    saved = studio.hand_entry(f"type: board\ntitle: Many\ntypes: [{', '.join(kinds)}]")
    assert cards(studio.run("board", saved)) == {"odd": kinds[:10]}
