"""What holds work, who can let it go, and what they were shown."""

import io
import shutil

import pytest

from code_project import Project, needs_sandbox
from common import terminal
from harness import LOG, StudioFolder, git

FIX = {"calc.sh": ("-", "+")}
GUTTED = {"test_calc.sh": "exit 0\n"}


@pytest.fixture
def project(studio, home, monkeypatch):
    return Project(studio, home, monkeypatch)


def proof_of(studio, task):
    cards = (card for column in studio.run("board")["columns"] for card in column["cards"])
    return next(card["proof"] for card in cards if card["uid"] == task)


def test_held_work_reaches_done_only_through_a_principal_who_was_shown(project, studio):
    task = project.done_by_agent(GUTTED)
    assert "held by tests-weakened" in studio.text("todo").out
    for closing in (["transition", task, "done"], ["edit", task, "--set", "status=done"]):
        for actor in ("builder", "ada"):
            assert "tests-weakened at test_calc.sh:1" in studio.refused(*closing, by=actor)
    refusal = studio.run("accept", task, code=1)
    assert f"SEEN={refusal['seen']}" in refusal["error"]["fix"]
    assert refusal["seen"] == project.evidence(task)["seen"]
    studio.run("accept", task, "--seen", refusal["seen"])
    assert proof_of(studio, task)["label"] == "accepted by ada despite tests-weakened"
    assert studio.findings() == []


def test_an_accept_that_is_refused_leaves_no_receipt(project, studio):
    for change in ({"calc.sh": ("-", "*1+1-")}, GUTTED):
        task = project.claim()
        project.change(change)
        project.hand_in(task)
        studio.refused("accept", task, "--seen", project.evidence(task)["seen"])
    assert studio.events("tropo.receipt") == []


def test_a_check_that_was_green_before_holds_until_someone_has_judged(project, studio):
    task = project.done_by_agent({"calc.sh": ("add()", "# Adds.\nadd()")}, "sh calc.sh")
    assert "judges its criteria" in studio.refused("transition", task, "done", by="builder")
    assert studio.run("accept", "--all")["settled"] == []
    studio.run("verify", task, "--verdict", "pass", "--evidence", "It reads well.", by="checker")
    assert studio.run("transition", task, "done", by="builder")["proof"] == "verified"


def test_work_with_no_checks_rests_on_a_word(project, studio):
    task = project.claim(checks=None)
    project.change({**FIX, "debug.log": "x\n"})
    project.hand_in(task)
    assert {f["id"] for f in project.evidence(task)["flags"]} == {"no-checks", "unexpected-files"}
    assert "erified" not in studio.text("accept", "--all").out
    assert proof_of(studio, task)["label"] == "accepted on ada's word"


@pytest.mark.parametrize(
    "change",
    [
        {"calc.sh": ("+", "-")},
        {"calc.sh": ("add()", "rm() { :; }\nadd()")},
        {"Makefile": "test:\n\tfalse\n"},
    ],
    ids=["undone", "added to", "broken elsewhere"],
)
def test_a_pass_covers_its_snapshot(project, studio, change):
    task = project.done_by_agent(FIX)
    seen = project.evidence(task)["seen"]
    project.change(change)
    assert "changed-since" in studio.refused("transition", task, "done", by="builder")
    assert "changed-since" in studio.refused("accept", task)
    assert studio.run("accept", task, "--seen", seen, code=1)["stale"]


def test_an_unrelated_change_or_a_commit_leaves_the_pass_standing(project, studio):
    task = project.done_by_agent(FIX)
    project.change({"README": "Hello.\n"})
    project.commit()
    assert studio.run("transition", task, "done", by="builder")["proof"] == "verified"


def test_handing_in_again_needs_a_new_pass_and_a_new_approval(project, studio):
    task = project.done_by_agent(FIX, approval_required="true")
    studio.run("approve", task)
    assert project.hand_in(task)["notified"] == []  # nothing has changed
    project.change({"calc.sh": ("add()", "# Adds.\nadd()")})
    project.hand_in(task)
    refusal = studio.refused("transition", task, "done", by="builder")
    assert "no receipt" in refusal
    assert "approval" in refusal


def test_a_fix_after_a_fail_is_verified_without_handing_it_in_again(project, studio):
    task = project.claim()
    project.hand_in(task)
    studio.run("verify", task, by="checker", code=1)
    project.change(FIX)
    studio.run("verify", task, by="checker")
    assert (project.paths(task), project.holds(task)) == (["calc.sh"], set())


def test_an_approval_lapses_when_a_reviewer_sends_the_work_back(studio):
    task = studio.create("task", "T", checks="true", approval_required="true")
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
    studio.run("approve", task)
    studio.run("transition", task, "active", by="checker")
    studio.run("transition", task, "review", by="builder")
    studio.run("verify", task, by="checker")
    assert "approval" in studio.refused("transition", task, "done", by="builder")


