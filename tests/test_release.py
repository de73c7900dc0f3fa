import pytest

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
    assert studio.run("ship_release", release, "--dry-run")["status"] == "built"
    shipped = studio.run("ship_release", release, by="builder")
    notes, evidence = (studio.run("show", shipped[page])["body"] for page in ("notes", "evidence"))
    assert shipped["status"] == "shipped" and "At last." in notes and r"Home \| page" in notes
    receipt = studio.events("tropo.receipt")[0]["data"]
    facts = (receipt["receipt"], receipt["deliverables"]["site.html"], "by checker", "| builder |")
    assert all(fact in evidence for fact in facts)
    assert "is shipped" in studio.refused("ship_release", release)
    assert "has shipped" in studio.refused("edit", release, "--set", "version=2")
    studio.write("site.html", "Later")
    assert studio.findings() == []
    studio.hand_edit(shipped["evidence"], "checker", "nobody")
    assert studio.findings("release.evidence")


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
    assert "no pipeline run" in refusal and "not been built" in refusal
    assert "ship_release" in studio.refused("transition", uid, "shipped")
    studio.hand_edit(uid, "status: built", "status: shipped")
    assert studio.findings("release.typed")[0]["severity"] == "error"
