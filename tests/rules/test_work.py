"""Claims, receipts and the gates on the way to done."""

import json
import subprocess

import pytest

from harness import LOG, StudioFolder, git

JUDGED = ("--verdict", "pass", "--evidence", "Read it through.")


@pytest.fixture
def task(studio):
    """Claimed by builder, with its deliverable in place."""
    studio.write("out.txt", "right")
    uid = studio.create(
        "task",
        "Write it",
        acceptance_criteria="It says right",
        checks="grep right out.txt",
        deliverables="out.txt",
    )
    studio.run("next_task", uid, "--claim", by="builder")
    return uid


def finish(studio, uid):
    receipt = studio.run("verify", uid, by="checker")["receipt"]
    assert studio.run("transition", uid, "done", by="builder")["proof"] == "verified"
    return receipt


def unread(studio, name):
    return " ".join(message["body"] for message in studio.run("check_messages", by=name)["unread"])


def test_the_whole_walk(studio, task):
    studio.write("out.txt", "wrong")
    assert "It says right" in studio.refused("transition", task, "done", by="builder")
    failed = studio.run("verify", task, *JUDGED, by="checker", code=1)
    assert (failed["verdict"], failed["checks"][0]["exit_code"]) == ("fail", 1)
    assert "is a fail" in studio.refused("transition", task, "done", by="builder")
    assert "failed" in unread(studio, "builder")
    studio.write("out.txt", "right")
    receipt = finish(studio, task)
    assert studio.fields(receipt)["verifier"] == "checker"
    assert "is done" in unread(studio, "ada")
    assert "failed" not in unread(studio, "builder")
    studio.write("out.txt", "changed later")
    assert "verified, changed since" in studio.text("board").out
    assert studio.findings() == []
    studio.hand_edit(task, "It says right", "It says anything")
    assert [finding["check"] for finding in studio.errors()] == ["task.requirements-changed"]


def test_create_and_edit_cannot_go_around_the_gates(studio, task):
    assert "no receipt" in studio.refused("edit", task, "--set", "status=complete", by="builder")
    assert "no receipt" in studio.refused(
        "create", "task", "T", "--set", "status=done", by="builder"
    )
    assert "may not change" in studio.refused("edit", task, "--set", "checks=true", by="builder")
    assert "verify" in studio.refused("create", "receipt", "Pass", by="builder")
    assert "no receipt" in studio.refused("transition", task, "done")


def test_a_person_closes_their_own_task(studio):
    assert (
        studio.run("transition", studio.create("task", "Mine"), "Complete")["proof"]
        == "closed-by-person"
    )
    studio.run("register_actor", "puppet", "--kind", "human", by="builder")
    studio.refused("transition", studio.create("task", "Its", by="puppet"), "done", by="puppet")
    assert studio.errors() == []


def test_a_pass_must_still_stand_at_the_close(studio, task):
    studio.run("verify", task, by="checker")
    studio.write("out.txt", "right, and more")
    assert "out.txt changed" in studio.refused("transition", task, "done", by="builder")
    studio.run("verify", task, by="checker")
    studio.run("edit", task, "--add", "acceptance_criteria=And more")
    assert "other criteria" in studio.refused("transition", task, "done", by="builder")


def test_done_typed_by_hand_is_an_error_until_it_is_proven(studio, task):
    waiting = studio.create("task", "Next", depends_on=task)
    studio.hand_edit(task, "status: active", "status: done")
    studio.run("edit", task, "--add", "tags=laundry", by="builder")
    assert len(studio.findings("task.unproven-done")) == 1
    assert "claimed, unverified" in studio.refused("next_task", waiting, "--claim", by="builder")
    assert "no receipt" in studio.refused("transition", task, "done", by="builder")
    finish(studio, task)
    assert studio.findings("task") == []


