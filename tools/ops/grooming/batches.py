"""Gather repairs to many entries and commit them in batches, each logged with its undoing."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypedDict

from common.studio import Studio
from errors import Call, Fix, Refused, TropoError
from formats import frontmatter, hunks
from formats.credentials import find_credentials
from ops.signing import commit_as
from rules import writes
from rules.vault.canon import Repair
from store.entry import Entry
from store.events import Actor, Event
from store.journal import Change

FIXED = "tropo.groom.fixed"
BATCH, BATCH_BYTES = 100, 2**18  # in one event


class Proposal(NamedTuple):
    entry: Entry
    change: Change
    repairs: list[Repair]


class Repaired(TypedDict):
    uid: str
    path: str
    kind: str
    message: str


class Skipped(TypedDict):
    path: str
    message: str
    fix: str


class Grooming:
    """One run. A dry one writes nothing, needs no actor, and reports what it would repair."""

    def __init__(self, studio: Studio, actor: Actor | None, applies: bool, key: str | None) -> None:
        self.studio, self.actor, self.key = studio, actor, key
        self.writer = actor if applies else None
        self.id = os.urandom(4).hex()
        self.event_type, self.facts = FIXED, {"run": self.id}
        self.repaired: list[Repaired] = []
        self.skipped: list[Skipped] = []

    def repair_each(
        self, entries: Iterable[Entry], propose: Callable[[Entry], Proposal | None]
    ) -> None:
        """Every change passes the gates that an `edit` would. One refusal stops no other."""
        batch: list[Proposal] = []
        for entry in entries:
            try:
                if proposal := propose(entry):
                    self._require_allowed(proposal)
                    batch.append(proposal)
            except TropoError as error:
                self.skip(entry.path, error)
            size = sum(len(each.change.after or b"") for each in batch)
            if len(batch) == BATCH or size > BATCH_BYTES:
                self.commit_batch(batch)
                batch = []
        self.commit_batch(batch)

    def commit_batch(self, batch: list[Proposal], undoable: bool = True) -> None:
        for proposal in batch:
            self.report(proposal.entry, *proposal.repairs)
        if batch and self.writer:
            records = [_record(proposal, undoable) for proposal in batch]
            event = Event(self.event_type, self.writer, data={**self.facts, "entries": records})
            commit_as(self.studio, [proposal.change for proposal in batch], event, key=self.key)

    def report(self, entry: Entry, *repairs: Repair) -> None:
        for kind, message in repairs:
            self.repaired.append(
                Repaired(uid=entry.uid, path=entry.path, kind=kind, message=message)
            )

    def skip(self, path: str, error: TropoError) -> None:
        self.skipped.append(Skipped(path=path, message=error.message, fix=error.fix))

    def _require_allowed(self, proposal: Proposal) -> None:
        if any(find_credentials((proposal.change.before or b"").decode("latin-1"))):
            fix = Fix("Take that out first; ", Call("validate"), " says where.")
            raise Refused("It holds a credential.", fix)
        # A dry run with no name shows what a principal could do.
        actor = self.actor or next(iter(self.studio.actors.principals()))
        writes.allow(self.studio, actor, proposal.entry, proposal.change)


def head(content: bytes | None) -> str:
    """The frontmatter with its fences, which is all that a groom changes."""
    text = frontmatter.decode(content or b"")
    return text[: len(text) - len(frontmatter.split(text)[1])]


def _record(proposal: Proposal, undoable: bool) -> dict[str, object]:
    entry, change, repairs = proposal
    messages = [repair.message for repair in repairs]
    record: dict[str, object] = {"uid": entry.uid, "path": entry.path, "fixes": messages}
    if undoable:
        record["undo"] = hunks.hunks(head(change.before), head(change.after))
    return record
