"""Hold a run to its budgets while a model works, and warn the owner near the end of one."""

import time
from collections.abc import Sequence

from common.commit import commit
from common.studio import Studio
from crew.places import Place
from formats.streams.updates import Usage
from rules.agents import mail
from rules.messaging import SENT
from rules.work import budgets, unattended
from store import run_files
from store.entry import Entry
from store.queries.work import of_types_since

_SECONDS = 2  # between looks, and for a harness that reports as it ends to do so


class Meter:
    def __init__(self, place: Place) -> None:
        self._place, self._studio = place, place.studio
        self._usage, self._looked, self._why = Usage(), 0.0, ""

    def look(self) -> str:
        """Why the run may spend no more. Having started, it is past the count of runs."""
        studio = self._studio
        self._usage, self._looked = self._place.live.usage, time.monotonic()
        status = run_files.status(studio.root, self._place.run)
        if status is None:
            return ""
        studio.refresh()
        task = studio.index.find(status["task"]) if status["task"] else None
        holders = budgets.holders_for(studio, status["agent"], task)
        warn(studio, holders)
        self._why = budgets.why_not(studio, holders, (budgets.USD, budgets.TOKENS))
        return self._why

    def why_stop(self) -> str:
        """It may be asked many times a second."""
        if time.monotonic() - self._looked < _SECONDS:
            return ""
        if self._why:
            return self.look()  # it may have been raised
        if self._usage != self._place.live.usage:
            self.look()
        return ""


def warn(studio: Studio, holders: Sequence[Entry]) -> None:
    """Once a day for each budget, and again if it is changed."""
    if not _unwarned(studio, holders):
        return
    with studio.locked():
        sender = studio.actors.party(unattended.DISPATCHER)
        for mark, standing in _unwarned(studio, holders).items():
            body = f"{standing.account} At the limit, its work waits until tomorrow."
            for person in studio.actors.principals():
                commit(studio, [], mail.message(sender, person, body, data={"budget": mark}))


def _unwarned(studio: Studio, holders: Sequence[Entry]) -> dict[str, budgets.Standing]:
    near = {
        f"{each.holder.uid} {sorted(budgets.limits_of(studio, each.holder).items())}": each
        for each in budgets.standings(studio, holders)
        if each.used >= budgets.NEAR * each.limit
    }
    if not near:
        return {}
    sent = of_types_since(studio.log, [SENT], budgets.start_of_today())
    given = [e["data"].get("budget") for e in sent if e["actorname"] == unattended.DISPATCHER]
    return {mark: each for mark, each in near.items() if mark not in given}