def test_a_forged_copied_or_changed_receipt_proves_nothing(studio, task):
    receipt = finish(studio, task)
    assert studio.findings("receipt.forged") == []
    other = studio.create("task", "Other")
    studio.run("next_task", other, "--claim", by="builder")
    copied = studio.file(receipt).read_text().replace(receipt, "0000c0de").replace(task, other)
    studio.write(studio.file("0000c0de"), copied)
    assert "no receipt" in studio.refused("transition", other, "done", by="builder")
    assert "cannot be changed" in studio.refused(
        "edit", receipt, "--set", "verifier=ada", by="checker"
    )
    studio.hand_edit(receipt, "verifier: checker", "verifier: ada")
    assert len(studio.findings("receipt.forged")) == 2
    assert studio.findings("task.unproven-done")


def test_the_executor_is_refused_under_every_name(studio):
    scout = studio.run("register_actor", "scout", "--kind", "agent", "--alias", "ranger")
    uid = studio.create("task", "T", checks="true")
    studio.run("next_task", uid, "--claim", by="scout")
    studio.run("register_actor", "puppet", "--kind", "agent", by="scout")
    studio.run("register_actor", "ghost", "--kind", "agent")
    studio.run("register_actor", "ghost", "--superseded-by", "checker")
    for name, cause in {
        "scout": "worked on",
        "ranger": "worked on",
        "SCOUT": "worked on",
        scout["party_uid"]: "worked on",
        scout["root_uid"]: "lineage",
        "ghost": "superseded",
        "nobody": "not a registered",
        "puppet": "not independent",
    }.items():
        assert cause in studio.refused("verify", uid, by=name)
    studio.run("transition", uid, "active", "--to", "builder")
    assert "worked on" in studio.refused("verify", uid, by="scout")
    studio.write(studio.file(scout["party_uid"]), "---\nname: [\n---\n")
    assert "registry" in studio.refused("verify", uid, by="checker")
    assert studio.events("tropo.receipt") == []


def test_a_commissioned_reviewer_counts_and_the_receipt_says_whose_it_is(studio, task):
    studio.write(
        "vault/roles/second-look.md", "---\ntitle: Second look\ndescription: Looks\n---\nLook.\n"
    )
    reviewer = studio.run("commission", "start", "second-look", "Check it", by="builder")["name"]
    receipt = studio.run("verify", task, by=reviewer)["receipt"]
    assert studio.fields(receipt)["commissioned_by"] == "builder"
    studio.run("transition", task, "done", by="builder")


def test_a_judged_verdict_needs_evidence_and_a_missing_deliverable_fails(studio):
    uid = studio.create("task", "T", owner="builder", deliverables="absent.txt")
    assert "must be judged" in studio.refused("verify", uid, by="checker", code=2)
    assert "needs evidence" in studio.refused(
        "verify", uid, "--verdict", "pass", by="checker", code=2
    )
    assert studio.run("verify", uid, *JUDGED, by="checker", code=1)["missing_deliverables"] == [
        "absent.txt"
    ]


def test_load_bearing_work_needs_all_three_instruments(studio):
    uid = studio.create("task", "T", owner="builder", checks="true", load_bearing="yes")
    studio.run("verify", uid, by="checker")
    assert "no review receipt" in studio.refused("transition", uid, "done")
    studio.run("verify", uid, *JUDGED, by="checker")
    assert "no cold-boot receipt" in studio.refused("transition", uid, "done")
    cold = ("verify", uid, *JUDGED, "--instrument", "cold-boot")
    assert "cannot test it cold" in studio.refused(*cold, by="checker")
    studio.run("register_actor", "stranger", "--kind", "agent")
    studio.run(*cold, by="stranger")
    assert studio.run("transition", uid, "done")["proof"] == "verified"


def test_work_that_needs_approval_waits_for_it(studio, task):
    studio.run("edit", task, "--set", "approval_required=true")
    studio.run("verify", task, by="checker")
    assert "approval" in studio.refused("transition", task, "done", by="builder")
    studio.run("approve", task)
    studio.run("transition", task, "done", by="builder")


