"""Finished work that is as a tool left it is not examined again, and all the rest is."""

from common.studio import Studio
from harness import LOG
from rules.work import worklog


def closed(studio, title, **edits):
    uid = studio.create("task", title, checks="true")
    studio.run("transition", uid, "active", by="builder")
    for name, value in edits.items():
        studio.run("edit", uid, "--set", f"{name}={value}")
    studio.run("verify", uid, by="checker")
    studio.run("transition", uid, "done", by="builder")
    return uid


def examined(studio):
    return {task.title for task in worklog.irregularly_done(Studio(studio.root))}


def test_only_irregular_work_is_examined_while_the_log_is_whole(studio):
    closed(studio, "Plain", priority="high")
    closed(studio, "Redefined", checks="exit 0")
    loosened, typed = closed(studio, "Loosened"), studio.create("task", "Typed")
    studio.hand_edit(loosened, "status:", "acceptance_criteria: [Any]\nstatus:")
    studio.run("edit", loosened, "--set", "priority=low")
    studio.hand_edit(typed, "status: new", "status: done")
    assert examined(studio) == {"Redefined", "Loosened", "Typed"}
    assert {need["id"] for need in studio.run("todo")["needs"]} == {loosened, typed}
    lines = (studio.root / LOG).read_text().splitlines(keepends=True)
    (studio.root / LOG).write_text("".join([*lines[:-3], *lines[-2:]]))
    assert "Plain" in examined(studio)
