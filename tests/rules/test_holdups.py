"""Only work that can really start is offered, whatever the clock once said."""

import random
from datetime import date, timedelta

import pytest


def offered(studio):
    return {task["title"] for task in studio.run("next_task", "--limit=99", by="builder")["ready"]}


def reasons(studio):
    return "\n".join(studio.run("next_task", by="builder")["waiting"])


def test_a_task_waits_for_its_day(studio, advance):
    day = (date.today() + timedelta(days=3)).isoformat()
    uid = studio.create("task", "Renew", not_before=day)
    studio.create("task", "Part", member_of=uid)
    assert offered(studio) == set()
    assert "which is put off" in reasons(studio)
    assert f"not to start before {day}" in reasons(studio)
    assert day in studio.refused("next_task", uid, "--claim", by="builder")
    assert day in studio.refused("transition", uid, "active", by="builder")
    advance(days=3)
    assert offered(studio) == {"Part"}
    assert studio.run("next_task", uid, "--claim", by="builder")["claimed"]


def test_a_principal_may_start_early_and_the_day_must_be_a_date(studio):
    studio.run("transition", studio.create("task", "Early", not_before="2999-01-01"), "active")
    assert "not_before" in studio.refused("create", "task", "T", "--set=not_before=soon", code=2)


@pytest.mark.parametrize(
    ("kind", "stop", "go"),
    [
        ("project", "paused", "active"),
        ("project", "cancelled", "active"),
        ("task", "cancelled", "new"),
        ("task", "blocked", "accepted"),
    ],
)
def test_nothing_is_offered_under_a_parent_that_has_stopped(studio, kind, stop, go):
    top = studio.create(kind, "Top")
    studio.create("task", "Leaf", member_of=studio.create("task", "Middle", member_of=top))
    studio.run("transition", top, stop, "--reason", "Not now.")
    assert offered(studio) == set()
    assert f'"Top", which is {stop}' in reasons(studio)
    studio.run("transition", top, go)
    assert offered(studio) == {"Leaf"}


def test_subtasks_follow_their_parents_dependencies_and_precede_their_parent(studio):
    first = studio.create("task", "Permit")
    parent = studio.create("task", "House", depends_on=first)
    wall = studio.create("task", "Wall", member_of=parent)
    assert offered(studio) == {"Permit"}
    studio.run("transition", first, "done")
    assert offered(studio) == {"Wall"}
    studio.run("transition", wall, "done")
    assert offered(studio) == {"House"}


def test_what_a_blocked_parent_depends_on_is_offered(studio):
    parent = studio.create("task", "House")
    key, _ = (studio.create("task", title, member_of=parent) for title in ("Key", "Wall"))
    studio.run("edit", parent, "--set", f"depends_on={key}")
    assert offered(studio) == {"Key", "Wall"}
    studio.run("transition", parent, "blocked", "--reason", "Locked out.")
    assert offered(studio) == {"Key"}


@pytest.mark.parametrize("seed", range(6))
def test_parents_and_dependencies_never_wait_for_each_other(studio, seed):
    chance = random.Random(seed)
    uids = [f"c{number:07x}" for number in range(7)]
    nesting = chance.sample(uids, len(uids))
    for at, uid in enumerate(uids):
        needs = [other for other in uids[:at] if chance.random() < 0.3]
        above = nesting[: nesting.index(uid)]
        fields = f"depends_on: {needs}\nmember_of: {chance.sample(above, min(1, len(above)))}"
        text = f"---\nuid: {uid}\ntype: task\ntitle: {uid}\nstatus: new\n{fields}\n---\n"
        studio.write(studio.file(uid), text)
    for _ in uids:
        studio.hand_edit(min(offered(studio)), "status: new", "status: cancelled\nstate: archived")
        for uid in uids:  # or what is under the cancelled one would rightly be held
            text = studio.file(uid).read_text()
            for gone in (each for each in uids if "cancelled" in studio.file(each).read_text()):
                text = text.replace(f"member_of: ['{gone}']", "member_of: []")
            studio.write(studio.file(uid), text)
    assert reasons(studio) == "There is no open task."


def test_a_claim_made_a_year_ahead_is_free_until_its_holder_renews_it(studio, advance):
    kept, left = (studio.create("task", title) for title in ("Kept", "Left"))
    advance(days=365)
    for uid in (kept, left):
        studio.run("transition", uid, "active", by="checker")
    advance(days=-365)
    studio.run("edit", kept, "--set", "priority=high", by="checker")
    assert offered(studio) == {"Left"}
    advance(days=1)
    assert offered(studio) == {"Left", "Kept"}
    assert studio.run("next_task", left, "--claim", by="builder")["claimed"]
    assert "claimed by builder" in studio.refused("transition", left, "active", by="checker")


def test_a_card_shows_its_day_until_that_comes(studio):
    studio.create("task", "Later", not_before="2999-01-01")
    studio.create("task", "Now", not_before="2001-01-01")
    cards = [card for column in studio.run("board")["columns"] for card in column["cards"]]
    assert {card["title"]: card["not_before"] for card in cards} == {
        "Later": "2999-01-01",
        "Now": None,
    }
