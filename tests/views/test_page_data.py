"""What the pages are given to draw, after real commands."""

import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from common.studio import Studio
from common.verbs import worded
from driven_runs import PATH, TEMPLATE, start
from harness import LOG
from views import (
    activity,
    agent_cards,
    attention,
    entry_pages,
    findings,
    mending,
    overview,
    run_progress,
    search_data,
    snapshot,
)

SENT, REPLIED = "tropo.message.sent", "tropo.message.replied"


@contextmanager
def opened(folder):
    with closing(Studio(folder.root)) as studio:
        yield studio


def seen(folder, part, *arguments):
    with opened(folder) as studio:
        return part(studio, *arguments)


def cards(folder, principal=""):
    with opened(folder) as studio:
        found = attention.needs_of(studio, studio.actors.find(principal), attention.needs(studio))
        groups = overview.grouped(snapshot.Snapshot(studio, worded, ".."), found)
    return {card["id"]: card for group in groups for card in group["items"]}


def health(folder):
    with opened(folder) as studio:
        return mending.health(studio, findings.all_findings(studio))["groups"]


def board_card(folder, uid):
    columns = folder.run("board")["columns"]
    return next(card for column in columns for card in column["cards"] if card["uid"] == uid)


def typed_at_the_root(folder, command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder.root, "env": {**os.environ, "PATH": path}, "text": True}
    return subprocess.run(command, shell=True, capture_output=True, **options)


def ask(folder, text, *flags):
    asking = (SENT, "--to", "ada", "--reply-required", "--body", text, *flags)
    return folder.run("emit_event", *asking, by="builder")["id"]


@pytest.fixture
def letter(studio):
    studio.write(PATH, TEMPLATE)
    studio.write("letter.txt", "Dear all")
    run = start(studio, "letter")
    run("complete", "draft", "--deliverable", "letter.txt")
    return run


def test_a_gate_shows_what_stands_now(studio, letter):
    gate = letter.step("facts")["entry"]
    studio.run("verify", gate, "--verdict", "fail", "--evidence", "A typo.", by="checker", code=1)
    assert letter.step("facts")["label"] == "failed by checker"
    assert letter.step("facts")["reason"] == "A typo."
    letter.verified("facts")
    assert letter.step("facts")["label"] == "verified by checker"
    studio.write("letter.txt", "Dear none")
    assert letter.step("facts")["standing"] == "lapsed"
    assert "changed since" in letter.step("facts")["lacks"][0]["message"]
    assert "lapsed" in studio.text("run_pipeline", "status", letter.uid).out
    letter("fail", "picture", "--reason", "No camera")
    assert letter.step("picture")["label"] == "failed by builder"
    letter("cancel", "--reason", "Dull")
    assert letter.step("sign-off")["standing"] == "cancelled"


def test_a_sign_off_shows_what_is_signed_and_who_refused(studio, letter):
    letter("complete", "picture")
    letter.verified("facts")
    gate = letter.step("sign-off")["entry"]
    shown = cards(studio)[gate]["evidence"]
    assert ("Signs", "letter.txt") in shown
    assert ("Step", "facts: verified by checker") in shown
    assert ("By", "builder") not in shown
    letter.approved("sign-off")
    studio.run("approve", gate, "--reject", "Too curt")
    assert letter.step("sign-off")["label"] == "rejected by ada"
    assert letter.step("sign-off")["reason"] == "Too curt"


def test_open_runs_are_all_listed_with_what_a_release_lacks(studio, letter):
    for _ in range(2):
        start(studio, "letter")("cancel", "--reason", "Dull")
    studio.create("release", "Post", version="1", runs=letter.uid)
    listed = seen(studio, run_progress.listing, 1)
    assert [run["status"] for run in listed["runs"]] == ["active", "cancelled"]
    assert listed["total"] == 3
    lacks = " ".join(each["message"] for each in listed["releases"][0]["lacks"])
    assert "is active, not done" in lacks
    assert "has not been built" in lacks


