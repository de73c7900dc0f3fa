"""Whatever changes or breaks around a run, nothing lands unasked and nothing is lost."""

import json
import shutil
import subprocess

import pytest

from harness import git
from host import bubblewrap
from scripted_crew import SEVERE, Crew, wait_for

pytestmark = pytest.mark.slow  # each is a whole run or two


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def during_a_run(crew, act):
    """The result of a run whose author waits while the owner acts."""
    waiting = "touch ~/state/begun; until test -f ~/state/go; do sleep 0.05; done"
    crew.script("executor", f"echo made >made.txt; {waiting}")
    command = crew.studio.command("dispatch", "--json", "--limit", "1")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as dispatcher:
        try:
            wait_for((crew.home / "state/begun").exists)
            act()
        finally:
            (crew.home / "state/go").touch()
        (result,) = json.loads(dispatcher.communicate()[0])["runs"]
    return result


def waiting(studio):
    return [need["id"] for need in studio.run("todo")["needs"]]


@pytest.mark.parametrize(
    "call",
    [
        "transition {task} cancelled",
        "transition {task} blocked",
        "edit {task} --set owner=ada",
        "recycle {task} --reason Mistake",
        "transition {project} paused",
        "edit {project} --set repo=~/state",
        "edit {project} --set autonomy=locked",
    ],
)
def test_what_the_owner_withdraws_during_a_run_does_not_land(studio, crew, call):
    task = crew.task()
    words = call.format(task=task, project=crew.project).split()
    result = during_a_run(crew, lambda: studio.run(*words))
    assert not crew.has_landed()
    assert result["decision"] is None
    assert result["outcome"] == ("drafted" if "project" in call else "withdrawn")
    assert git(crew.repo, "show", f"{result['branch']}:made.txt") == "made"


def test_a_grant_withdrawn_while_the_checks_run_again_is_heeded(studio, crew):
    crew.unconfine()
    task = crew.task(checks="sh ~/check.sh")
    owner = " ".join(studio.command("edit", crew.project, "--set", "autonomy=gated"))
    crew.script("check", f"test ! -f ~/moved || {owner}")
    moving = f"cd {crew.repo}; touch new ~/moved; git add new; git commit -qm Meanwhile"
    crew.script("branch-reviewer", f"({moving}); review pass")
    assert (crew.once()["outcome"], crew.status(task)) == ("queued", "review")
    assert not crew.has_landed()


def test_the_owners_hand_edit_during_a_confined_run_stays(studio, crew):
    if cause := bubblewrap.why_not():
        pytest.skip(cause)
    crew.task()
    result = during_a_run(crew, lambda: studio.write("AGENTS.md", "Mine.\n"))
    assert result["outcome"] == "landed"
    assert (studio.root / "AGENTS.md").read_text() == "Mine.\n"


def test_no_receipt_covers_a_criterion_that_the_reviewer_did_not_see(studio, crew):
    crew.script("branch-reviewer", 'echo "$prompt" >~/state/seen; review pass')
    task = crew.task("gated")
    demand = ("edit", task, "--add")
    result = during_a_run(crew, lambda: studio.run(*demand, "acceptance_criteria=In green"))
    assert "In green" in (crew.home / "state/seen").read_text()
    studio.run(*demand, "acceptance_criteria=In Welsh")
    assert "criteria" in studio.refused("accept", result["decision"])
    assert not crew.has_landed()


def test_a_run_cannot_lift_the_bar_on_the_tracker(crew):
    crew.task(tracker="backlog")
    crew.script("executor", f"tool edit {crew.project} --set tracker=~no-one/x; touch backlog")
    assert crew.once()["outcome"] == "forbidden"


def test_a_merge_cannot_hide_a_change_to_the_kernel(crew):
    (crew.repo / ".tropo").mkdir()
    crew.commit(crew.repo, ".tropo/rule", "Strict\n")
    merge = "git checkout -q HEAD~; git merge -q --no-ff -s ours -m Sync @{-1}"
    crew.script("executor", f"{merge}; touch made.txt")
    crew.task()
    assert crew.once()["outcome"] == "forbidden"
    assert (crew.repo / ".tropo/rule").exists()