def test_approving_what_has_changed_since_it_was_shown_is_refused(studio):
    decision = studio.create("decision", "Buy one", by="builder")
    (waiting,) = studio.run("approve")["waiting"]
    studio.run("edit", decision, "--body", "Buy ten.", by="builder")
    assert "after it was shown" in studio.refused("approve", decision, "--seen", waiting["seen"])
    studio.run("approve", decision, "--seen", studio.run("show", decision, "--evidence")["seen"])


def test_what_is_authorised_is_shown_whole_and_exactly(studio):
    check = f"echo  '{'x' * 400}'\ntrue   || true"
    task = studio.create("task", "T", checks=check)
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
    studio.create("decision", "Send", body="\n\n".join(f"Part {n}." for n in range(9)))
    shown = studio.text("accept").out
    for part in (*check.split("\n"), "Part 8."):
        assert part in shown


@needs_sandbox
def test_the_walk_shows_the_riskiest_first_and_acts_on_what_it_showed(project, studio, monkeypatch):
    good = project.claim("test -f a.txt", title="A good one")
    project.change({"a.txt": "a\n"})
    project.hand_in(good)
    bad = project.claim(title="Z bad one")
    project.change(GUTTED)
    project.hand_in(bad)
    monkeypatch.setattr(terminal, "is_interactive", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("r\nMend the code.\na\n"))
    shown = studio.text("accept").out
    assert shown.index("tests-weakened") < shown.index("+exit 0") < shown.index("A good one")
    assert [studio.fields(uid)["status"] for uid in (good, bad)] == ["done", "active"]


def test_comments_go_with_their_task_and_last_only_on_request(project, studio):
    task = project.done_by_agent(FIX)
    studio.run(
        "approve", task, "--reject", "Add a docstring.", "--comment", "calc.sh:1:Here: say why."
    )
    assert "calc.sh:1: Here: say why." in studio.text("check_messages", by="builder").out
    assert "calc.sh:1" in studio.run("next_task", task, "--claim", by="builder")["sent_back"][0]
    assert project.evidence(task)["rejections"][0]["comments"][0]["line"] == 1
    assert "docstring" in studio.text("memory", "recall", "docstring", by="builder").out
    project.hand_in(task)
    studio.run("approve", task, "--reject", "Never use eval.", "--remember")
    studio.run("check_messages", "--ack", by="builder")
    briefing = studio.run("boot", "--peek", by="builder")["briefing"]
    assert ("docstring" in briefing, "Never use eval" in briefing) == (False, True)
    assert "PATH:LINE:TEXT" in studio.refused(
        "approve", task, "--reject", "No", "--comment", "x", code=2
    )


def test_a_commissioned_reviewer_gets_the_evidence(project, studio):
    task = project.done_by_agent(GUTTED)
    prompt = studio.run("commission", "start", "reviewer", "Judge it.", "--about", task)["prompt"]
    for part in ("tests-weakened at test_calc.sh:1", "+exit 0", "special-cases"):
        assert part in prompt


def test_another_name_in_the_executors_session_is_not_someone_else(project, studio, monkeypatch):
    task = project.done_by_agent(GUTTED)
    seen = project.evidence(task)["seen"]
    monkeypatch.setenv("TROPO_ACTOR", "builder")
    assert "session of builder" in studio.refused("verify", task, by="checker")
    assert "session of builder" in studio.refused("accept", task, "--seen", seen)


