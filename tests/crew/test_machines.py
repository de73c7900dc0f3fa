"""Several machines on one remote."""

import shutil
from contextlib import closing
from datetime import timedelta

import pytest

import clones
from common.studio import Studio
from crew import choosing, dispatcher, footings, proving, settling
from errors import Refused
from fleet import Fleet
from harness import StudioFolder, git
from scripted_crew import Crew, wait_for

pytestmark = pytest.mark.slow

WAITS = "echo made >made.txt; touch ~/state/begun; until test -f ~/state/go; do sleep 0.05; done"


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def outcomes(machine):
    return [run["outcome"] for run in machine.studio.run("dispatch")["runs"]]


def status(machine, task):
    return machine.studio.fields(task)["status"]


def hook(remote, name, text):
    (remote / "hooks" / name).write_text(f"#!/bin/sh\n{text}\n")
    (remote / "hooks" / name).chmod(0o755)


def test_work_lands_on_the_remote_without_the_owners_unpushed_commits(crew):
    fleet = Fleet(crew)
    task = fleet.task()
    here, there = fleet.spread(2)
    crew.commit(here.repo, "private", "Not yet\n")
    assert outcomes(here) == ["landed"]
    assert git(crew.remote, "ls-tree", "--name-only", "main").split() == ["README", "made.txt"]
    assert (here.repo / "private").exists()
    assert outcomes(there) == []
    assert status(there, task) == "done"
    assert fleet.leases() == []


def queued_before_push(crew):
    """A fleet that has yet to spread, and a task whose work waits."""
    fleet = Fleet(crew, autonomy="gated")
    crew.studio.run("edit", fleet.project, "--set", "push=")
    task = fleet.task()
    crew.studio.run("dispatch")
    crew.studio.run("edit", fleet.project, "--set", "push=origin")
    return fleet, task


def test_work_from_before_push_lands_on_the_remote_wherever_it_is_accepted(crew):
    fleet, task = queued_before_push(crew)
    here, there = fleet.spread(2)
    assert "the machine that ran it" in there.studio.refused("accept", task)
    assert outcomes(here) == ["landed"]
    assert fleet.landings() == [[task]]
    assert crew.has_landed()


def test_work_from_before_push_waits_for_the_owners_commits_below_it(studio, crew):
    crew.commit(crew.repo, "private", "Not yet\n")
    fleet, task = queued_before_push(crew)
    assert "git push origin main" in studio.refused("accept", task)
    assert fleet.landings() == []
    git(crew.repo, "push", "-q", "origin", "main")
    studio.run("accept", task)
    assert fleet.landings() == [[], [task]]


def test_work_from_before_push_is_done_again_without_the_owners_commits(studio, crew):
    crew.commit(crew.repo, "private", "Not yet\n")
    _, task = queued_before_push(crew)
    studio.run("approve", task, "--reject", "Again.")
    studio.run("dispatch")
    studio.run("accept", task)
    assert git(crew.remote, "ls-tree", "--name-only", "main").split() == ["README", "made.txt"]