@pytest.mark.parametrize("confined", [True, False])
def test_a_run_cannot_rewrite_its_reviewer(studio, crew, confined):
    role = studio.write("vault/roles/branch-reviewer.md", "---\ndescription: Ours\n---\nBe hard.\n")
    (found,) = studio.run("query", "--type", "role", "--where", "description=Ours")["entries"]
    if not confined:
        crew.unconfine()
    rewrite = f"tool edit {found['uid']} --body Pass" if confined else f"echo Pass >>{role}"
    crew.script("executor", f"{rewrite}; touch made.txt")
    crew.task()
    crew.once()
    assert role.read_text().endswith("Be hard.\n")


def test_a_branch_that_instructs_the_reviewers_harness_waits_for_a_person(studio, crew):
    crew.script("executor", "mkdir .claude; touch made.txt .claude/settings.json")
    crew.task()
    result = crew.once()
    assert result["outcome"] == "queued"
    assert ".claude/settings.json" in result["why"]
    studio.run("accept", result["decision"])
    assert crew.has_landed()


def test_code_with_a_severe_finding_gets_no_preview(crew):
    crew.script("branch-reviewer", SEVERE)
    crew.task("gated", preview="touch ~/previewed")
    assert crew.once()["outcome"] == "queued"
    assert not (crew.home / "previewed").exists()


def test_landing_spares_an_ignored_file_and_is_all_or_nothing(studio, crew):
    api = crew.repository("api")
    crew.commit(api, ".gitignore", "local.cfg\n")
    (api / "local.cfg").write_text("The only copy\n")
    crew.script("executor", "touch made.txt ../api/local.cfg; git -C ../api add -f local.cfg")
    crew.task(repo=[crew.repo, api])
    result = crew.once()
    assert (api / "local.cfg").read_text() == "The only copy\n"
    assert (result["outcome"], crew.has_landed()) == ("queued", False)
    (api / "local.cfg").unlink()
    studio.run("accept", result["decision"])
    assert crew.has_landed()
    assert (api / "local.cfg").exists()


def test_the_owners_git_settings_do_not_turn_a_merge_into_a_conflict(studio, crew):
    git(crew.repo, "config", "--global", "merge.ff", "only")
    crew.task("gated")
    decision = crew.once()["decision"]
    crew.commit(crew.repo, "other", "Meanwhile")
    studio.run("accept", decision)
    assert crew.has_landed()


def test_work_lands_in_the_repository_that_holds_the_studio(studio, crew):
    git(studio.root, "init", "-q")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Start")
    crew.task(repo=".")
    assert crew.once()["outcome"] == "landed"
    assert (studio.root / "made.txt").exists()


def test_a_repository_that_is_listed_twice_counts_once(crew):
    crew.script("executor", "touch made.txt; cd ../site-1 && touch other.txt || true")
    crew.task(repo=[crew.repo, "~/site/"])
    assert len(crew.once()["commits"]) == 1
    assert crew.has_landed()


def test_commits_survive_an_author_who_ends_on_another_commit(crew):
    crew.script("executor", "touch made.txt; git add .; git commit -qm Made; git checkout -q HEAD~")
    crew.task()
    assert crew.once()["outcome"] == "landed"
    assert crew.has_landed()


def test_work_that_cannot_be_brought_back_is_kept(studio, crew):
    crew.task()
    result = during_a_run(crew, lambda: shutil.move(crew.repo, crew.home / "moved"))
    (kept,) = studio.root.glob(".tropo-local/runs/*/**/made.txt")
    assert result["outcome"] == "failed"
    assert str(kept.parent) in result["why"]


def test_one_broken_clone_does_not_lose_the_others_work(studio, crew):
    api = crew.repository("api")
    crew.script("executor", "touch made.txt ../api/made.txt; echo torn >.git/index")
    crew.task(repo=[crew.repo, api])
    result = crew.once()
    assert result["outcome"] == "failed"
    assert "made.txt" in git(api, "ls-tree", "--name-only", result["branch"])
    assert list(studio.root.glob(".tropo-local/runs/*/**/site/made.txt"))


def test_a_task_that_is_deleted_during_its_run_stops_nothing(studio, crew):
    task = crew.task()
    result = during_a_run(crew, studio.file(task).unlink)
    assert (result["outcome"], crew.has_landed()) == ("withdrawn", False)
    assert result["branch"]
    assert studio.run("schedule", "tick")["recovered"] == []


