"""Random calls by random actors never crash, never turn a Studio red, and keep the index true."""

import os
import random
from collections import Counter

import pytest

from writers import (
    THOROUGH,
    assert_files_follow_log,
    assert_index_equals_a_rebuilt_one,
    logged,
    own_files,
)

TYPES = ("task", "task", "task", "note", "project", "decision", "document", "idea", "release")
STATUSES = ("new", "accepted", "active", "blocked", "review", "done", "cancelled")
TEXTS = ("Order flour", "Fix: PR #7", "no", "00123456", "café 日本語", "two\nlines", "[[x]] | y")
FIELDS = {
    "task": (
        *("checks=true", "checks=false", "checks=", "acceptance_criteria={text}", "priority=p1"),
        *("approval_required=yes", "load_bearing=yes", "depends_on={task}", "target=1.0"),
        *("deliverables=INBOX.md", "status={status}"),
    ),
    "project": ("autonomy=open", "autonomy=locked", "status=done"),
    "decision": ("supersedes={decision}", "status=accepted"),
    "release": ("version=1.0", "without_pipeline=yes"),
    "": (
        *("member_of={project}", "refs={any}", "owner={actor}", "state=archived", "state=active"),
        *("title={text}", "tags={text}", "who={text}", "superseded_by={any}"),
    ),
}
# (weight, the command line; each word is filled in separately)
CALLS = (
    (9, "create {type} {text} --set={field} --set={field}"),
    (4, "edit {typed} --set={field}"),
    (2, "edit {any} --append={text}"),
    (1, "edit {any} --set={field}"),
    (6, "transition {task} {status} --reason={text}"),
    (3, "transition {task} done"),
    (3, "transition {task} review"),
    (1, "transition {any} {status}"),
    (4, "next_task --claim"),
    (1, "next_task {task} --claim"),
    (3, "verify {task}"),
    (3, "verify {task} --verdict=pass --evidence={text}"),
    (1, "verify {task} --verdict=fail --evidence={text}"),
    (2, "approve {any}"),
    (1, "approve {decision}"),
    (1, "approve {any} --reject={text}"),
    (1, "approve {any} --lock"),
    (1, "approve {any} --unlock"),
    (2, "accept {task} --evidence={text}"),
    (1, "accept --all"),
    (1, "adopt --all"),
    (4, "recycle {any} --reason={text}"),
    (2, "recycle {recycled} --restore"),
    (1, "triage add {text}"),
    (1, "triage promote {note}"),
    (1, "triage route {note} {project}"),
    (1, "triage dismiss {note}"),
    (2, "emit_event tropo.message.sent --to={actor} --body={text} --reply-required"),
    (2, "emit_event tropo.message.replied --reply-to={event} --body={text}"),
    (1, "check_messages --ack"),
    (2, "memory add {text}"),
    (1, "memory add {text} --pin"),
    (1, "memory fold"),
    (1, "register_actor {name} --kind=agent"),
    (0.3, "register_actor {actor} --superseded-by={actor}"),
    (1, "write_activation open {actor} --model=m"),
    (1, "write_activation close {actor} --reason={text}"),
    (1, "boot --model=m"),
    (1, "retire --transfer={long} --reflection={long}"),
    (1, "commission start skeptic {text}"),
    (1, "commission respond {text}"),
    (1, "run_pipeline start doc-pipeline"),
    (2, "run_pipeline {step_action} {pipeline-run} {step} --reason={text}"),
    (2, "run_pipeline complete {pipeline-run} {step} --entry={any}"),
    (1, "run_pipeline {run_action} {pipeline-run}"),
    (1, "ship_release {release} --build"),
    (1, "ship_release {release}"),
    (1, "groom --apply"),
    (0.5, "groom --rename=who=contact --apply"),
    (0.5, "groom --undo=last --apply"),
    (1, "render"),
    (1, "todo"),
)


class Words:
    """Fills a call's blanks from what the Studio holds now."""

    def __init__(self, studio, draw):
        self.draw, self.type = draw, draw.choice(TYPES)
        sql = "SELECT uid, type, area, json_extract(fields, '$.name') FROM entries"
        sql += " WHERE area IN ('vault', 'recycled') ORDER BY type, title, uid"
        self.entries = studio.run("query", "--sql", sql, "--limit=9999")["rows"]
        self.studio = studio

    def __getitem__(self, blank):
        return self.draw.choice(self.choices(blank) or ["ffffffff"]).format_map(self)

    def choices(self, blank):
        fixed = {
            "type": [self.type],
            "text": TEXTS,
            "long": ["Carry on with the plan; the tables remain."],
            "status": STATUSES,
            "field": [*FIELDS.get(self.type, ()), *FIELDS[""]],
            "name": ["scout", "miller", "porter"],
            "step": ["spec", "lock", "write"],
            "step_action": ["fail", "retry", "skip"],
            "run_action": ["pause", "resume", "cancel", "close"],
        }
        if blank in fixed:
            return fixed[blank]
        if blank == "event":
            return [event["id"] for event in self.studio.events("tropo.message")]
        if blank == "actor":
            kinds = ("agent", "commission")
            names = [name or uid for uid, kind, _, name in self.entries if kind in kinds]
            return ["ada", "ada", "builder", "checker", *names]
        wanted = self.type if blank == "typed" else blank
        return [uid for uid, kind, area, _ in self.entries if wanted in ("any", kind, area)]


@pytest.mark.parametrize(
    ("seed", "steps"),
    [
        (0, 30),
        *(pytest.param(n, 150, marks=pytest.mark.slow) for n in range(1, 25 if THOROUGH else 2)),
    ],
)
def test_random_calls_leave_a_sound_studio(studio, monkeypatch, seed, steps):
    draw, history, landed = random.Random(seed), [], Counter()
    monkeypatch.setattr(os, "urandom", random.Random(seed).randbytes)  # so uids repeat too
    files, events = own_files(studio), logged(studio)
    weights, lines = zip(*CALLS, strict=True)
    for step in range(1, steps + 1):
        words = Words(studio, draw)
        (line,) = draw.choices(lines, weights)
        tool, *arguments = (word.format_map(words) for word in line.split())
        by = words["actor"]
        outcome = studio.text(tool, *arguments, by=by)
        history.append(f"{outcome.code} {by}: {tool} {arguments}")
        assert outcome.code in (0, 1, 2), history
        assert not outcome.code or "Fix: " in outcome.err, history
        if outcome.code == 0:
            landed[tool] += 1
            assert studio.errors() == [], "\n".join(history[-30:])
        if step % 75 == 0 or step == steps:
            assert studio.errors() == [], "\n".join(history[-30:])
            assert_files_follow_log(studio, files, events)
            assert studio.findings() == studio.run("validate", "--no-cache")["findings"]
            assert_index_equals_a_rebuilt_one(studio)
    assert len(landed) > 5, "nearly every call was refused, so the run proves little"
