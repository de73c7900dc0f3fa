"""Each role gets the tools of its job, and the Studio is committed when work lands."""

import pytest

from harness import git
from scripted_crew import Crew


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def exit_codes(crew, role, *calls):
    steps = "".join(f'tool {call} >&2; codes="$codes $?"; ' for call in calls)
    crew.script(role, f'{steps}tool commission respond "$codes"')
    return [int(code) for code in crew.studio.run("run_role", role)["response"].split()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "allowed", "refused"),
    [
        ("groomer", ["groom --apply"], ["groom --type task --rename a=b", "create note N"]),
        ("memory-curator", ["memory fold --for builder"], ["memory fold --for builder --from x"]),
        ("improver", ["improve begin Try", "improve finish"], ["groom"]),
    ],
)
def test_a_role_has_the_tools_of_its_job_and_no_others(studio, crew, role, allowed, refused):
    studio.run("memory", "add", "Use grams.", "--for", "builder")
    assert exit_codes(crew, role, *allowed, *refused) == [0] * len(allowed) + [1] * len(refused)


@pytest.mark.slow
def test_the_curator_ingests_only_what_a_principal_chose(studio, crew, home):
    for name in ("handbook", "private"):
        (home / name).mkdir()
        (home / name / "page.md").write_text(f"# The {name}\n\nText.\n")
    chosen = studio.create("source", "Handbook", location=home / "handbook")
    calls = (
        f"ingest {chosen}",
        f"ingest {home}/private",
        "ingest",
        f"edit {chosen} --set location={home}/private",
        f"ingest {chosen}",
    )
    assert exit_codes(crew, "curator", *calls) == [0, 1, 1, 0, 1]
    filed = studio.run("query", "--type", "knowledge")["entries"]
    assert [entry["title"] for entry in filed] == ["The handbook"]


@pytest.mark.slow
def test_the_studio_is_committed_after_a_landing_and_runs_no_hook(studio, crew):
    git(studio.root, "init", "-q")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Start", "--allow-empty")
    studio.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    task = crew.task()
    assert crew.once()["outcome"] == "landed"
    assert "status: done" in git(studio.root, "show", f"HEAD:vault/files/{task}.md")


@pytest.mark.slow
def test_maintenance_alone_has_a_failed_job_run_again(studio, crew, advance):
    job = studio.create("job", "Backup", cron="0 3 * * *", command="test -f mended")
    studio.run("schedule", "enable", job)
    advance(days=1)
    studio.run("schedule", "tick", code=1)
    studio.write("mended", "")
    assert exit_codes(crew, "arbiter", f"schedule retry {job}") == [1]
    assert exit_codes(crew, "maintenance", f"schedule retry {job}", "schedule tick") == [0, 1]
    assert studio.run("schedule", "tick")["ran"][0]["outcome"] == "done"


@pytest.mark.slow
def test_a_retry_that_cannot_start_is_answered_and_not_left_due(studio, crew, advance):
    job = studio.create("job", "Audit", cron="0 3 * * *", role="arbiter")
    studio.run("schedule", "enable", job)
    crew.script("arbiter", "true")
    advance(days=1)
    studio.run("schedule", "tick", code=1)
    crew.configure(budget={"runs": 0})
    assert "budget" in studio.run("schedule", "retry", job, code=1)["ran"][0]["detail"]
    assert studio.run("schedule", "tick")["ran"] == []


@pytest.mark.slow
def test_a_run_under_an_enforced_scope_lands_its_task_and_writes_nothing_else(studio, crew):
    task = crew.task()
    studio.run("schedule", "setup")
    studio.run("register_actor", "executor", "--rescope", "--scope=type:note", "--enforce")
    crew.script("executor", "tool create document Stray; echo $? >made.txt")
    assert crew.once()["outcome"] == "landed"
    assert crew.status(task) == "done"
    assert studio.run("query", "Stray")["entries"] == []


def test_a_job_that_fails_in_silence_gives_its_exit_code(studio, advance):
    job = studio.create("job", "Backup", cron="0 3 * * *", command="exit 7")
    studio.run("schedule", "enable", job)
    advance(days=1)
    assert "exited with 7" in studio.run("schedule", "tick", code=1)["ran"][0]["detail"]


@pytest.mark.slow
def test_a_role_may_leave_an_item_waiting_but_not_wait_itself(studio, crew):
    project, note = studio.create("project", "Site"), studio.create("note", "Idea")
    gone = studio.create("note", "Old")
    studio.run("recycle", gone, "--reason=Old")
    waits = ("check_messages --wait 0", "query_events --follow")
    reaches = (f"recycle {gone} --restore", "verify_log --restore", "verify_log --against=HEAD")
    route = f"triage route {note} {project} --wait"
    assert exit_codes(crew, "superintendent", route, *waits, *reaches) == [0, 1, 1, 1, 1, 1]
