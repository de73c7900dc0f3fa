"""Build a large, lived-in Studio through the real tools, the same for a given size."""

import importlib
import itertools
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import new_studio
from common import terminal
from common.cli import Result
from common.studio import Studio
from create import create

AGENTS = ("builder", "checker", "scout", "scribe")
EVENTS_PER_ENTRY = 39 / 34
TYPES = {"task": 40, "note": 25, "document": 25, "design-brief": 7, "decision": 3}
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
        self.uids: dict[str, list[str]] = {kind: [] for kind in (*TYPES, "project")}

    def call(self, tool: str, *arguments: str, by: str = "ada") -> Result:
        result: Result = importlib.import_module(tool).TOOL.call(
            self.studio, *arguments, "--as", by
        )
        return result

    def words(self, count: int) -> str:
        return " ".join(self.draw.choices(self.vocabulary, cum_weights=self.weights, k=count))

    def build(self, entries: int) -> None:
        new_studio.TOOL.call(self.studio, str(self.studio.root), "--principal", "ada")
        with self.studio.locked():  # held throughout, so that the vault is swept only once
            for agent in AGENTS:
                self.call("register_actor", agent, "--kind", "agent")
            for number in terminal.progress(range(entries), "Generating"):
                kinds = self.draw.choices(list(TYPES), list(TYPES.values()))
                self.add_entry("project" if number % 85 == 0 else kinds[0])
            logged = self.studio.database.value("SELECT count(*) FROM events")
            for _ in range(max(int(entries * EVENTS_PER_ENTRY) - logged, entries // 20) // 2):
                self.add_exchange()
        self.studio.close()

    def add_entry(self, kind: str) -> None:
        draw = self.draw
        fields: dict[str, Any] = {
            "tags": draw.sample(self.vocabulary[:40], 2),
            "owner": draw.choice(AGENTS),
        }
        fields["description"] = self.words(12)
        fields["created"] = str(date(2026, 1, 1) + timedelta(draw.randrange(300)))
        body = "\n\n".join(f"## {self.words(2)}\n\n{self.words(68)}." for _ in range(4))
        if kind != "project":
            fields["member_of"] = [draw.choice(self.uids["project"])]
        if documents := self.uids["document"]:
            fields["refs"] = [draw.choice(documents)]
            body += f"\n\nSee [this]({draw.choice(documents)}.md)." if draw.random() < 0.4 else ""
        if kind == "task":
            fields["priority"] = draw.choice(["high", "medium", "low"])
            fields["acceptance_criteria"] = [self.words(8), self.words(8)]
            if self.uids["task"] and draw.random() < 0.25:
                fields["depends_on"] = [draw.choice(self.uids["task"])]
        actor = self.studio.actors.acting("ada")
        self.uids[kind].append(create(self.studio, actor, kind, self.words(5), fields, body).uid)

    def add_exchange(self) -> None:
        asker, asked = self.draw.sample(AGENTS, 2)
        question = ("--to", asked, "--body", self.words(30), "--reply-required")
        sent = self.call("emit_event", "tropo.message.sent", *question, by=asker)
        answer = ("--to", asker, "--reply-to", sent["id"], "--body", self.words(30))
        self.call("emit_event", "tropo.message.replied", *answer, by=asked)
