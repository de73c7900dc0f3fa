import pytest

from driven_runs import PATH, TEMPLATE, start
from harness import LOG


@pytest.fixture
def release(studio):
    """Built and signed off, with one verified task."""
    studio.write("site.html", "Hello")
    fields = {"checks": "test -f ok", "deliverables": "site.html", "target": "1.10"}
    task = studio.create("task", "Home | page", **fields)
    studio.write("ok", "")
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("verify", task, by="checker")
    studio.run("transition", task, "done", by="builder")
    uid = studio.create("release", "Site", version="1.10", without_pipeline="yes", body="At last.")
    assert studio.run("ship_release", uid, "--build", by="builder")["status"] == "built"
    assert "Holds" in studio.text("accept").out
    studio.run("approve", uid)
    return uid


def test_shipping_writes_notes_and_evidence(studio, release):
    assert "could ship" in studio.make("ship", f"ID={release}", "DRY=1").stdout
    shipped = studio.run("ship_release", release, by="builder")
    notes, evidence = (studio.run("show", shipped[page])["body"] for page in ("notes", "evidence"))
    assert shipped["status"] == "shipped"
    assert "At last." in notes
    assert r"Home \| page" in notes
    receipt = studio.events("tropo.receipt")[0]["data"]
    facts = (receipt["receipt"], receipt["deliverables"]["site.html"], "by checker", "| builder |")
    assert all(fact in evidence for fact in facts)
    assert "is shipped" in studio.refused("ship_release", release)
    assert "has shipped" in studio.refused("edit", release, "--set", "version=2")
    studio.write("site.html", "Later")
    assert studio.findings() == []
    studio.hand_edit(shipped["evidence"], "checker", "nobody")
    assert studio.findings("release.evidence")
    again = studio.create("release", "Site again", version="1.10")
    assert "1.10 has already shipped" in studio.refused("ship_release", again)
    studio.hand_edit(release, "At last.", "Sooner.")
    assert studio.findings("release.changed")


def test_a_refusal_lists_all_that_is_missing(studio, release):
    (studio.root / "ok").unlink()
    studio.create("task", "Late", target="1.10")
    studio.hand_entry("type: task\ntitle: Typed\nstatus: done")
    studio.run("edit", release, "--set", "without_pipeline=")
    with open(studio.root / LOG, "a") as log:
        log.write("not an event\n")
    missing = " ".join(m["message"] for m in studio.run("ship_release", release, code=1)["missing"])
    for cause in (
        *("no pipeline run", "not proven done", "changed since the release was built"),
        *("signed off", "log does not verify", "does not validate", "fails on what ships"),
    ):
        assert cause in missing


def test_the_sign_off_covers_what_ships(studio, release):
    studio.write("site.html", "Swapped")
    assert "has changed" in studio.refused("ship_release", release)
    signed = studio.fields(release)["built_hash"]
    rebuilt = studio.run("ship_release", release, "--build", by="builder")["built_hash"]
    studio.hand_edit(release, rebuilt, signed)
    assert "has changed" in studio.refused("ship_release", release)
    studio.run("ship_release", release, "--build", by="builder")
    assert "signed off" in studio.refused("ship_release", release)


def test_no_shortcut_ships(studio):
    uid = studio.create("release", "Site", version="1", by="builder")
    excuse = ("edit", uid, "--set", "without_pipeline=yes")
    assert "principal" in studio.refused(*excuse, by="builder")
    assert "ship_release" in studio.refused("transition", uid, "built")
    studio.hand_edit(uid, "status: planned", "status: built\nwithout_pipeline: true")
    studio.run("approve", uid)
    refusal = studio.refused("ship_release", uid)
    assert "no pipeline run" in refusal
    assert "not been built" in refusal
    assert "ship_release" in studio.refused("transition", uid, "shipped")
    studio.hand_edit(uid, "status: built", "status: shipped")
    assert studio.findings("release.typed")[0]["severity"] == "error"


def signed_off(studio, version="1", **fields):
    uid = studio.create("release", "Letter", version=version, by="builder", **fields)
    studio.run("ship_release", uid, "--build", by="builder")
    studio.run("approve", uid)
    return uid


def lacks(studio, release):
    missing = studio.run("ship_release", release, "--build", by="builder")["missing"]
    return " ".join(f"{each['message']} {each['fix']}" for each in missing)


