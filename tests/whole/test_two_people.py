"""Two people on two clones mix tool calls, hand edits and everyday git, and then sync."""

import json
import os
import random

import pytest

from clones import pair
from harness import LOG, git

SEEDS = range(12 if os.environ.get("THOROUGH") else 2)
STEPS = 36
BLAME = ("forged", "by hand", "typed")


class Person:
    def __init__(self, name, clone, draw, shared):
        self.name, self.clone, self.draw, self.shared = name, clone, draw, shared
        self.acknowledged = set()
        self.backup = (clone.root / LOG).read_bytes()

    def call(self, tool, *arguments, by=None):
        """A refusal is part of life, and a crash is not."""
        before = {event["id"] for event in self.clone.events()}
        outcome = self.clone.text(tool, *arguments, "--json", by=by or self.name)
        assert outcome.code in (0, 1, 2), outcome.out
        if outcome.code == 0:
            self.acknowledged |= {event["id"] for event in self.clone.events()} - before
        return json.loads(outcome.out)

    def git(self, *arguments):
        git(self.clone.root, *arguments, check=False)

    def write(self):
        self.call("emit_event", "tropo.message.sent", "--to=builder", "--body=News")

    def add_to_the_shared_note(self):
        self.call("edit", self.shared, f"--append=Line {self.draw.random()}")

    def finish_a_task(self):
        task = self.call("create", "task", "Work", "--set=checks=true")["uid"]
        self.call("transition", task, "active", by="builder")
        self.call("transition", task, "review", by="builder")
        self.call("accept", task)

    def edit_by_hand(self):
        with open(self.clone.file(self.shared), "a") as file:
            file.write(f"\nJotted {self.draw.random()}\n")
        self.clone.hand_entry("type: note\ntitle: Typed")

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Work")

    def stash(self):
        self.git("stash", *self.draw.choice([(), ("--include-untracked",)]))

    def pop(self):
        self.git("stash", "pop")
        self.settle()

    def reset(self):
        self.git("reset", "--hard")

    def drop_a_commit(self):
        self.write()
        self.commit()
        self.git("reset", "--hard", "HEAD~")

    def revert(self):
        self.write()
        self.commit()
        self.git("revert", "--no-edit", "HEAD")

    def put_back_an_old_log(self):
        present = (self.clone.root / LOG).read_bytes()
        self.clone.write(LOG, self.backup)
        self.backup = present

    def pull_and_push(self):
        self.commit()
        self.git("pull", "--no-edit", "--no-rebase")
        self.settle()
        self.commit()
        self.git("push")

    def sync(self):
        while self.call("sync").get("conflicts"):
            self.settle()

    def settle(self):
        """Keep both sides of each conflict."""
        for path in git(self.clone.root, "diff", "--name-only", "--diff-filter=U").splitlines():
            lines = (self.clone.root / path).read_text().splitlines(keepends=True)
            self.clone.write(
                path, "".join(x for x in lines if x[:7] not in ("<" * 7, "=" * 7, ">" * 7))
            )
            self.git("add", path)

    def assert_told_the_truth(self):
        found = self.clone.findings()
        missing = self.acknowledged - {event["id"] for event in self.clone.events()}
        told = " ".join(f["message"] for f in found if f["check"] == "log.lost")
        has_gap = any(finding["check"] == "log.gap" for finding in found)
        assert has_gap or [event for event in missing if event not in told] == []
        assert [f for f in found if any(word in f["check"] + f["message"] for word in BLAME)] == []


ACTS = (
    *(Person.write, Person.add_to_the_shared_note, Person.finish_a_task, Person.edit_by_hand) * 2,
    *(Person.commit, Person.stash, Person.pop, Person.reset, Person.revert),
    *(Person.put_back_an_old_log, Person.drop_a_commit, Person.pull_and_push, Person.sync),
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_no_event_is_lost_unsaid_and_no_true_record_is_called_forged(studio, tmp_path, seed):
    draw = random.Random(seed)
    studio.run("register_actor", "bob", "--kind=human", "--principal")
    shared = studio.create("note", "Shared", body="Start")
    clones = zip(("ada", "bob"), pair(studio, tmp_path), strict=True)
    people = [Person(name, clone, draw, shared) for name, clone in clones]
    for person in people:
        person.sync()
    for _ in range(STEPS):
        person, act = draw.choice(people), draw.choice(ACTS)
        print(person.name, act.__name__)
        act(person)
        person.assert_told_the_truth()
    for person in (*people, people[0]):
        person.sync()
    everything = people[0].acknowledged | people[1].acknowledged
    assert len(everything) > 10
    for person in people:
        assert everything <= {event["id"] for event in person.clone.events()}
        assert person.clone.findings("log.") == []
        person.assert_told_the_truth()