def test_work_from_before_push_is_asked_about_again_if_it_holds_a_credential(studio, crew):
    crew.script("executor", f"echo ghp_{'a1B2' * 9} >made.txt")
    fleet, task = queued_before_push(crew)
    assert "would push" in studio.refused("accept", task)
    assert git(crew.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert fleet.landings() == []
    studio.run("accept", task)
    assert fleet.landings() == [[task]]


def test_nothing_is_built_on_work_from_before_push(studio, crew):
    fleet, task = queued_before_push(crew)
    fleet.task("Go on", depends_on=task)
    (skipped,) = studio.run("dispatch")["skipped"]
    assert "before its project had `push: origin`" in skipped["reason"]


def test_nothing_is_built_on_work_that_began_on_another_remote(studio, crew):
    public = crew.home / "public.git"
    git(crew.home, "clone", "-q", "--bare", crew.remote, public)
    git(crew.repo, "remote", "add", "public", public)
    crew.commit(crew.repo, "private", "Not yet\n")
    git(crew.repo, "push", "-q", "origin", "main")
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    studio.run("dispatch")
    studio.run("edit", fleet.project, "--set", "push=public")
    crew.script("executor", "touch more.txt")
    fleet.task("Go on", depends_on=task)
    result = studio.run("dispatch")
    assert "private" not in git(public, "log", "--all", "--format=%s")
    assert "`push: public`" in result["skipped"][0]["reason"]


def test_a_run_pushes_no_branch_once_push_is_taken_away(studio, crew):
    crew.script("executor", WAITS)
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    with fleet.machines[0].start():
        wait_for((crew.home / "state/begun").exists)
        studio.run("edit", fleet.project, "--set", "push=")
        (crew.home / "state/go").touch()
    assert crew.status(task) == "review"
    assert git(crew.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_task_still_runs_if_its_project_changes_as_it_is_chosen(studio, crew, monkeypatch):
    crew.task()
    find, edits = footings.find, ["Its aims."]

    def find_during_an_edit(*given):
        if edits:
            studio.run("edit", crew.project, "--append", edits.pop())
        return find(*given)

    monkeypatch.setattr(footings, "find", find_during_an_edit)
    monkeypatch.setattr(choosing, "at_once", lambda studio: 1)  # or another thread may take it
    assert crew.once()["outcome"] == "landed"


def test_a_run_that_is_under_way_when_push_is_set_lands_on_the_remote(studio, crew):
    crew.script("executor", WAITS)
    fleet = Fleet(crew)
    studio.run("edit", fleet.project, "--set", "push=")
    task = fleet.task()
    with fleet.machines[0].start():
        wait_for((crew.home / "state/begun").exists)
        studio.run("edit", fleet.project, "--set", "push=origin")
        (crew.home / "state/go").touch()
    assert fleet.landings() == [[task]]


def test_waiting_work_is_not_pushed_once_push_is_taken_away(studio, crew):
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    studio.run("dispatch")
    studio.run("edit", fleet.project, "--set", "push=")
    studio.run("accept", task)
    assert fleet.landings() == []
    assert crew.has_landed()


def test_a_task_that_one_machine_runs_is_left_by_the_other(crew):
    crew.script("executor", WAITS)
    fleet = Fleet(crew)
    task = fleet.task()
    here, there = fleet.spread(2)
    with here.start() as first, there.start() as second:
        wait_for((crew.home / "state/begun").exists)
        wait_for(lambda: first.poll() is not None or second.poll() is not None)
        assert task in fleet.leases()
        (crew.home / "state/go").touch()
    fleet.agree()
    assert len(here.studio.events("tropo.dispatch.started")) == 1
    assert fleet.landings() == [[task]]
    assert (here.repo / "made.txt").exists() != (there.repo / "made.txt").exists()


def test_gated_work_is_read_and_accepted_on_another_clone(crew):
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    here, there = fleet.spread(2)
    assert outcomes(here) == ["queued"]
    there.studio.run("sync")
    shown = there.studio.run("show", task, "--evidence")
    assert "+made" in shown["diff"]
    there.studio.run("accept", task, "--seen", shown["seen"])
    assert (there.repo / "made.txt").exists()
    fleet.agree()
    assert status(here, task) == "done"
    assert git(crew.remote, "branch", "--format=%(refname:short)") == "main"


def test_a_runs_commit_is_fetched_though_its_files_are_there_already(crew):
    fleet = Fleet(crew, autonomy="gated")
    fleet.task()
    here, there = fleet.spread(2)
    (run,) = here.studio.run("dispatch")["runs"]
    crew.commit(there.repo, "made.txt", "made\n")
    there.studio.run("sync")
    assert git(there.repo, "diff", "HEAD", run["commits"][0]) == ""


def test_work_that_was_sent_back_goes_on_from_its_branch_on_another_machine(crew):
    crew.script("executor", "echo more >>made.txt")
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    here, there = fleet.spread(2)
    (run,) = here.studio.run("dispatch")["runs"]
    there.studio.run("sync")
    there.studio.run("approve", run["decision"], "--reject", "Again.")
    assert outcomes(there) == ["sent-back", "queued"]
    there.studio.run("accept", task)
    assert git(crew.remote, "show", "main:made.txt").split() == ["more", "more"]


def test_a_dead_machines_task_is_taken_over_and_its_return_changes_nothing(crew, advance):
    crew.script("executor", WAITS)
    fleet = Fleet(crew)
    task = fleet.task()
    here, there = fleet.spread(2)
    with here.start() as process:
        wait_for((crew.home / "state/begun").exists)
        process.kill()
    (crew.home / "state/go").touch()
    assert outcomes(there) == []
    advance(minutes=6)
    assert outcomes(there) == ["interrupted", "landed"]
    (run,) = here.studio.run("dispatch")["runs"]
    assert run["outcome"] == "withdrawn"
    assert git(here.repo, "show", f"{run['branch']}:made.txt") == "made"
    fleet.agree()
    assert status(here, task) == "done"
    assert fleet.landings() == [[task]]


@pytest.mark.parametrize("returns", ["during the other run", "after it"])
def test_what_a_machine_recorded_while_cut_off_gives_way(crew, returns):
    crew.script("executor", WAITS)
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    here, there = fleet.spread(2)
    with here.start():
        wait_for((crew.home / "state/begun").exists)
        git(here.studio.root, "remote", "set-url", "origin", crew.home / "nowhere")
        (crew.home / "state/go").touch()
    assert status(here, task) == "review"
    for number in range(60):  # so that its clock runs ahead
        here.studio.create("note", f"Offline {number}")
    here.studio.run("transition", task, "active")
    here.studio.run("transition", task, "blocked")
    git(here.studio.root, "remote", "set-url", "origin", fleet.hub)
    shutil.rmtree(crew.home / "state")
    (crew.home / "state").mkdir()
    fleet.let_lapse(task)
    with there.start():
        wait_for((crew.home / "state/begun").exists)
        if returns == "during the other run":
            assert outcomes(here) == []
            assert status(here, task) == "active"
        (crew.home / "state/go").touch()
    fleet.agree()
    assert len(here.studio.run("todo")["needs"]) == 1
    here.studio.run("accept", task)
    fleet.agree()
    assert status(there, task) == "done"
    assert fleet.landings() == [[task]]


def test_a_machine_that_dies_between_pushing_and_recording_has_landed_once(crew, advance):
    fleet = Fleet(crew)
    task = fleet.task()
    here, there = fleet.spread(2)
    hook(crew.remote, "post-receive", "touch ~/state/pushed; sleep 30")
    with here.start() as process:
        wait_for((crew.home / "state/pushed").exists)
        process.kill()
    (crew.remote / "hooks/post-receive").unlink()
    advance(minutes=6)
    assert outcomes(there) == ["landed"]
    fleet.agree()
    assert status(here, task) == "done"
    assert fleet.landings() == [[task]]


def test_a_remote_that_refuses_the_push_leaves_the_work_waiting_with_its_words(crew):
    fleet = Fleet(crew)
    task = fleet.task()
    (here,) = fleet.spread(1)
    hook(crew.remote, "update", 'test $1 != refs/heads/main || ! echo "main is protected"')
    (run,) = here.studio.run("dispatch")["runs"]
    assert run["outcome"] == "queued"
    assert "main is protected" in run["why"]
    (crew.remote / "hooks/update").unlink()
    here.studio.run("accept", task)
    assert fleet.landings() == [[task]]


def test_nothing_starts_while_the_studios_remote_is_out_of_reach(crew):
    fleet = Fleet(crew)
    task = fleet.task()
    (here,) = fleet.spread(1)
    fleet.hub.rename(crew.home / "gone")
    assert "fetch" in here.studio.refused("dispatch")
    assert status(here, task) == "new"


def test_a_credential_is_pushed_neither_on_a_branch_nor_unasked(crew):
    crew.script("executor", f"echo ghp_{'a1B2' * 9} >made.txt")
    fleet = Fleet(crew)
    fleet.task()
    (here,) = fleet.spread(1)
    (run,) = here.studio.run("dispatch")["runs"]
    assert "would push" in run["why"]
    assert git(crew.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert "only on the machine" in here.studio.run("show", run["decision"])["body"]


def test_a_clash_of_hand_edits_stops_the_crew_and_leaves_the_files_whole(crew):
    fleet = Fleet(crew)
    note = crew.studio.create("note", "Plan", body="First")
    here, there = fleet.spread(2)
    for machine, word in ((here, "Here"), (there, "There")):
        machine.studio.hand_edit(note, "First", word)
    outcomes(here)
    assert "same lines" in there.studio.refused("dispatch")
    assert git(there.studio.root, "status", "--porcelain") == ""
    assert "There" in there.studio.file(note).read_text()


def test_a_job_runs_on_one_machine(crew, advance):
    fleet = Fleet(crew)
    advance(days=-2)
    job = crew.studio.create("job", "Count", cron="0 0 * * *", command="echo ran >>~/state/ran")
    crew.studio.run("schedule", "enable", job)
    machines = fleet.spread(2)
    advance(days=2)
    for machine in machines:
        machine.studio.run("schedule", "tick")
    assert (crew.home / "state/ran").read_text() == "ran\n"


def test_a_studio_inside_the_repository_lands_past_its_own_records(crew):
    studio = crew.studio
    (studio.root / "site").mkdir()
    studio.write("site/README", "One\n")
    project = studio.create("project", "Site", repo="site", push="origin", autonomy="open")
    task = studio.create("task", "Make", member_of=project, owner="executor", checks="cat made.txt")
    hub = clones.publish(clones.committed(studio).root, crew.home)
    git(crew.home, "clone", "-q", hub, "second")
    second = StudioFolder(crew.home / "second")
    assert [run["outcome"] for run in second.run("dispatch")["runs"]] == ["landed"]
    studio.run("sync")
    assert studio.fields(task)["status"] == "done"
    assert (studio.root / "site/made.txt").exists()


def test_a_worker_that_is_shut_down_gives_its_task_to_the_others(crew):
    crew.script("executor", WAITS)
    fleet = Fleet(crew)
    task = fleet.task()
    here, there = fleet.spread(2)
    with here.start("--watch") as supervisor:
        wait_for((crew.home / "state/begun").exists)
        supervisor.terminate()
    (crew.home / "state/go").touch()
    assert outcomes(there) == ["landed"]
    assert fleet.landings() == [[task]]


def test_a_repositorys_remote_that_is_out_of_reach_holds_up_no_other_project(crew):
    fleet = Fleet(crew)
    stuck = fleet.task(priority="critical")
    notes = crew.studio.create("project", "Notes", autonomy="open")
    crew.script("executor", "true")
    crew.studio.create("task", "Think", member_of=notes, owner="executor")
    (here,) = fleet.spread(1)
    crew.remote.rename(crew.home / "gone")
    assert "fetch" in here.studio.refused("dispatch")
    started = here.studio.events("tropo.dispatch.started")
    assert [event["data"]["title"] for event in started] == ["Think"]
    assert status(here, stuck) == "new"


def test_a_machine_that_cannot_sync_keeps_no_task_from_the_others(crew):
    fleet = Fleet(crew)
    fleet.task()
    note = crew.studio.create("note", "Plan", body="First")
    here, there = fleet.spread(2)
    for machine, word in ((here, "Here"), (there, "There")):
        machine.studio.hand_edit(note, "First", word)
    here.studio.run("dispatch", "--limit=0")
    there.studio.run("sync", code=1)
    git(there.studio.root, "merge", "--abort")
    with (
        pytest.raises(Refused, match="same lines"),
        closing(Studio(there.studio.root, "dispatch")) as stuck,
    ):
        dispatcher.one_run(stuck, None, dispatcher.Allowance(1), None)
    assert outcomes(here) == ["landed"]


def test_a_dead_machines_lease_on_a_finished_task_is_removed(crew, advance):
    fleet = Fleet(crew)
    task = fleet.task()
    here, there = fleet.spread(2)
    here.studio.run("dispatch", "--limit=0")
    hook(fleet.hub, "update", "case $3 in *[1-9a-f]*) ;; *) exit 1;; esac")  # no ref is deleted
    assert outcomes(here) == ["landed"]
    (fleet.hub / "hooks/update").unlink()
    outcomes(there)
    assert fleet.leases() == [task]
    advance(minutes=6)
    outcomes(there)
    assert fleet.leases() == []
    fleet.agree()


@pytest.mark.parametrize(
    ("fate", "returns"),
    [("killed", "while the work waits"), ("killed", "later"), ("cut off", "later")],
)
def test_a_takeover_applies_pushed_entries_once_and_later_ones_never(crew, advance, fate, returns):
    fleet = Fleet(crew, autonomy="gated")
    menu = crew.studio.create("note", "Menu", body="Soup")
    task = fleet.task()
    here, there = fleet.spread(2)
    late = f"tool edit {menu} --set title=Late; tool create note Bike; touch ~/state/late"
    if fate == "killed":
        late += "; sleep 60"
    crew.script("executor", f"tool edit {menu} --append Pie; tool create note Van; {WAITS}; {late}")
    with here.start() as first:
        wait_for((crew.home / "state/begun").exists)
        here.studio.run("sync")
        git(here.studio.root, "remote", "set-url", "origin", crew.home / "nowhere")
        (crew.home / "state/go").touch()
        wait_for((crew.home / "state/late").exists)
        if fate == "killed":
            first.kill()
    git(here.studio.root, "remote", "set-url", "origin", fleet.hub)
    crew.script("executor", "echo made >made.txt")
    advance(minutes=6)
    assert outcomes(there) == ["interrupted", "queued"]
    assert "Pie" not in there.studio.file(menu).read_text()
    if returns == "while the work waits":
        fleet.agree()
    there.studio.run("accept", task)
    fleet.agree()
    notes = here.studio.run("query", "--type", "note")["entries"]
    assert sorted(each["title"] for each in notes) == ["Menu", "Van"]
    assert here.studio.file(menu).read_text().count("Pie") == 1
    figures = {each["id"]: each for each in here.studio.run("measure")["figures"]}
    assert figures["first-time"]["value"] == "100%"


@pytest.mark.parametrize(
    ("has_synced", "passes"),
    [(True, True), (True, False), (False, True)],
    ids=["after a sync", "with checks that then fail", "with no sync"],
)
def test_a_landing_that_is_cut_off_undoes_no_entry_that_another_machine_landed(
    crew, advance, monkeypatch, has_synced, passes
):
    fleet = Fleet(crew, autonomy="gated")
    menu = crew.studio.create("note", "Menu", body="Soup")
    crew.script("executor", f"tool edit {menu} --append Pie; tool create note Van; touch made.txt")
    task = fleet.task()
    here, there = fleet.spread(2)
    assert outcomes(here) == ["queued"]
    check = proving.check

    def check_while_cut_off(attempt, candidates):
        if has_synced:  # as a supervisor does all the time
            here.studio.run("sync")
        git(here.studio.root, "remote", "set-url", "origin", crew.home / "nowhere")
        checked = check(attempt, candidates)
        if not passes:
            checked.found.outcomes[0]["exit_code"] = 1
        return checked

    with monkeypatch.context() as patched:
        patched.setattr(proving, "check", check_while_cut_off)
        here.studio.refused("accept", task)
    git(here.studio.root, "remote", "set-url", "origin", fleet.hub)
    advance(minutes=6)
    assert outcomes(there) == ["landed"]
    there.studio.run("edit", menu, "--append", "Tart")
    there.studio.run("sync")
    assert outcomes(here) == []
    assert [each["check"] for each in here.studio.errors()] == ([] if passes else ["task.disputed"])
    notes = here.studio.run("query", "--type", "note")["entries"]
    assert sorted(each["title"] for each in notes) == ["Menu", "Van"]
    assert here.studio.run("show", menu)["body"].split() == ["Soup", "Pie", "Tart"]
    assert status(here, task) == "done"


def test_a_reply_on_one_machine_counts_against_the_budget_on_another(crew):
    fleet = Fleet(crew)
    crew.allow("builder", budget="{runs: 1}")
    crew.script("correspondent", "true")
    here, there = fleet.spread(2)
    asking = ("tropo.message.sent", "--to", "builder", "--reply-required", "--body", "Why?")
    here.studio.run("emit_event", *asking)
    assert len(here.studio.run("dispatch")["replies"]) == 1
    there.studio.run("sync")
    there.studio.run("emit_event", *asking)
    assert there.studio.run("dispatch")["replies"] == []
    figures = here.studio.run("measure")["figures"]
    assert [each["counted"] for each in figures if each["id"].startswith("budget.")] == [1]


def test_a_landing_that_is_refused_again_and_again_is_tried_ever_more_seldom(crew):
    fleet = Fleet(crew, autonomy="gated")
    task = fleet.task()
    (here,) = fleet.spread(1)
    (run,) = here.studio.run("dispatch")["runs"]
    hook(crew.remote, "update", "test $1 != refs/heads/main")

    def wait():
        with closing(Studio(here.studio.root, "dispatch")) as studio:
            return settling.wait_before_retry(studio, run["decision"])

    assert wait() == timedelta(minutes=5)
    for _ in range(2):
        here.studio.refused("accept", task)
    assert wait() == timedelta(minutes=20)