@pytest.fixture
def closed(studio):
    """A finished run that made letter.txt, which was verified, and photo.txt, which was not."""
    studio.write(PATH, TEMPLATE)
    studio.write("letter.txt", "Dear all")
    studio.write("photo.txt", ":)")
    run = start(studio, "letter")
    run("complete", "draft", "--deliverable", "letter.txt")
    run("complete", "picture", "--deliverable", "photo.txt")
    run.verified("facts")
    run.approved("sign-off")
    run("close")
    return run


def test_what_a_closed_run_rested_on_must_still_be_there(studio, closed):
    release, gate = signed_off(studio, runs=closed.uid), closed.step("facts")["entry"]
    as_opened = studio.file(gate).read_bytes()
    studio.hand_edit(gate, "test -s letter.txt", "ls")
    assert "changed by hand" in studio.refused("ship_release", release)
    studio.file(gate).unlink()
    assert "is gone" in lacks(studio, release)
    studio.write(studio.file(gate), as_opened)
    studio.run("verify", gate, "--verdict", "fail", "--evidence", "Typo", by="checker", code=1)
    studio.run("approve", closed.step("sign-off")["entry"], "--reject", "Too curt")
    assert all(cause in lacks(studio, release) for cause in ("is a fail", "principal's approval"))


def test_all_that_a_run_made_ships_once_and_later_changes_are_told(studio, closed):
    release = signed_off(studio, runs=closed.uid)
    studio.write("photo.txt", ":(")
    assert "has changed" in studio.refused("ship_release", release)
    studio.write("letter.txt", "Dear some")
    assert "verified: letter.txt" in studio.text("ship_release", release, "--build").out
    studio.run("approve", release)
    evidence = studio.run("show", studio.run("ship_release", release)["evidence"])["body"]
    assert "verified, letter.txt changed since" in evidence
    assert "photo.txt" in evidence
    assert "already shipped" in studio.refused(
        "ship_release", signed_off(studio, 2, runs=closed.uid)
    )


def test_a_run_that_is_named_cannot_drop_out_or_stand_in_for_its_parent(studio):
    studio.write(PATH, "---\ntype: pipeline\ntitle: L\ncouples: side\nsteps: [draft]\n---\n")
    studio.write("vault/playbooks/side.pipeline.md", "---\ntype: pipeline\nsteps: [a]\n---\n")
    side = start(studio, "letter")("status")["coupled"][0]["run"]
    studio.run("run_pipeline", "complete", side, "a")
    studio.run("run_pipeline", "close", side)
    typed = studio.hand_entry("type: pipeline-run\ntitle: Typed\nstatus: done")
    task = studio.create("task", "Promised")
    release = studio.create("release", "R", version="1", runs=[side, typed], includes=task)
    studio.file(task).unlink()
    for cause in ("letter run", f"{typed}, no run that", f"{task}, not in this Studio"):
        assert cause in lacks(studio, release)


def test_a_cancelled_run_or_a_skipped_check_strands_no_release(studio):
    steps = "[{id: cut, produces: release}, {id: lint, kind: verification, checks: [exit 1]}]"
    studio.write(PATH, f"---\ntype: pipeline\ntitle: L\nsteps: {steps}\n---\n")
    release = studio.create("release", "R", version="1", by="builder")
    first, second = start(studio, "letter"), start(studio, "letter")
    for run in (first, second):
        run("complete", "cut", "--entry", release)
    first("cancel", "--reason", "Twice")
    studio.run("approve", second("skip", "lint", "--reason", "Linter is down", code=1)["gate"])
    second("skip", "lint")
    second("close")
    assert lacks(studio, release) == ""
    studio.run("approve", release)
    evidence = studio.run("show", studio.run("ship_release", release)["evidence"])["body"]
    assert "skipped: Linter is down" in evidence


def test_work_of_the_studios_own_type_is_held_to_the_same_gates(studio):
    capsule = "---\ntype: capsule\ndefines: bug\ntitle: Bug\nversion: 1\nextends: task\n---\n"
    studio.write("vault/capsules/bug.capsule.md", capsule)
    studio.create("bug", "Crash", target="1", checks="exit 3")
    refusal = studio.refused("ship_release", studio.create("release", "R", version="1"))
    assert "not proven done" in refusal
    assert "`exit 3` fails" in refusal


def test_a_build_lists_what_it_holds_however_the_target_is_spelt(studio):
    tasks = [studio.create("task", target, target=target) for target in ("2.0", "V2.0", "2.0.1")]
    uid = studio.create("release", "Two", version="2.0")
    built = studio.text("ship_release", uid, "--build").out
    assert [f"  {task}  task" in built for task in tasks] == [True, True, False]
