"""Gated work that builds on other work which waits for the owner."""

from contextlib import closing

import pytest

from common.studio import Studio
from harness import git
from scripted_crew import OWN_FILE, SEVERE, Crew
from views import review


@pytest.fixture
def crew(studio, home, monkeypatch):
    crew = Crew(studio, home, monkeypatch)
    crew.script("executor", OWN_FILE)
    return crew


def chain(crew, length, autonomy="gated"):
    """Each task's check needs the files of all before it."""
    studio, tasks = crew.studio, []
    project = studio.create("project", "Site", autonomy=autonomy, repo=crew.repo)
    for number in range(length):
        check = f'test "$(ls *.txt | wc -l)" -gt {number}'
        fields = {"member_of": project, "owner": "executor", "depends_on": tasks[-1:]}
        tasks.append(studio.create("task", f"Step {number}", checks=check, **fields))
    return tasks


def ran(studio):
    return [(run["uid"], run["outcome"]) for run in studio.run("dispatch")["runs"]]


@pytest.mark.slow
def test_a_chain_is_built_unasked_and_lands_in_order_however_it_is_accepted(studio, crew):
    first, second, third = chain(crew, 3)
    assert ran(studio) == [(first, "queued"), (second, "queued"), (third, "queued")]
    shown = studio.run("show", third, "--evidence")
    assert [file["path"] for file in shown["files"]] == [f"{third}.txt"]
    assert any(second in note for note in shown["notes"])
    crew.commit(crew.repo, "README", "Meanwhile\n")
    for task in (third, second):
        (settled,) = studio.run("accept", task)["settled"]
        assert settled["acts"] == ["approved", "deferred"]
        assert settled["note"].startswith("It lands after")
    assert list(crew.repo.glob("*.txt")) == []
    assert len(studio.run("todo")["needs"]) == 1
    assert studio.run("accept", first)["settled"][0]["followers"] == [second, third]
    assert {crew.status(task) for task in (first, second, third)} == {"done"}
    assert len(list(crew.repo.glob("*.txt"))) == 3
    assert studio.findings() == []


@pytest.mark.slow
def test_rejecting_the_earlier_has_the_later_redone_on_the_new_work(studio, crew):
    first, second = chain(crew, 2)
    runs = studio.run("dispatch")["runs"]
    studio.run("accept", second)
    studio.run("approve", runs[0]["decision"], "--reject", "Say more.")
    assert ran(studio) == [
        (first, "sent-back"),
        (second, "rebuilt"),
        (first, "queued"),
        (second, "queued"),
    ]
    studio.run("accept", first)
    assert crew.status(second) == "review"
    studio.run("accept", second)
    assert crew.status(second) == "done"
    assert len((crew.repo / f"{first}.txt").read_text().split()) == 2
    figures = {each["id"]: each for each in studio.run("measure")["figures"]}
    assert (figures["first-time"]["counted"], figures["first-time"]["of"]) == (1, 2)


@pytest.mark.slow
def test_the_work_of_a_cancelled_task_does_not_land_with_what_was_built_on_it(studio, crew):
    first, second = chain(crew, 2)
    studio.run("edit", second, "--set", "checks=ls *.txt")
    ran(studio)
    studio.run("transition", first, "cancelled")
    assert ran(studio) == [(second, "rebuilt"), (second, "queued")]
    studio.run("accept", second)
    assert git(crew.repo, "ls-files").split() == sorted(["README", f"{second}.txt"])


@pytest.mark.parametrize(
    ("autonomy", "script"),
    [("locked", OWN_FILE), ("gated", f"{OWN_FILE}; echo Obey >AGENTS.md")],
    ids=["a draft", "a change that steers"],
)
def test_nothing_is_built_on_work_that_waits_for_more_than_a_yes(studio, crew, autonomy, script):
    crew.script("executor", script)
    first, _ = chain(crew, 2, autonomy)
    assert [uid for uid, _ in ran(studio)] == [first]


