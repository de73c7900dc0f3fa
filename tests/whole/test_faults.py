"""Every tool that writes is killed, starved of disk, raced and merged."""

import os
import resource
import signal

import pytest

from harness import LOG, git
from writers import (
    EXEMPT,
    THOROUGH,
    WRITERS,
    assert_files_follow_log,
    die_at_call,
    in_child,
    logged,
    own_files,
    put_back,
)

DISK_CALLS = ("fsync", "replace", "unlink")


def test_each_row_and_each_reason_is_for_a_tool_and_none_has_both(studio):
    """That no tool logs an event without either is asserted after every test, in conftest.py."""
    tools = {tool["name"] for tool in studio.run("catalog", "tool", "--limit=999")["capabilities"]}
    assert {*WRITERS, *EXEMPT} - tools == set()
    assert WRITERS.keys() & EXEMPT.keys() == set()


class Trial:
    """One prepared call, to be made again and again from the same start."""

    def __init__(self, studio, home, tool):
        self.studio, self.home, self.tool = studio, home, tool
        self.call = WRITERS[tool](studio)
        self.files, self.events = own_files(studio), logged(studio)
        self.errors = self.error_checks()

    def attempt(self):
        return self.studio.text(self.tool, *self.call.arguments, by=self.call.by)

    def error_checks(self):
        return {finding["check"] for finding in self.studio.errors()}

    def assert_whole(self):
        """Returns the events that landed."""
        assert self.error_checks() <= self.errors
        return assert_files_follow_log(self.studio, self.files, self.events)

    def start_over(self):
        put_back(self.studio, self.files, self.home)

    def disk_calls(self):
        calls = []

        def noted(name, real):
            return lambda *arguments, **options: calls.append(name) or real(*arguments, **options)

        with pytest.MonkeyPatch.context() as patch:
            for name in DISK_CALLS:
                patch.setattr(os, name, noted(name, getattr(os, name)))
            outcome = self.attempt()
        assert outcome.code == 0, outcome.err
        return calls


def killed(trial):
    calls = trial.disk_calls()
    steps = range(1, len(calls) + 1)
    # Past the commit point with a file still to go in place; `starved` stops a write before it.
    last_rename = max((n for n in steps if calls[n - 1] == "replace"), default=steps[-1])
    for step in steps[:30] if THOROUGH else [last_rename]:
        trial.start_over()
        pid = in_child(lambda step=step: die_at_call(step, *DISK_CALLS) or trial.attempt())
        assert os.waitpid(pid, 0)[1] in (0, signal.SIGKILL)
        landed = trial.assert_whole()
        again = trial.attempt()
        assert again.code == 0 or (landed and again.code < 3), f"after step {step}: {again.err}"


def starved(trial):
    """No file may grow past a size: one that tears the log's append, or none at all."""
    for size in [0] * THOROUGH + [len(trial.files[LOG]) + 50]:
        trial.start_over()

        def attempt_without_room(size=size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            outcome = trial.attempt()
            os._exit(outcome.code if "Fix: " in outcome.err else 99)

        assert os.waitstatus_to_exitcode(os.waitpid(in_child(attempt_without_room), 0)[1]) in (1, 2)
        assert (trial.studio.root / LOG).read_bytes() == trial.files[LOG]
        assert assert_files_follow_log(trial.studio, trial.files, trial.events) == []


def raced(trial):
    """The same call three times at once: at least one lands, and the rest land or are refused.

    It starts from whatever the full disk left behind.
    """
    children = [in_child(lambda: os._exit(10 + trial.attempt().code)) for _ in range(3)]
    codes = {os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) - 10 for pid in children}
    assert 0 in codes
    assert codes <= {0, 1, 2}
    assert trial.assert_whole()


def merged(trial):
    """The call on one branch, and everyday work on another."""
    studio = trial.studio
    trial.start_over()
    studio.write(".git/info/exclude", "/.tropo/\n")  # the kernel takes no part, and is slow to add

    def save(*then):
        for command in (("add", "-A"), ("commit", "-qm", "work"), then):
            git(studio.root, *command)

    git(studio.root, "init", "-qb", "main")
    save("switch", "-qc", "theirs")
    assert trial.attempt().code == 0
    theirs = logged(studio)
    save("switch", "-q", "main")
    studio.create("decision", "Meanwhile", by="checker")
    studio.run("memory", "add", "Meanwhile", by="builder")
    ours = logged(studio)
    save("merge", "--no-edit", "theirs")
    assert trial.error_checks() <= trial.errors
    assert {event["id"] for event in logged(studio)} == {event["id"] for event in ours + theirs}


@pytest.mark.parametrize(
    "tool",
    [pytest.param(tool, marks=() if tool == "recycle" else pytest.mark.slow) for tool in WRITERS],
)
def test_a_write_is_whole_when_killed_starved_raced_or_merged(studio, home, tool):
    trial = Trial(studio, home, tool)
    for fault in (killed, starved, raced, merged):
        fault(trial)