def test_checks_run_in_the_projects_repo_unlocked_and_with_no_name(studio, tmp_path):
    repo = tmp_path / "repo"
    git(tmp_path, "init", repo)
    git(repo, "commit", "--allow-empty", "-m", "start")
    project = studio.create("project", "P", repo=repo)
    writes = subprocess.list2cmdline(studio.command("create", "note", "N", by=None))
    checks = [
        "test -d .git",
        f"{writes} --as builder",
        f"! {writes}",
        "printf 'AKIA%s\\n' ABCDEFGHIJKLMNOP",
    ]
    uid = studio.create("task", "T", owner="builder", member_of=project, checks=checks)
    shown = studio.run("show", studio.run("verify", uid, by="checker")["receipt"])
    assert shown["fields"]["commit"] == git(repo, "rev-parse", "HEAD")
    assert "AWS access key, left out" in shown["body"]
    repo.rename(tmp_path / "gone")
    assert "not on this machine" in studio.refused("verify", uid, by="checker")


def test_a_check_that_hangs_fails_and_one_that_changes_the_work_counts_for_nothing(studio, task):
    slow = studio.create("task", "T", owner="builder", checks="sleep 60 & sleep 60")
    assert (
        "past its limit"
        in studio.run("verify", slow, "--timeout", "0.1", by="checker", code=1)["checks"][0][
            "stopped"
        ]
    )
    studio.run("edit", task, "--set", "checks=echo more >> out.txt")
    assert "changed while" in studio.refused("verify", task, by="checker")
    assert studio.run("verify", task, "--dry-run", by="builder")["receipt"] is None


def test_ready_work_comes_by_priority_once_its_dependencies_are_done(studio, task):
    low = studio.create("task", "Low", priority="low")
    plain = studio.create("task", "Plain")
    waiting = studio.create("task", "Waiting", priority="critical", depends_on=task)
    theirs = studio.create("task", "Theirs", priority="high", owner="checker")

    def order():
        return [item["uid"] for item in studio.run("next_task", by="builder")["ready"]]

    assert order() == [plain, low]
    assert "depends on" in studio.refused("transition", waiting, "active", by="builder")
    assert "assigned to checker" in studio.refused("next_task", theirs, "--claim", by="builder")
    assert "cycle" in studio.refused("edit", task, "--add", f"depends_on={waiting}")
    finish(studio, task)
    assert order() == [waiting, plain, low]


def test_of_eight_racers_one_wins(studio):
    uid = studio.create("task", "Prize")
    names = [f"racer{number}" for number in range(8)]
    for name in names:
        studio.run("register_actor", name, "--kind", "agent")
    commands = (studio.command("next_task", uid, "--claim", "--json", by=name) for name in names)
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0] + [1] * 7
    (claim,) = studio.events("tropo.task.claimed")
    assert (
        sum(claim["actorname"] in answer.get("error", {}).get("message", "") for answer in answers)
        == 7
    )


def test_a_lease_is_renewed_by_activity_and_then_taken_over(studio, task, advance):
    advance(hours=3)
    studio.run("edit", task, "--append", "Still at it", by="builder")
    advance(hours=3)
    assert "claimed by builder" in studio.refused("next_task", "--claim", by="checker")
    advance(hours=2)
    assert studio.errors() == []
    assert studio.run("next_task", "--claim", by="checker")["uid"] == task
    first, second = studio.events("tropo.task.claimed")
    assert second["data"]["replaces"] == first["id"]
    assert "taken over" in unread(studio, "builder")
    assert "took it over" in studio.refused("transition", task, "review", by="builder")


