"""Accepting a task that was done in a worktree merges what was handed in, and only that."""

from pathlib import Path

import pytest

from code_project import SHELL, Project
from harness import git

FIX = {"calc.sh": ("-", "+")}


@pytest.fixture
def project(studio, home, monkeypatch):
    return Project(studio, home, monkeypatch)


def handed_in(project, change=FIX, commits=False):
    task = project.task()
    claimed = project.studio.run("next_task", task, "--claim", "--worktree", by="builder")
    folder = Path(claimed["worktree"])
    project.change(change, folder)
    if commits:
        project.commit(folder=folder)
    project.hand_in(task)
    return task, folder


def is_fixed(project):
    return "$1 + $2" in git(project.repo, "show", "HEAD:calc.sh")


@pytest.mark.parametrize("commits", [True, False])
def test_accepting_merges_it_and_clears_the_worktree_away(project, studio, commits):
    task, folder = handed_in(project, {**FIX, "new.txt": "x\n"}, commits)
    project.change({"owners.txt": "x\n"})
    project.commit()
    project.change({"draft.txt": "x\n"})
    (accepted,) = studio.run("accept", task)["settled"]
    assert accepted["acts"][-2:] == ["closed", "merged"]
    assert is_fixed(project)
    assert git(project.repo, "status", "--porcelain").split() == ["??", "draft.txt"]
    said = git(project.repo, "log", "-1", "--format=%H %an %B").split()
    assert said == [accepted["commit"], "builder", "Fix", "add", "Task:", task]
    assert not folder.exists()
    assert git(project.repo, "branch", "--list", "tropo/*") == ""
    assert "$1 + $2" in project.evidence(task)["diff"]
    assert studio.run("accept")["total"] == 0
    assert studio.errors() == []


def test_what_was_merged_is_not_in_the_diff_of_a_task_in_the_main_folder(project, studio):
    other = project.claim("test -f b.txt", by="checker")
    task, _ = handed_in(project)
    project.change({"b.txt": "b\n"})
    studio.run("accept", task)
    project.hand_in(other, by="checker")
    assert project.paths(other) == ["b.txt"]


@pytest.mark.parametrize("path", ["local_notes", "later.txt"])
def test_a_worktree_that_holds_more_than_was_handed_in_is_kept(project, studio, path):
    task, folder = handed_in(project)
    project.change({path: "only here\n"}, folder)
    assert studio.run("accept", task)["settled"][0]["worktree"] == str(folder)
    assert (folder / path).exists()
    assert not (project.repo / path).exists()
    assert studio.run("accept")["total"] == 0


@pytest.mark.parametrize(
    ("change", "commits", "said"),
    [
        ({"calc.sh": ("-", "*")}, True, "conflicts with newer changes to calc.sh"),
        ({"test_calc.sh": ("= 4", "= 0")}, True, "`make test` fails"),
        ({"calc.sh": ("-", "*")}, False, "uncommitted changes to calc.sh"),
    ],
)
def test_what_cannot_be_merged_is_not_accepted(project, studio, change, commits, said):
    task, folder = handed_in(project)
    project.change(change)
    if commits:
        project.commit()
    before = git(project.repo, "rev-parse", "HEAD"), git(project.repo, "diff"), studio.events()
    assert said in studio.refused("accept", task)
    after = git(project.repo, "rev-parse", "HEAD"), git(project.repo, "diff"), studio.events()
    assert after == before
    assert folder.exists()


def test_a_conflict_that_the_author_resolves_is_merged(project, studio):
    task, folder = handed_in(project, commits=True)
    project.change({"calc.sh": ("-", "*")})
    project.commit()
    studio.run("approve", task, "--reject", "Bring it up to date.")
    git(folder, "merge", "-q", "--no-edit", "-Xours", "main")
    project.hand_in(task)
    studio.run("accept", task)
    assert is_fixed(project)


def test_it_is_merged_only_into_the_branch_that_it_was_begun_from(project, studio):
    task, _ = handed_in(project)
    git(project.repo, "checkout", "-qb", "experiment")
    assert "begun from main" in studio.refused("accept", task)


def test_an_agents_close_merges_nothing_and_leaves_that_to_the_owner(project, studio):
    task, _ = handed_in(project)
    studio.run("verify", task, by="checker")
    assert f"accept {task}" in studio.text("transition", task, "done", by="builder").out
    assert not is_fixed(project)
    assert "not merged" in studio.text("todo").out
    assert studio.run("accept", task)["settled"][0]["acts"] == ["merged"]
    assert is_fixed(project)
    assert "already done" in studio.refused("accept", task)


def test_what_the_owner_merged_by_hand_is_not_merged_again(project, studio):
    task, _ = handed_in(project, commits=True)
    git(project.repo, "merge", "-q", f"tropo/{task}")
    tip = git(project.repo, "rev-parse", "HEAD")
    assert "merged" not in studio.run("accept", task)["settled"][0]["acts"]
    assert git(project.repo, "rev-parse", "HEAD") == tip


def test_catching_up_with_the_main_branch_adds_nothing_to_its_diff(project):
    task, folder = handed_in(project)
    project.change({"owners.txt": "x\n"})
    project.commit()
    git(folder, "merge", "-q", "main")
    project.hand_in(task)
    assert project.paths(task) == ["calc.sh"]


def test_merging_its_own_work_early_takes_nothing_from_its_diff(project):
    task, folder = handed_in(project)
    project.commit(folder=folder)
    git(project.repo, "merge", "-q", f"tropo/{task}")
    project.hand_in(task)
    assert project.paths(task) == ["calc.sh"]


def test_a_project_below_the_top_of_its_repository(studio, home, monkeypatch):
    project = Project(studio, home, monkeypatch, {f"api/{p}": text for p, text in SHELL.items()})
    studio.run("edit", project.uid, "--set", f"repo={project.repo}/api")
    task, folder = handed_in(project)
    assert studio.run("accept", "--all")["settled"][0]["uid"] == task
    assert "$1 + $2" in (project.repo / "api/calc.sh").read_text()
    assert not folder.parent.exists()
