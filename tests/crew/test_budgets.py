"""Budgets, and what the record says of cost and acceptance."""

import pytest

from scripted_crew import Crew
from views import track_record


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def warnings(studio):
    sent = studio.events("tropo.message.sent")
    return [event["data"]["body"] for event in sent if "budget" in event["data"]]


def why_skipped(studio):
    (row,) = studio.run("dispatch", "--dry-run")["skipped"]
    return row["reason"]


def figures(studio):
    return {figure["id"]: figure["value"] for figure in studio.run("measure")["figures"]}


@pytest.mark.slow
def test_a_spent_budget_starts_nothing_until_the_next_day(studio, crew, advance):
    crew.configure(budget={"runs": 1})
    crew.task()
    crew.task(project=crew.project)
    assert crew.once()["outcome"] == "landed"
    assert "1 of 1 runs" in why_skipped(studio)
    assert "1 of 1 runs" in studio.refused("run_role", "arbiter")
    assert len(warnings(studio)) == 1
    advance(days=1)
    assert len(studio.run("dispatch", "--dry-run")["plan"]) == 1


@pytest.mark.slow
def test_a_run_that_spends_the_rest_is_paused_and_goes_on_when_it_is_raised(studio, crew):
    crew.script("executor", """echo made >made.txt; echo '{"usd": 2}'; sleep 600""")
    task = crew.task(budget="{usd: 1.5}")
    paused = crew.once()
    assert (paused["outcome"], paused["decision"]) == ("paused", None)
    assert "$2.00 of $1.50" in why_skipped(studio)
    assert len(warnings(studio)) == 1
    studio.run("edit", crew.project, "--set", "budget={usd: 9}")
    crew.script("executor", """test -f made.txt && echo '{"usd": 0.5}'""")
    assert crew.once()["outcome"] == "landed"
    assert crew.status(task) == "done"
    assert figures(studio)["cost-per-accepted"] == "$2.50"
    assert figures(studio)[f"budget.{crew.project}.usd"] == "$2.50 of $9.00"


def test_only_a_principal_loosens_a_budget(studio, crew):
    crew.task(budget="{runs: 0}")
    assert "principal" in studio.refused("edit", crew.project, "--set", "budget=", by="builder")
    studio.hand_edit(crew.project, "runs: 0", "runs: 5")
    assert "0 of 0 runs" in why_skipped(studio)
    studio.run("adopt", "--all")
    assert studio.run("dispatch", "--dry-run")["skipped"] == []


def test_an_agents_budget_binds_its_runs(studio, crew):
    studio.run("schedule", "setup")
    crew.task()
    agents = studio.run("query", "--type", "agent")["entries"]
    (executor,) = (each["uid"] for each in agents if each["title"].lower() == "executor")
    studio.run("edit", executor, "--set", "budget={tokens: 0}")
    assert "the agent" in why_skipped(studio)


def test_a_budget_that_cannot_be_read_is_refused_or_allows_nothing(studio, crew):
    crew.task(budget="12000")  # what a client pays
    assert studio.findings("budget") == []
    for bad in ("{usd: -1}", "{usd: lots}", "{usd: nan}", "{euros: 5}", "{usd: 5"):
        assert "cannot be read" in studio.refused("edit", crew.project, "--set", f"budget={bad}")
    studio.run("edit", crew.project, "--set", "budget={usd: 5}")
    studio.hand_edit(crew.project, "usd: 5", "usd: five")
    assert studio.findings("budget.unsound")
    assert "cannot be read" in why_skipped(studio)


@pytest.mark.slow
def test_a_clean_record_suggests_a_wider_grant_and_a_rejection_ends_that(studio, crew, monkeypatch):
    monkeypatch.setattr(track_record, "LONG_ENOUGH", 1)
    studio.run("edit", crew.task("gated"), "--set", "tags=docs")
    studio.run("accept", crew.once()["decision"])
    assert figures(studio)[f"suggestion.{crew.project}"] == "open"
    assert studio.fields(crew.project)["autonomy"] == "gated"
    crew.script("executor", "echo more >more.txt")
    crew.task(project=crew.project, checks="test -f more.txt")
    studio.run("approve", crew.once()["decision"], "--reject", "No.")
    found = figures(studio)
    assert f"suggestion.{crew.project}" not in found
    assert found[f"suggestion.{crew.project}.docs"] == "open: #docs"
    assert found["first-time.agent.executor"] == "50%"
    assert found["first-time.tag.docs"] == "100%"


def test_measure_counts_the_smoke_test_and_a_job_once_each(studio, crew, advance):
    cost = """tool commission respond Done; echo '{"usd": 0.25}'"""
    crew.script("executor", f"echo hello >hello.txt; {cost}")
    crew.script("superintendent", cost)
    studio.run("dispatch", "--smoke")
    studio.run("schedule", "setup")
    studio.run("schedule", "enable", "superintendent")
    advance(days=7)
    studio.run("schedule", "tick")
    figures = {each["id"]: each for each in studio.run("measure")["figures"]}
    assert figures["cost"]["value"] == "$0.50"
    assert figures["cost"]["of"] == 2