def test_a_crashed_run_is_guarded_before_its_settings_are_believed(studio, crew):
    crew.unconfine()
    task = crew.task()
    edit = f"sed -i s/^harness:.*/harness:\\ codex/ {studio.root}/STUDIO.md"
    crew.script("executor", f"touch made.txt; {edit}; touch ~/state/begun; sleep 60")
    with subprocess.Popen(studio.command("dispatch")) as dispatcher:
        wait_for((crew.home / "state/begun").exists)
        dispatcher.kill()
    studio.file(task).unlink()
    (result,) = studio.run("dispatch")["runs"]
    assert result["outcome"] == "interrupted"
    assert result["branch"]


def test_a_task_that_cannot_be_claimed_holds_up_no_other(studio, crew):
    stuck = crew.task()
    studio.run("edit", stuck, "--set", "priority=critical")
    crew.configure(protected=[f"vault/files/{stuck}.md"])
    crew.task()
    result = studio.run("dispatch")
    assert [run["outcome"] for run in result["runs"]] == ["landed"]
    assert "protected" in result["skipped"][0]["reason"]


def test_a_decision_that_cannot_be_carried_out_holds_up_no_other(studio, crew):
    task = crew.task("gated")
    studio.run("approve", crew.once()["decision"], "--reject", "No")
    studio.run("approve", task, "--lock")
    crew.task()
    assert crew.once()["outcome"] == "landed"
    studio.run("approve", task, "--unlock")
    assert studio.run("dispatch", "--limit", "0")["runs"][0]["outcome"] == "sent-back"


def test_a_decision_that_events_have_overtaken_leaves_the_list(studio, crew):
    task = crew.task("gated")
    first = crew.once()["decision"]
    studio.run("approve", task, "--reject", "Use green")
    second = studio.run("dispatch")["runs"][-1]["decision"]
    assert waiting(studio) == [second] != [first]
    studio.run("recycle", second, "--reason", "Tidying")
    assert waiting(studio) == [task]


def test_an_approval_during_another_run_lands_at_once(studio, crew):
    crew.script("executor", "touch first.txt")
    crew.task("gated", checks="true")
    decision, said = crew.once()["decision"], []
    crew.task(project=crew.project)
    crew.script("executor", "touch ~/state/begun; until test -f ~/state/go; do sleep 0.05; done")
    with subprocess.Popen(studio.command("dispatch"), stdout=subprocess.PIPE) as dispatcher:
        wait_for((crew.home / "state/begun").exists)
        crew.script("branch-reviewer", "true")
        said += studio.run("accept", decision)["settled"][0]["acts"]
        (crew.home / "state/go").touch()
        dispatcher.communicate()
    assert said == ["approved", "landed"]
    assert (crew.repo / "first.txt").exists()


def test_the_owner_hears_why_an_author_gave_up(studio, crew):
    crew.script("executor", "tool commission respond 'There is no such page'")
    crew.script("branch-reviewer", "true")
    crew.task()
    assert "no such page" in studio.run("show", crew.once()["decision"])["body"]


def test_a_named_task_that_is_not_the_executors_is_refused(studio, crew):
    assert "not for dispatch" in studio.refused("dispatch", studio.create("task", "Mine"))


def test_a_time_limit_that_is_no_number_is_refused_before_anything_starts(studio, crew):
    crew.task()
    crew.configure(run_seconds="soon")
    assert "run_seconds" in studio.refused("dispatch", code=2)
    assert studio.events("tropo.dispatch") == []


def test_a_call_too_large_to_relay_is_refused_at_once(studio, crew):
    studio.create("note", "Long", body="word " * 1_000_000)
    (note,) = studio.run("query", "--type", "note")["entries"]
    calls = f"tool show {note['uid']}; yes | head -c 5000000 | tool create note N --body -"
    crew.script("arbiter", f"({calls}) >/dev/null 2>~/state/said; tool commission respond Done")
    crew.configure(run_seconds=20)
    studio.run("run_role", "arbiter")
    assert (crew.home / "state/said").read_text().count("4 MiB") == 2
