import json

import pytest

DEPLOY = """---
type: playbook
title: Deploy
groups: Build it, ship
---
## 1. Build it
Run the build.
```
## not a heading
```
## 2. Ship
Upload it.
"""


@pytest.fixture
def run(studio):
    studio.write("vault/playbooks/deploy.playbook.md", "\ufeff" + DEPLOY.replace("\n", "\r\n"))
    return studio.run("run_playbook", "start", "Deploy", by="builder")


def test_a_group_waits_for_its_predecessors_milestone(studio, run):
    assert (run["next"], run["groups"]) == ("build-it", ["build-it", "ship"])
    assert "not a heading" in run["steps"]
    assert "Upload" not in run["steps"]
    assert "no milestone for build-it" in studio.refused("run_playbook", "done", run["run"], "ship")
    assert "no group" in studio.refused("run_playbook", "done", run["run"], "dance")
    studio.run("run_playbook", "done", run["run"], "build-it")
    log = studio.root / run["path"]
    log.write_text(log.read_text().splitlines()[0])
    studio.refused("run_playbook", "done", run["run"], "ship")


def test_someone_else_resumes_a_run_and_a_repeat_adds_nothing(studio, run):
    for _ in range(2):
        studio.run("run_playbook", "done", run["run"][:5], "build-it", "--note", "green")
    assert [r["run"] for r in studio.run("run_playbook", "list")["runs"]] == [run["run"]]
    shown = studio.text("run_playbook", "show", run["run"], by=None).out
    assert "green" in shown
    assert "Upload it." in shown
    end = studio.run("run_playbook", "done", run["run"], "ship", by="checker")
    assert (end["next"], end["reached"]) == (None, ["build-it", "ship"])
    assert studio.run("run_playbook", "list")["total"] == 0
    assert not studio.findings("playbook")


def test_a_run_keeps_its_groups_when_the_playbook_changes(studio, run):
    studio.write("vault/playbooks/deploy.playbook.md", DEPLOY.replace("Build it, ship", "ship"))
    shown = studio.run("run_playbook", "show", run["run"])
    assert shown["source_changed"]
    assert shown["next"] == "build-it"


@pytest.mark.parametrize("line", [json.dumps({"milestone": "ship"}), "{torn", "[]"])
def test_a_log_typed_out_of_order_or_torn_is_reported(studio, run, line):
    with open(studio.root / run["path"], "a") as log:
        log.write(f"{line}\n")
    assert [f["line"] for f in studio.findings("playbook.run")] == [2]


def test_a_group_needs_steps(studio):
    studio.write("vault/playbooks/deploy.playbook.md", DEPLOY.replace("## 2. Ship", "## Sail"))
    assert "`ship`" in studio.findings("playbook.groups")[0]["message"]


def test_unknown_names_and_playbooks_that_a_tool_runs_are_refused(studio):
    assert "onboarding" in studio.refused("run_playbook", "start", "nope", code=2)
    assert "list" in studio.refused("run_playbook", "show", "../x", code=2)
    assert "boot" in studio.refused("run_playbook", "start", "activation")
    uid = studio.run("boot", "--model", "m", by="builder")["uid"]
    assert "boot" in studio.refused("run_playbook", "done", uid, "self-diagnostic", by="builder")


@pytest.mark.parametrize(
    "name", ["cold-boot-test", "fleet-operations", "onboarding", "share-a-skill"]
)
def test_a_kernel_playbook_runs_to_its_end(studio, name):
    position, seen = studio.run("run_playbook", "start", name), set()
    while position["next"]:
        seen.add(position["steps"])
        position = studio.run("run_playbook", "done", position["run"], position["next"])
    assert len(seen) == len(position["groups"]) > 3