def test_work_is_sent_back_released_and_handed_on(studio, task):
    studio.run("transition", task, "review", by="builder")
    studio.run("transition", task, "active", "--reason", "Too short", by="checker")
    assert "sent back: Too short" in unread(studio, "builder")
    assert "claimed by builder" in studio.refused(
        "transition", task, "active", "--to", "checker", by="checker"
    )
    studio.run("transition", task, "active", "--to", "checker", by="builder")
    studio.run("transition", task, "accepted", by="checker")
    assert studio.run("next_task", "--claim", by="builder")["uid"] == task


def test_of_two_claims_made_apart_the_first_holds_and_the_loser_is_told(studio, tmp_path):
    uid = studio.create("task", "Prize")
    git(studio.root, "init", "-b", "main")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-m", "start")
    git(tmp_path, "clone", studio.root, "clone")
    clone = StudioFolder(tmp_path / "clone")
    for side, name in ((studio, "builder"), (clone, "checker")):
        side.run("next_task", "--claim", by=name)
        git(side.root, "commit", "-am", "claim")
    assert studio.findings("task.claimed-twice") == []
    git(studio.root, "pull", "--no-rebase", "--no-edit", clone.root)
    assert "checker's claim" in studio.findings("task.claimed-twice")[0]["message"]
    assert "claimed it first" in studio.refused("transition", uid, "review", by="checker")
    studio.run("transition", uid, "review", by="builder")


def test_the_claim_of_one_who_can_never_return_lapses_at_once(studio):
    uid = studio.create("task", "T")
    studio.write("vault/roles/hand.md", "---\ntitle: Hand\ndescription: Works\n---\nWork.\n")
    hand = studio.run("commission", "start", "hand", "Do it", by="builder")["name"]
    studio.run("next_task", "--claim", by=hand)
    assert studio.run("next_task", by="checker")["uid"] is None
    studio.run("commission", "respond", "I ran out of time.", by=hand)
    assert studio.run("next_task", "--claim", by="checker")["uid"] == uid


def test_a_safeguard_deleted_by_hand_before_the_claim_is_not_lifted(studio):
    uid = studio.create("task", "T", checks="true", load_bearing="yes")
    studio.hand_edit(uid, "load_bearing: true\n", "")
    assert "by hand" in studio.refused("verify", uid, by="checker")
    studio.run("next_task", uid, "--claim", by="builder")
    assert "by hand" in studio.refused("verify", uid, by="checker")
    assert len(studio.findings("task.requirements-changed")) == 1
    studio.run("edit", uid, "--set", "load_bearing=true")
    assert studio.errors() == []


def test_a_successor_a_registrar_and_a_sibling_are_not_someone_else(studio):
    for name in ("left", "right"):
        studio.run("register_actor", name, "--kind", "agent", by="builder")
    uid = studio.create("task", "T", checks="true")
    studio.run("next_task", uid, "--claim", by="left")
    studio.run("verify", uid, by="checker")
    studio.run("register_actor", "left", "--superseded-by", "checker")
    for name in ("builder", "right", "checker"):
        assert "not independent" in studio.refused("verify", uid, by=name)


def test_a_spoilt_claim_in_the_log_does_not_free_the_executor(studio, task):
    log = (studio.root / LOG).read_text()
    studio.write(LOG, log.replace("tropo.task.claimed", "tropo.task.noticed"))
    assert "cannot be read" in studio.refused("verify", task, by="builder")


def test_a_pass_does_not_outlive_being_sent_back(studio, task):
    studio.run("transition", task, "review", by="builder")
    studio.run("verify", task, by="checker")
    studio.run("transition", task, "active", "--reason", "Not what I meant")
    assert "no receipt" in studio.refused("transition", task, "done", by="builder")


def test_with_a_key_a_principal_signs_for_a_task_made_done(studio, tmp_path, monkeypatch):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    studio.run("keys", "add", "ada", "--key", key)
    key = key.rename(tmp_path / "elsewhere")
    assert "signature" in studio.refused("create", "task", "T", "--set", "status=done")
    monkeypatch.setenv("TROPO_KEY", str(key))
    studio.create("task", "T", status="done")
    assert studio.errors() == []