def test_each_answer_stands_with_its_question_and_only_the_other_is_owed(studio):
    task = studio.create("task", "Logo")
    first, second = (ask(studio, text, "--entry", task) for text in ("Blue?", "Why? " * 900))
    reply = ("emit_event", REPLIED, "--reply-to", first, "--body")
    assert "placeholder" in studio.refused(*reply, " … ", code=2)
    answer = studio.run(*reply, "Cerulean.")["id"]
    owed, answered = seen(studio, activity.conversations)["threads"]
    assert [each["id"] for each in answered["events"]] == [first, answer]
    assert answered["events"][1]["answers"] == first
    assert not answered["owed"]
    assert owed["events"][0]["owed_by"] == "ada"
    question = cards(studio)[second]["question"]
    assert question["said"].strip() == ("Why? " * 900).strip()
    assert question["about"] == (task, "Logo")
    assert [thread["id"] for thread in seen(studio, activity.conversations, 0)["threads"]] == [
        second
    ]
    assert seen(studio, search_data.search, "cerulean")[0]["within"] == first


def remembered(folder):
    with opened(folder) as studio:
        card = agent_cards.card(studio, studio.actors.resolve("builder"))
    return {item["text"]: item["standing"] for item in card["memory"]["items"]}, card["did"]


def test_an_agents_memories_are_shown_found_changed_and_dropped(studio):
    ids = [studio.run("memory", "add", t, "--pin", by="builder")["id"] for t in ("Tabs.", "PDF.")]
    items, did = remembered(studio)
    assert items == {"Tabs.": "unfolded", "PDF.": "unfolded"}
    assert did["events"][0]["sentence"] == "builder added a memory."
    assert seen(studio, search_data.search, "tabs")[0]["within"] == "builder"
    (new,) = studio.run("memory", "change", ids[0], "Spaces.", "--for", "builder")["pinned"]
    assert remembered(studio)[0] == {"Spaces.": "pinned", "PDF.": "unfolded", "Tabs.": "past"}
    studio.refused("memory", "drop", new, "--for", "builder", by="checker")
    assert "Dropped" in studio.text("memory", "drop", new, "--for", "builder").out
    assert remembered(studio)[0]["Spaces."] == "past"
    assert "neither pinned" in studio.refused("memory", "drop", new, "--for", "builder", code=2)
    assert studio.findings("memory") == []


def test_a_decisions_card_keeps_its_headings(studio):
    body = "## Context\n\n## Decision\n\nSQLite.\n\n## Rejected\n\nPostgres."
    uid = studio.create("decision", "Store", by="builder", body=body)
    says = cards(studio)[uid]["says"]
    assert re.findall(r">(\w[^<]*)<", says) == ["Decision", "SQLite.", "Rejected", "Postgres."]


def test_cards_say_why_work_came_back_and_what_failed(studio):
    task = studio.create("task", "Menu", checks="echo no $((6 * 7)) here; false")
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("transition", task, "review", by="builder")
    studio.run("approve", task, "--reject", "Add prices")
    assert board_card(studio, task)["returned"]["reason"] == "Add prices"
    studio.run("transition", task, "review", by="builder")
    studio.run("verify", task, by="checker", code=1)
    card = cards(studio)[task]
    assert card["returned"][0]["reason"] == "Add prices"
    assert "no 42 here" in card["failed"][0]["output"]
    with opened(studio) as now:
        history = entry_pages.page_alone(now, now.index.get(task))["history"]
    assert "checker checked it and gave it a fail." in [each["sentence"] for each in history]
    assert "builder moved “Menu” to review." in [
        each["sentence"] for each in seen(studio, activity.recent, 9)
    ]


