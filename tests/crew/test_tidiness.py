"""What runs leave for their owner: branches, decisions, notices and pull requests."""

import pytest

from harness import git
from scripted_crew import SEVERE, Crew


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def branches(repo):
    return git(repo, "branch", "--format=%(refname:short)").split()


def unread(studio, by="ada"):
    return [message["body"] for message in studio.run("check_messages", by=by)["unread"]]


def test_the_executor_is_a_known_owner_before_its_first_run(studio):
    for owner, is_known in (("executor", True), ("nobody", False)):
        added = studio.run("triage", "add", "Sweep", "--type", "task", "--set", f"owner={owner}")
        assert added["owner_known"] is is_known


def test_a_notice_goes_when_its_task_moves_on_and_a_message_stays(studio):
    task = studio.create("task", "Sweep")
    studio.run("transition", task, "active", by="builder")
    studio.run("transition", task, "blocked", "--reason", "No broom", by="builder")
    asking = ("tropo.message.sent", "--to", "ada", "--entry", task, "--body", "Which room?")
    studio.run("emit_event", *asking, by="builder")
    assert len(unread(studio)) == 2
    studio.run("transition", task, "active", by="builder")
    assert unread(studio) == ["Which room?"]


@pytest.mark.slow
def test_accepting_again_lands_once_the_checkout_allows_and_leaves_nothing(studio, crew):
    task = crew.task("gated")
    decision = crew.once()["decision"]
    (crew.repo / "made.txt").write_text("Mine\n")
    assert "uncommitted changes to made.txt" in studio.refused("accept", decision)
    assert [need["id"] for need in studio.run("todo")["needs"]] == [decision]
    assert studio.run("dispatch")["runs"] == []
    (crew.repo / "made.txt").unlink()
    assert studio.run("accept", decision)["settled"][0]["acts"] == ["approved", "landed"]
    assert (crew.has_landed(), crew.status(task)) == (True, "done")
    assert branches(crew.repo) == ["main"]
    assert studio.run("query", "--type", "decision")["entries"] == []
    assert studio.run("todo")["needs"] == []
    assert unread(studio) == []
    assert unread(studio, by="executor") == []
    assert "would land nothing" in studio.refused("accept", decision)
    assert studio.findings() == []


@pytest.mark.slow
def test_a_cancelled_task_asks_nothing_and_keeps_its_branch(studio, crew):
    task = crew.task("gated")
    result = crew.once()
    studio.run("transition", task, "cancelled", "--reason", "Not needed")
    assert studio.run("todo")["needs"] == []
    studio.run("dispatch")
    assert branches(crew.repo) == ["main", result["branch"]]


@pytest.mark.slow
@pytest.mark.parametrize("is_added_to", [False, True])
def test_a_draft_that_was_taken_is_shelved_unless_it_was_added_to(studio, crew, is_added_to):
    task = crew.task("locked")
    result = crew.once()
    git(crew.repo, "merge", "--squash", result["branch"])
    git(crew.repo, "commit", "-qm", "Take it")
    studio.run("accept", task)
    if is_added_to:
        git(crew.repo, "branch", "--force", result["branch"], "main")
    studio.run("dispatch")
    shelved = git(crew.repo, "for-each-ref", "--format=%(objectname)", "refs/tropo/shelved")
    assert (result["branch"] in branches(crew.repo)) is is_added_to
    assert shelved.split() == ([] if is_added_to else result["commits"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("followed", "repo", "head"), [("origin", "ada/site", ""), ("upstream", "org/site", "ada:")]
)
def test_in_a_fork_a_pull_request_goes_where_its_base_leads(crew, followed, repo, head):
    fork = "git@second-account:ada/site.git"
    git(crew.repo, "remote", "set-url", "origin", fork)
    git(crew.repo, "remote", "set-url", "--push", "origin", crew.remote)
    git(crew.repo, "remote", "add", "upstream", "https://forge.example/org/site")
    git(crew.repo, "config", "branch.main.remote", followed)
    git(crew.repo, "config", "branch.main.merge", "refs/heads/trunk")
    crew.program("ssh", 'test "$*" = "-G second-account" && echo hostname forge.example')
    crew.program("gh", 'printf "%s\\n" "$@" >~/asked; echo https://forge.example/1')
    crew.script("branch-reviewer", SEVERE)
    crew.task()
    branch = crew.once()["branch"]
    asked = (crew.home / "asked").read_text().splitlines()
    assert asked[2:5] == [f"--repo=forge.example/{repo}", f"--head={head}{branch}", "--base=trunk"]
    assert branch in branches(crew.remote)
