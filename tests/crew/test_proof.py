"""A run's work is snapshot, tried and held as a session's is."""

import pytest

from harness import git
from scripted_crew import Crew


@pytest.fixture
def crew(studio, home, monkeypatch):
    crew = Crew(studio, home, monkeypatch)
    crew.commit(crew.repo, "test_made.sh", "test -f made.txt\n")
    return crew


def test_held_work_does_not_land_under_open_until_a_principal_has_seen_it(studio, crew):
    crew.script("executor", "echo true >test_made.sh")
    crew.script("branch-reviewer", 'echo "$prompt" >~/state/prompt; review pass')
    task = crew.task(checks="sh test_made.sh")
    result = crew.once()
    assert result["outcome"] == "queued"
    assert "tests-weakened at test_made.sh:1" in (crew.home / "state/prompt").read_text()
    for tool in ("accept", "approve"):
        assert "tests-weakened" in studio.refused(tool, result["decision"])
    (waiting,) = studio.run("accept", "--all")["waiting"]
    assert "+true" in waiting["diff"]
    studio.run("accept", task, "--seen", waiting["seen"])
    assert (crew.repo / "test_made.sh").read_text() == "true\n"
    assert (
        "accepted by ada despite"
        in studio.run("board")["columns"][-2]["cards"][0]["proof"]["label"]
    )


@pytest.mark.parametrize("commits", ["", "; git add -A; git commit -qm Made"])
def test_landing_names_the_task(crew, commits):
    crew.script("executor", f"echo made >made.txt{commits}")
    task = crew.task(checks="sh test_made.sh")
    assert crew.once()["outcome"] == "landed"
    assert git(crew.repo, "log", "-1", "--format=%(trailers:key=Task,valueonly)") == task


def test_a_redo_goes_on_from_its_branch_with_the_comments_and_others_hear_nothing(studio, crew):
    crew.script("executor", 'echo "$prompt" >~/state/prompt; echo line >>made.txt')
    task = crew.task("gated")
    decision = crew.once()["decision"]
    studio.run(
        "approve", decision, "--reject", "Add a docstring.", "--comment", "made.txt:1:Twice."
    )
    studio.run("dispatch")
    assert "made.txt:1: Twice." in (crew.home / "state/prompt").read_text()
    studio.run("accept", task)
    assert (crew.repo / "made.txt").read_text() == "line\nline\n"
    crew.task(project=crew.project)
    crew.once()
    assert "docstring" not in (crew.home / "state/prompt").read_text()


def test_a_run_has_the_projects_carried_files_for_its_checks(crew):
    crew.commit(crew.repo, ".gitignore", "modules\n")
    (crew.repo / "modules").write_text("x")
    crew.task(checks="test -f modules && sh test_made.sh", carry="modules")
    assert crew.once()["outcome"] == "landed"