def test_a_board_card_says_why_who_and_for_what(studio):
    task = studio.create("task", "Paint")
    later = studio.create("task", "Hang", depends_on=task)
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("transition", task, "blocked", "--reason", "No paint", by="builder")
    assert board_card(studio, task)["blocked"]["reason"] == "No paint"
    assert board_card(studio, task)["holder"] == "builder"
    assert board_card(studio, later)["awaited"] == [[task, "Paint"]]


def test_each_waiting_item_says_whose_it_is(studio):
    studio.run("register_actor", "bo", "--kind", "human", "--principal")
    hers, his = (studio.create("task", "Call", owner=name) for name in ("ada", "@bo"))
    anyones, question = studio.create("decision", "Store", by="builder"), ask(studio, "Blue?")
    whose = {uid: card["principal"] for uid, card in cards(studio).items()}
    assert whose == {hers: "ada", his: "bo", anyones: "", question: "ada"}
    assert set(cards(studio, "bo")) == {his, anyones}


@pytest.mark.parametrize("status", ["new", "active", "blocked", "review"])
def test_the_first_remedy_for_a_typed_done_puts_the_task_back(studio, status):
    task = studio.create("task", "Paint")
    if status != "new":
        studio.run("next_task", task, "--claim", by="builder")
        studio.run("transition", task, status, "--reason", "So", by="builder")
    before = board_card(studio, task)
    studio.hand_edit(task, f"status: {status}", "status: done")
    remedy = health(studio)[0]["findings"][0]["calls"][0]
    assert remedy["placeholders"] == []
    ran = typed_at_the_root(studio, remedy["command"])
    assert ran.returncode == 0, ran.stderr
    assert board_card(studio, task) == before
    assert studio.errors() == []


def test_a_damaged_log_comes_first_and_a_true_receipt_is_not_called_forged(studio):
    task = studio.create("task", "Paint", checks="true")
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("verify", task, by="checker")
    studio.write("vault/files/0badf11e.md", "---\ntitle: [\n---\n")
    whole = (studio.root / LOG).read_text()
    studio.write(LOG, whole.replace('"pass"', '"Pass"'))
    assert studio.findings("receipt.unconfirmed")
    groups = health(studio)
    checks = [group["check"] for group in groups]
    assert checks[:2] == ["log.damaged", "file.unreadable"]
    assert "receipt.forged" not in checks
    (damaged,) = groups[0]["findings"]
    assert "git" not in damaged["fix"]
    (remedy,) = damaged["calls"]
    assert [remedy["arguments"][place] for place in remedy["placeholders"]] == ["TEXT"]
    assert f"`{remedy['command']}`" in damaged["fix"]
    ran = typed_at_the_root(studio, remedy["command"])
    assert ran.returncode == 0, ran.stderr
    assert "receipt.forged" not in [group["check"] for group in health(studio)]
    studio.write(LOG, whole)


def test_one_page_alone_is_the_same_page_with_titles_and_a_bounded_trail(studio):
    chain = [studio.create("project", "Top")]
    for depth in range(entry_pages.TRAIL + 3):
        fields = f'type: task\ntitle: Step {depth}\nstatus: new\nmember_of: ["{chain[-1]}"]'
        chain.append(studio.hand_entry(fields))
    studio.create("task", "Beside", member_of=chain[0], depends_on=chain[2])
    with opened(studio) as now:
        whole = snapshot.Snapshot(now, worded, "..")
        for entry in whole.graph.entries.values():
            alone, among = entry_pages.page_alone(now, entry), entry_pages.page(whole, entry)
            differing = {key for key in alone if alone[key] != among[key]}
            assert differing <= {"titles"}, entry.title
        deepest = entry_pages.page_alone(now, now.index.get(chain[-1]))
    assert deepest["trail"] == chain[-entry_pages.TRAIL - 1 : -1]
    assert deepest["trail_is_cut"]
    assert deepest["titles"][chain[-2]] == f"Step {entry_pages.TRAIL + 1}"