def test_checks_alone_do_not_answer_a_judged_fail(studio, task):
    studio.run("transition", task, "review", by="builder")
    studio.run("verify", task, "--verdict", "fail", "--evidence", "Rude.", by="checker", code=1)
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
        assert "judged" in studio.refused("verify", task, by="checker")
    assert "--verdict pass" in studio.refused("transition", task, "done", by="builder")
    studio.run("verify", task, *JUDGED, by="checker")
    finish(studio, task)


@pytest.mark.parametrize("check", ["[ -f absent ]", "! test -f STUDIO.md", '"a\\0b"', '" "'])
def test_a_check_that_cannot_be_run_is_not_passed_over(studio, check):
    uid = studio.hand_entry(f"type: task\ntitle: T\nstatus: new\nchecks:\n- exit 0\n- {check}")
    studio.run("next_task", uid, "--claim", by="builder")
    for flags in ((), ("--dry-run",)):
        assert "cannot be used" in studio.refused("verify", uid, *flags, by="checker")


def test_a_deliverable_that_holds_the_records_is_explained(studio):
    uid = studio.create("task", "T", owner="builder", checks="true", deliverables=".")
    assert "own records" in studio.refused("verify", uid, by="checker")
    studio.run("edit", uid, "--set", "deliverables=STUDIO.md")
    finish(studio, uid)


def test_checks_do_not_run_in_a_repo_that_was_typed_in(studio, tmp_path):
    project = studio.create("project", "P")
    uid = studio.create("task", "T", owner="builder", member_of=project, checks="test -d studio")
    studio.hand_edit(project, "type: project", f"type: project\nrepo: {tmp_path}")
    assert f"make adopt ID={project}" in studio.refused("verify", uid, by="checker")
    studio.run("adopt", project)
    finish(studio, uid)


def test_skipping_the_claim_does_not_make_an_agent_someone_else(studio):
    uid = studio.create("task", "T", checks="true")
    studio.run("edit", uid, "--append", "Did it.", by="builder")
    assert "Nobody claimed" in studio.refused("verify", uid, by="builder")
    finish(studio, uid)


def test_claimed_work_cannot_slip_away_as_another_type(studio, task):
    studio.hand_edit(task, "type: task", "type: note")
    assert [finding["check"] for finding in studio.errors()] == ["task.retyped"]
    studio.hand_edit(task, "type: note", "type: task")
    studio.run("transition", task, "cancelled")
    studio.hand_edit(task, "type: task", "type: note")
    assert studio.findings("task") == []


def test_work_reopened_by_hand_needs_a_new_pass(studio, task):
    finish(studio, task)
    studio.hand_edit(task, "status: done", "status: active")
    studio.run("transition", task, "review", by="builder")
    assert "no receipt" in studio.refused("transition", task, "done", by="builder")


def test_load_bearing_work_with_no_checks_is_told_a_command_that_works(studio):
    uid = studio.create("task", "T", owner="builder", load_bearing="yes")
    assert "--instrument build --verdict" in studio.refused("transition", uid, "done")
    studio.run("verify", uid, "--instrument", "build", *JUDGED, by="checker")
    assert "no build" not in studio.refused("transition", uid, "done")


def test_an_owner_who_cannot_act_is_a_warning(studio):
    studio.create("task", "Known", owner="@Checker")
    studio.create("task", "Over", owner="nobody", status="cancelled")
    assert studio.findings() == []
    typo = studio.create("task", "Typo", owner="buidler")
    (finding,) = studio.findings()
    assert (finding["check"], finding["severity"]) == ("task.unknown-owner", "warning")
    assert "buidler" in finding["message"]
    studio.run("edit", typo, "--set", "owner=builder")
    studio.run("register_actor", "checker", "--superseded-by", "builder")
    assert ["no longer act" in f["message"] for f in studio.findings("task")] == [True]
