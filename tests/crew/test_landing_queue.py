"""Runs side by side in one project, and what becomes of those that clash."""

from contextlib import closing

import pytest

from common.studio import Studio
from crew import choosing, concurrency
from harness import git
from scripted_crew import MEET, OWN_FILE, Crew


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def tasks(crew, count, checks="true", **fields):
    first = crew.task(checks=checks, **fields)
    return [first, *(crew.task(checks=checks, project=crew.project) for _ in range(count - 1))]


def outcomes(runs):
    return sorted(each["outcome"] for each in runs)


@pytest.mark.slow
def test_four_run_at_once_and_each_is_checked_on_what_lands(studio, crew):
    crew.script("executor", f"{MEET.format(count=4)}; {OWN_FILE}")
    made = tasks(crew, 4, checks="ls *.txt", parallel=4)
    runs = studio.run("dispatch")["runs"]
    assert outcomes(runs) == ["landed"] * 4
    assert {crew.status(task) for task in made} == {"done"}
    for run in runs:
        hand_in = [e for e in studio.events("tropo.receipt") if e["subject"] == run["uid"]][-1]
        assert [s["head"] for s in hand_in["data"]["hand_in"]["snapshots"]] == run["landed"]
    assert len(list(crew.repo.glob("*.txt"))) == 4
    assert studio.errors() == []


def test_a_project_runs_one_at_a_time_unless_a_principal_says_otherwise(studio, crew):
    crew.script("executor", f"mkdir ~/state/one && sleep 0.3 && rmdir ~/state/one && {OWN_FILE}")
    tasks(crew, 2, checks="ls *.txt")
    studio.hand_edit(crew.project, "\nautonomy:", "\nparallel: 2\nautonomy:")
    starts = []
    studio.run("dispatch")
    for event in studio.events("tropo.dispatch"):
        starts.append(event["type"].rpartition(".")[2])
    assert [kind for kind in starts if kind != "reviewed"] == ["started", "finished"] * 2


def test_a_backlog_behind_a_full_project_costs_the_supervisor_no_git(studio, crew, monkeypatch):
    tasks(crew, 3)
    studio.run("dispatch", "--limit=0")
    trace = crew.home / "git-trace"
    monkeypatch.setenv("GIT_TRACE", str(trace))
    with closing(Studio(studio.root, "dispatch")) as opened:
        with concurrency.holding(opened, f"project-{crew.project}"):
            assert not choosing.reserve(opened)
        assert not trace.exists()
        choosing.reserve(opened).places.close()
        assert trace.exists()


@pytest.mark.parametrize(
    ("setting", "said"),
    [("parallel=0", "1 to 16"), ("parallel=many", "1 to 16"), ("push=--force", "git remote")],
)
def test_a_setting_that_could_never_work_is_refused(studio, setting, said):
    project = studio.create("project", "Site")
    assert said in studio.refused("edit", project, "--set", setting)


def test_an_agent_cannot_set_parallel_or_push(studio):
    project = studio.create("project", "Site")
    for setting in ("parallel=4", "push=origin"):
        assert "principal" in studio.refused("edit", project, "--set", setting, by="builder")


@pytest.mark.slow
def test_a_conflict_goes_back_to_its_author_with_both_sides_and_no_marker_lands(studio, crew):
    crew.script(
        "executor",
        f"""
        case $prompt in
        *"markers are left"*) sed -i '/^[<=>]\\{{7\\}}/d' README;;
        *"in conflict: README"*) grep -c '^<<<<<<<' README >~/state/saw;;
        *) {MEET.format(count=2)}; echo $task >>README;;
        esac""",
    )
    made = tasks(crew, 2, checks=[], parallel=2)
    assert outcomes(studio.run("dispatch")["runs"]) == ["conflict", "landed", "landed"]
    assert (crew.home / "state/saw").read_text() == "1\n"
    assert sorted((crew.repo / "README").read_text().split()) == sorted(["One", *made])
    assert studio.run("todo")["needs"] == []
    assert git(crew.repo, "branch", "--format=%(refname:short)") == "main"


@pytest.mark.slow
def test_work_that_passes_alone_and_fails_on_the_tip_goes_back_with_the_output(studio, crew):
    crew.script("executor", "echo made >made.txt")
    task = crew.task("gated", checks="test -f made.txt && ! cat veto")
    decision = crew.once()["decision"]
    crew.commit(crew.repo, "veto", "Not while I am here\n")
    assert "gone back to its author" in studio.refused("accept", decision)
    assert not crew.has_landed()
    crew.script("executor", 'case $prompt in *"Not while I am here"*) rm veto;; esac')
    studio.run("accept", crew.once()["decision"])
    assert crew.status(task) == "done"
    assert crew.has_landed()


@pytest.mark.slow
def test_a_task_that_keeps_clashing_comes_to_the_owner_in_the_end(studio, crew):
    crew.unconfine()
    clash = f"echo $TROPO_ACTOR >{crew.repo}/README; git -C {crew.repo} commit -qam Theirs"
    crew.script("executor", f"echo $$ >README; {clash}")
    task = crew.task(checks=[])
    runs = studio.run("dispatch")["runs"]
    assert outcomes(runs) == ["conflict"] * 4
    assert "3 times already" in runs[-1]["why"]
    assert crew.status(task) == "blocked"