@pytest.mark.parametrize("mark", ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"])
def test_inside_a_harness_make_is_not_the_principal(studio, monkeypatch, mark):
    monkeypatch.setenv(mark, "1")
    assert "inside a harness" in studio.make("task", "TEXT=Mine").stderr
    monkeypatch.setenv("TROPO_ACTOR", "builder")
    assert studio.make("task", "TEXT=Mine").returncode == 0
    assert studio.events("tropo.entry.created")[-1]["actorname"] == "builder"


def test_the_holder_can_neither_move_archive_nor_recycle_its_task(project, studio):
    task = project.claim()
    studio.run("transition", task, "accepted", by="builder")
    for dodge in (
        ["edit", "--set", "member_of="],
        ["edit", "--set", "state=archived"],
        ["recycle", "--reason", "x"],
    ):
        assert "took up" in studio.refused(dodge[0], task, *dodge[1:], by="builder")


@pytest.mark.parametrize("typed", ["state", "member_of"])
def test_doing_so_by_hand_is_told_to_the_owner(project, studio, typed):
    task = project.claim("true")
    edits = {"state": ("state: active", "state: archived"), "member_of": ("member_of:", "was:")}
    studio.hand_edit(task, *edits[typed])
    assert len(studio.findings("task.dodged")) == 1
    assert task in studio.text("todo").out
    project.hand_in(task)
    assert ("requirements-edited" in project.holds(task)) == (typed == "member_of")
    studio.run("adopt", task)
    assert studio.findings("task.dodged") == []


def test_a_check_that_was_swapped_before_the_claim_holds_the_work(project, studio):
    task = project.task()
    studio.hand_edit(task, "make test", '"true"')
    assert studio.run("transition", task, "active", by="builder")["notified"] == ["ada"]
    project.change(FIX)
    project.hand_in(task)
    studio.run("verify", task, "--verdict", "pass", "--evidence", "Fine.", by="checker")
    assert 'It was ["make test"]' in studio.refused("transition", task, "done", by="builder")


def test_giving_a_task_its_first_check_and_taking_it_holds_the_work(studio):
    task = studio.create("task", "T")
    studio.run("edit", task, "--set", "checks=true", by="builder")
    studio.run("transition", task, "active", by="builder")
    studio.run("verify", task, by="checker")
    assert "requirements-edited" in studio.refused("transition", task, "done", by="builder")


def test_an_agents_tags_narrow_a_grant_and_never_widen_it(studio):
    project = studio.create("project", "P", autonomy="gated · open: #docs · locked: #release")
    made = studio.create("task", "Made", member_of=project, tags="docs", by="builder")
    tagged = studio.create("task", "Tagged", member_of=project)
    untagged = studio.create("task", "Untagged", member_of=project, tags="release")
    narrowed = studio.create("task", "Narrowed", member_of=project, tags="docs")
    for task, tags in ((tagged, "docs"), (untagged, ""), (narrowed, "release")):
        studio.run("edit", task, "--set", f"tags={tags}", by="builder")

    def levels():
        return [studio.run("check_grant", t)["level"] for t in (made, tagged, untagged, narrowed)]

    assert levels() == ["gated", "gated", "locked", "locked"]
    studio.run("adopt", "--all")
    assert levels() == ["open", "open", "gated", "locked"]


@pytest.mark.parametrize(
    "veto",
    [
        ["verify", "--verdict", "fail", "--evidence", "Broken."],
        ["edit", "--set", "approval_required=true"],
        ["edit", "--set", "checks=test -d ."],
    ],
    ids=["failed", "approval", "checks"],
)
def test_a_veto_on_one_clone_shows_when_another_closed_the_task(studio, home, veto):
    task = studio.create("task", "T", checks="true")
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
    studio.run("verify", task, by="checker")
    git(studio.root, "init", "-qb", "main")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Start")
    other = StudioFolder(shutil.copytree(studio.root, home / "other"))
    studio.text(veto[0], task, *veto[1:])
    other.run("transition", task, "done", by="builder")
    for clone in (studio, other):
        git(clone.root, "add", "-A")
        git(clone.root, "commit", "-qm", "Work")
    git(studio.root, "pull", "-q", "--no-rebase", "--no-edit", other.root, "main")
    assert [finding["check"] for finding in studio.errors()] == ["task.disputed"]
    assert "in one clone" in studio.text("todo").out
    assert proof_of(studio, task)["state"] == "disputed"
    assert studio.run("board")["unverified"] == 1
    before = (studio.root / LOG).read_bytes()
    studio.run("transition", task, "done", by="builder")
    studio.run("accept", "--all", code=1)
    assert (studio.root / LOG).read_bytes() == before
    studio.run("accept", task)
    assert studio.errors() == []


def test_a_fail_that_knew_of_the_close_is_no_dispute(studio):
    task = studio.create("task", "T", checks="true")
    studio.run("transition", task, "active", by="builder")
    studio.run("accept", task)
    studio.run("verify", task, "--verdict", "fail", "--evidence", "Later.", code=1)
    assert studio.errors() == []


@pytest.mark.parametrize("is_edited_later", [True, False])
@pytest.mark.parametrize("closer", ["builder", "ada"])
def test_a_task_closed_on_a_word_is_disputed_when_another_clone_gave_it_checks(
    studio, home, closer, is_edited_later
):
    task = studio.create("task", "T", acceptance_criteria="It reads well")
    if closer == "builder":
        studio.run("verify", task, "--verdict", "pass", "--evidence", "Read it.", by="checker")
    git(studio.root, "init", "-qb", "main")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Start")
    other = StudioFolder(shutil.copytree(studio.root, home / "other"))
    (studio if is_edited_later else other).run("emit_event", "tropo.custom.tick")  # on the clock
    other.run("transition", task, "done", by=closer)
    studio.run("edit", task, "--set", "checks=test -f proof")
    for clone in (studio, other):
        git(clone.root, "add", "-A")
        git(clone.root, "commit", "-qm", "Work")
    git(studio.root, "pull", "-q", "--no-rebase", "--no-edit", other.root, "main")
    assert proof_of(studio, task)["state"] == "disputed"
    assert [finding["check"] for finding in studio.errors()] == ["task.disputed"]
    assert "changed what it requires in one clone" in studio.text("todo").out
    assert "test -f proof" in studio.refused("accept", task)
    studio.write("proof", "")
    studio.run("accept", task)
    assert studio.errors() == []


def test_checks_that_the_close_knew_of_are_no_dispute(studio):
    task = studio.create("task", "T")
    studio.run("edit", task, "--set", "checks=true")
    studio.run("accept", task)
    assert studio.errors() == []
