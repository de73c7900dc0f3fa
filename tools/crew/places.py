"""One run's private folder, and the programs that run in it."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from common.studio import Studio
from crew import branches, concurrency, harnesses
from crew.live import Listener, Live
from crew.packing import Packer
from host import bubblewrap, files
from ops import commissioning, confinement, guarding
from rules.proof import terms
from rules.work import unattended, waking
from rules.work.dispatching import Conclusion
from store import run_files
from store.events import Actor
from store.run_files import OPEN, RUNS

_PREFIX = "tropo-run-"


@contextmanager
def place_for(
    studio: Studio, listener: Listener | None = None, again: str = ""
) -> Iterator["Place"]:
    """Its private folder is removed at the end, and stays after a crash for `abandoned`.

    `again` is the name of an earlier place's folder, to which a harness has tied a conversation.
    """
    run = os.urandom(4).hex()
    with run_files.holding(studio.root, run):
        place = Place(studio, run, _private_folder(again), listener)
        files.replace_file(place.record / OPEN, os.fsencode(place.root))
        yield place
        place.clear()


def _private_folder(name: str) -> Path:
    if re.fullmatch(rf"{_PREFIX}\w+", name):
        with suppress(FileExistsError):
            folder = Path(tempfile.gettempdir(), name)
            folder.mkdir(mode=0o700)
            return folder.resolve()
    return Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()


def abandoned(studio: Studio) -> Iterator["Place"]:
    """The places of runs whose dispatcher died, with their edits already guarded."""
    for run in run_files.open_runs(studio.root):
        with run_files.holding(studio.root, run) as is_free:
            if is_free and (stored := files.contents(studio.root / RUNS / run / OPEN)):
                place = Place(studio, run, Path(os.fsdecode(stored)))
                dispatcher = guarding.named_in_log(studio, unattended.DISPATCHER)
                guarding.end(studio, dispatcher, place.run)
                yield place
                place.clear()


class Place:
    def __init__(
        self, studio: Studio, run: str, root: Path, listener: Listener | None = None
    ) -> None:
        self.studio, self.run, self.root = studio, run, root
        self.record, self.work = studio.root / RUNS / run, root / "work"
        self.context: Sequence[Path] = ()  # what stays readable even under a temporary folder
        self.agent: Actor | None = None  # the named one whose run this is
        self.may_write = True  # to the Studio, through the tools
        self.live = Live(studio.root, run, listener)
        self.is_withdrawn: Callable[[], bool] = lambda: False  # asked many times a second

    def halt(self) -> Conclusion | None:
        """How the run ends, if a person has told it to."""
        if by := run_files.stopped_by(self.studio.root, self.run):
            return Conclusion(unattended.STOPPED, f"It was stopped by {by}.")
        if concurrency.INTERRUPTED.is_set():
            return Conclusion(unattended.INTERRUPTED, "Its dispatcher was interrupted.")
        return None

    def why_stop(self) -> str:
        """Empty while its programs may go on."""
        return "it was stopped" if self.halt() or self.is_withdrawn() else ""

    def folder(self, purpose: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.root))

    def commission(
        self, by: str, role: str, query: str, about: Sequence[str] = (), works_on: str | None = None
    ) -> Actor:
        studio = self.studio
        agent = None if role == unattended.REVIEWER else self.agent
        harness = harnesses.chosen(studio, role == unattended.REVIEWER, agent).name
        model = waking.setting(studio, agent, "model") or None
        with studio.locked():
            actor = commissioning.start(
                studio, studio.actors.party(by), role, query, about, model, harness, works_on
            )
            (self.record / f"{actor.uid}.actor").touch()
        return actor

    def dismiss(self, actor: Actor, reason: str = "Its run has ended.") -> None:
        with self.studio.locked():
            commissioning.close(self.studio, actor, actor, reason)

    def actors(self) -> list[str]:
        """The uids of those that it has commissioned."""
        return [marker.stem for marker in self.record.glob("*.actor")]

    def dismiss_all(self) -> None:
        for actor in filter(None, map(self.studio.actors.by_uid, self.actors())):
            self.dismiss(actor)

    def clear(self) -> None:
        self.dismiss_all()
        for marker in self.record.glob("*.actor"):
            marker.unlink()
        if self.root.name.startswith(_PREFIX):
            shutil.rmtree(self.root, ignore_errors=True)
        self.live.end(unattended.INTERRUPTED)  # unless it has come to an end of its own
        (self.record / OPEN).unlink(missing_ok=True)

    def wrapper(
        self,
        writable: Sequence[Path],
        fixed: Sequence[Path] = (),
        instead: Mapping[Path, Path] | None = None,
    ) -> list[str]:
        """The start of a command that has no credentials and, where possible, is confined."""
        return confinement.wrapper(self.studio, writable, [*self.context, *fixed], instead)

    def collect(self, branch: branches.Branch, message: str) -> None:
        reproducible = terms.data(self.studio)["generated"]
        Packer(branch, message, self.record, reproducible).collect(self.work, self.wrapper)

    @contextmanager
    def guarded(self) -> Iterator[list[guarding.Reverted]]:
        """A confined program cannot touch the Studio, so any edit then is a person's and stays."""
        reverted: list[guarding.Reverted] = []
        dispatcher = self.studio.actors.party(unattended.DISPATCHER)
        if bubblewrap.why_not():
            guarding.begin(self.studio, self.run)
        try:
            yield reverted
        finally:
            reverted += guarding.end(self.studio, dispatcher, self.run)
            self.studio.refresh()