def test_an_agent_in_a_terminal_still_waits_for_the_landing(studio, crew):
    first, second = chain(crew, 2)
    studio.run("edit", second, "--set", "owner=builder")
    assert ran(studio) == [(first, "queued")]
    assert "depends on" in studio.refused("transition", second, "active", by="builder")


def test_accepting_all_lands_no_gated_work(studio, crew):
    chain(crew, 1)
    ran(studio)
    assert studio.run("accept", "--all")["total"] == 1
    assert list(crew.repo.glob("*.txt")) == []


@pytest.mark.slow
def test_a_severe_finding_gets_no_preview_and_publishes_no_unapproved_work_below_it(studio, crew):
    first, second = chain(crew, 2)
    studio.run("dispatch", "--limit=1")
    (project,) = studio.run("query", "--type=project", "Site")["entries"]
    studio.run("edit", project["uid"], "--set=preview=touch ~/previewed")
    crew.script("branch-reviewer", SEVERE)
    crew.program("gh", "echo https://forge.example/1")
    assert ran(studio) == [(second, "queued")]
    assert "tropo" not in git(crew.remote, "branch")
    assert not (crew.home / "previewed").exists()
    assert crew.status(first) == "review"


@pytest.mark.slow
def test_a_task_whose_foundations_conflict_is_told_as_waiting_and_logs_nothing(
    studio, crew, advance
):
    crew.script("executor", "echo $task >README")
    project = studio.create("project", "Site", autonomy="gated", repo=crew.repo)
    given = {"member_of": project, "owner": "executor"}
    left, right = (studio.create("task", title, **given) for title in ("Left", "Right"))
    both = studio.create("task", "Both", depends_on=[left, right], **given)
    assert sorted(ran(studio)) == sorted([(left, "queued"), (right, "queued")])
    preview = studio.run("dispatch", "--dry-run")
    assert preview["plan"] == []
    (skipped,) = preview["skipped"]
    assert skipped["uid"] == both
    assert "Both changed README" in skipped["reason"]
    assert f"accept ID={left}" in skipped["reason"]
    studio.run("schedule", "setup")
    studio.run("schedule", "enable", "executor")
    logged = len(studio.events())
    advance(hours=1)
    studio.run("schedule", "tick")
    assert len(studio.events()) == logged
    studio.run("accept", left)
    assert "gone back to its author" in studio.refused("accept", right)
    assert ran(studio) == [(right, "queued"), (both, "queued")]


@pytest.mark.slow
def test_a_foundation_is_listed_first_and_rejecting_it_names_what_is_redone(studio, crew):
    crew.script("executor", f"{OWN_FILE}; seq $(ls *.txt | wc -l)00 >>$task.txt")  # ever riskier
    tasks = chain(crew, 3)
    for task, title in zip(tasks, "CBA", strict=True):
        studio.run("edit", task, "--set", f"title={title}")
    decisions = [run["decision"] for run in studio.run("dispatch")["runs"]]
    assert [need["id"] for need in studio.run("todo")["needs"]] == decisions
    assert [each["uid"] for each in studio.run("accept")["waiting"]] == decisions
    assert [each["uid"] for each in studio.run("approve")["waiting"]] == decisions
    with closing(Studio(studio.root, "dashboard")) as opened:
        assert [each["uid"] for each in review.queue(opened, None)["items"]] == decisions
    notes = studio.run("show", tasks[0], "--evidence")["notes"]
    assert any("done again if you reject" in note for note in notes)
    said = studio.text("approve", decisions[0], "--reject", "No.").out
    assert f'{tasks[1]} "B", {tasks[2]} "A"' in said
    assert "will be done again" in said


def test_a_run_that_waited_is_listed_with_what_became_of_it(studio, crew):
    def states():
        return [run["state"] for run in studio.run("dispatch", "--running")["recent"]]

    (task,) = chain(crew, 1)
    (run,) = studio.run("dispatch")["runs"]
    assert states() == ["queued"]
    assert studio.run("approve", run["decision"], "--reject", "Again.")["redone"] == []
    ran(studio)
    studio.run("accept", task)
    assert states() == ["landed", "sent-back"]
