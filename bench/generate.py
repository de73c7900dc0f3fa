"""Build a large, lived-in Studio, the same for a given size.

Work, generations and messages go through the real tools. Notes and documents are saved as files, as
from an editor, which keeps the log at about 1.15 events an entry.
"""

import importlib
import itertools
import json
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import new_studio
from common.cli import Result
from common.studio import Studio
from host import progress
from ops.entries import create

AGENTS = ("builder", "checker", "scout", "scribe")
EVENTS_PER_ENTRY = 39 / 34
# Shares of all entries. Receipts come with finished tasks, and notes and documents are the rest.
FINISHED, HANDED_IN, ACTIVATIONS, PROJECTS = 0.065, 0.005, 0.02, 0.012
UNSTARTED = {"task": 0.25, "design-brief": 0.04, "decision": 0.02}
_SYLLABLES = ("ka", "lo", "mi", "ren", "tu", "sha", "ve", "or", "ni", "pel", "da", "us", "im", "bo")


class Generator:
    def __init__(self, root: Path) -> None:
        self.studio = Studio(root, "bench")
        self.draw = random.Random(1)
        made = (
            "".join(self.draw.choices(_SYLLABLES, k=self.draw.randint(2, 4))) for _ in range(20_000)
        )
        self.vocabulary = list(dict.fromkeys(made))
        self.vocabulary.insert(150, "launch")  # what the benchmark searches for: in a fifth of all
        # Zipf's law, as in real prose.
        self.weights = list(itertools.accumulate(1 / (n + 1) for n in range(len(self.vocabulary))))
        self.uids: dict[str, list[str]] = {"project": [], "document": [], "task": []}

    def call(self, tool: str, *arguments: str, by: str = "ada") -> Result:
        result: Result = importlib.import_module(tool).TOOL.call(
            self.studio, *arguments, "--as", by
        )
        return result

    def words(self, count: int) -> str:
        return " ".join(self.draw.choices(self.vocabulary, cum_weights=self.weights, k=count))

    def count(self, rows: str) -> int:
        return int(self.studio.database.value(f"SELECT count(*) FROM {rows}"))

    def build(self, entries: int) -> None:
        def share(fraction: float) -> range:
            return range(max(1, round(entries * fraction)))

        new_studio.TOOL.call(self.studio, str(self.studio.root), "--principal", "ada")
        with self.studio.locked():  # held throughout, so that the vault is seldom swept
            for agent in AGENTS:
                self.call("register_actor", agent, "--kind", "agent")
            for _ in share(PROJECTS):
                self.add_entry("project")
                self.add_entry("document")
            for number in share(ACTIVATIONS):
                self.add_generation(AGENTS[number % len(AGENTS)])
            for _ in progress.progress(share(FINISHED), "Working"):
                self.add_work(finished=True)
            for _ in share(HANDED_IN):
                self.add_work(finished=False)
            kinds = [kind for kind, fraction in UNSTARTED.items() for _ in share(fraction)]
            for kind in progress.progress(kinds, "Planning"):
                self.add_entry(kind)
            while self.count("events") < entries * EVENTS_PER_ENTRY:
                self.add_exchange()
            for _ in range(entries - self.count("entries WHERE area = 'vault'")):
                self.save_entry(self.draw.choice(["note", "document"]))
        self.studio.close()

    def contents(self, kind: str) -> tuple[dict[str, Any], str]:
        draw = self.draw
        fields: dict[str, Any] = {
            "tags": draw.sample(self.vocabulary[:40], 2),
            "owner": draw.choice(AGENTS),
            "description": self.words(12),
            "created": str(date(2026, 1, 1) + timedelta(draw.randrange(300))),
        }
        body = "\n\n".join(f"## {self.words(2)}\n\n{self.words(76)}." for _ in range(4))
        if kind != "project":
            fields["member_of"] = [draw.choice(self.uids["project"])]
        if documents := self.uids["document"]:
            fields["refs"] = [draw.choice(documents)]
            body += f"\n\nSee [this]({draw.choice(documents)}.md)." if draw.random() < 0.6 else ""
        if kind == "task":
            fields["priority"] = draw.choice(["high", "medium", "low"])
            fields["acceptance_criteria"] = [self.words(8), self.words(8)]
            if self.uids["task"] and draw.random() < 0.25:
                fields["depends_on"] = [draw.choice(self.uids["task"])]
        return fields, body

    def add_entry(self, kind: str, **given: Any) -> str:
        fields, body = self.contents(kind)
        fields = {name: value for name, value in (fields | given).items() if value}
        actor = self.studio.actors.acting("ada")
        uid = create(self.studio, actor, kind, self.words(5), fields, body).uid
        self.uids.setdefault(kind, []).append(uid)
        return uid

    def save_entry(self, kind: str) -> None:
        uid = f"{self.draw.getrandbits(32):08x}"
        fields, body = self.contents(kind)
        lines = [f'uid: "{uid}"', f"type: {kind}", f"title: {self.words(5)}"]
        lines += [f"status: {self.studio.capsule(kind).start}"]
        lines += (f"{k}: {v if isinstance(v, str) else json.dumps(v)}" for k, v in fields.items())
        text = "\n".join(["---", *lines, "---", "", body, ""])
        (self.studio.root / f"vault/files/{uid}.md").write_text(text)
        self.uids.setdefault(kind, []).append(uid)

    def add_work(self, finished: bool) -> None:
        worker, verifier = self.draw.sample(AGENTS, 2)
        task = self.add_entry("task", owner=worker, depends_on=None)
        self.call("next_task", task, "--claim", by=worker)
        self.call("transition", task, "review", by=worker)
        if finished:
            self.call("verify", task, "--verdict=pass", "--evidence", self.words(40), by=verifier)
            self.call("transition", task, "done", by=worker)

    def add_generation(self, agent: str) -> None:
        self.call("write_activation", "open", agent, "--model=any")
        self.call("write_activation", "close", agent)

    def add_exchange(self) -> None:
        asker, asked = self.draw.sample(AGENTS, 2)
        question = ("--to", asked, "--body", self.words(30), "--reply-required")
        sent = self.call("emit_event", "tropo.message.sent", *question, by=asker)
        answer = ("--to", asker, "--reply-to", sent["id"], "--body", self.words(30))
        self.call("emit_event", "tropo.message.replied", *answer, by=asked)
