"""One run's private folder, and the programs that run in it."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from common.studio import Studio
from crew import branches, harnesses, prompts, reviews
from crew.concurrency import holding
from crew.packing import Packer
from crew.relay import Relay
from formats.credentials import redacted
from host import bubblewrap, files, processes
from host.spool import Spool, read_untrusted
from ops import commissioning, confinement, guarding
from ops.confinement import RUNS
from rules.agents import commissions
from rules.proof import terms
from rules.work import unattended
from store.events import Actor


class Session(NamedTuple):
    fault: str  # why it cannot count as finished; empty when it can
    transcript: str
    cost: float | None
    response: str | None
    timed_out: bool  # whether that is the fault


@contextmanager
def place_for(studio: Studio) -> Iterator["Place"]:
    """Its private folder is removed at the end, and stays after a crash for `abandoned`."""
    run = os.urandom(4).hex()
    with holding(studio, f"run-{run}"):
        place = Place(studio, run, Path(tempfile.mkdtemp(prefix="tropo-run-")).resolve())
        files.replace_file(place.record / "open", os.fsencode(place.root))
        yield place
        place.clear()


def abandoned(studio: Studio) -> Iterator["Place"]:
    """The places of runs whose dispatcher died, with their edits already guarded."""
    for marker in sorted((studio.root / RUNS).glob("*/open")):
        with holding(studio, f"run-{marker.parent.name}") as is_free:
            if is_free and (stored := files.contents(marker)):
                place = Place(studio, marker.parent.name, Path(os.fsdecode(stored)))
                dispatcher = guarding.named_in_log(studio, unattended.DISPATCHER)
                guarding.end(studio, dispatcher, place.run)
                yield place
                place.clear()


class Place:
    def __init__(self, studio: Studio, run: str, root: Path) -> None:
        self.studio, self.run, self.root = studio, run, root
        self.record, self.work = studio.root / RUNS / run, root / "work"
        self.context: Sequence[Path] = ()  # what stays readable even under a temporary folder

    def folder(self, purpose: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.root))

    def commission(self, by: str, role: str, query: str, about: Sequence[str] = ()) -> Actor:
        studio = self.studio
        harness = harnesses.chosen(studio, reviewing=role == unattended.REVIEWER).name
        with studio.locked():
            actor = commissioning.start(
                studio, studio.actors.party(by), role, query, about, None, harness
            )
            (self.record / f"{actor.uid}.actor").touch()
        return actor

    def dismiss(self, actor: Actor, reason: str = "Its run has ended.") -> None:
        with self.studio.locked():
            commissioning.close(self.studio, actor, actor, reason)

    def clear(self) -> None:
        for marker in self.record.glob("*.actor"):
            if actor := self.studio.actors.by_uid(marker.stem):
                self.dismiss(actor)
            marker.unlink()
        if self.root.name.startswith("tropo-run-"):
            shutil.rmtree(self.root, ignore_errors=True)
        (self.record / "open").unlink(missing_ok=True)

    def wrapper(self, writable: Sequence[Path], fixed: Sequence[Path] = ()) -> list[str]:
        """The start of a command that has no credentials and, where possible, is confined."""
        return confinement.wrapper(self.studio, writable, [*self.context, *fixed])

    def collect(self, branch: branches.Branch, message: str) -> None:
        reproducible = terms.data(self.studio)["generated"]
        Packer(branch, message, self.record, reproducible).collect(self.work, self.wrapper)

    def review(
        self, folders: Sequence[Path], task: str, diff: str, checks: str = ""
    ) -> tuple[Session, reviews.Review | None]:
        """By a fresh process, which is told only this and is offered no tool."""
        studio, out = self.studio, self.folder("scratch") / "review.json"
        reviewer = self.commission(
            unattended.DISPATCHER, unattended.REVIEWER, task.partition("\n")[0]
        )
        prompt = prompts.review_prompt(studio, reviewer.name, task, diff, checks, out)
        session = self.converse(reviewer, prompt, folders, out.parent)
        review = None
        if not session.fault:
            with suppress(OSError):
                review = reviews.read(read_untrusted(out))
        if review:
            with studio.locked():
                verdict = "PASS" if review.passed else "FAIL"
                commissioning.respond(studio, reviewer, redacted(f"{verdict}: {review.account}"))
        return session, review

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

    def converse(
        self, actor: Actor, prompt: str, folders: Sequence[Path], scratch: Path | None = None
    ) -> Session:
        """One process of the harness, in the first folder. It can write to those and no others."""
        may_act = commissions.role_of(actor) != unattended.REVIEWER
        harness = harnesses.chosen(self.studio, reviewing=not may_act)
        scratch = scratch or self.folder("scratch")
        (scratch / "prompt.md").write_bytes(prompt.encode())
        (scratch / "spool").mkdir()
        paths = {"{prompt}": scratch / "prompt.md", "{scratch}": scratch, "{folder}": folders[0]}
        command = [_filled(word, paths) for word in harness.command]
        state = [self.studio.root / os.path.expanduser(folder) for folder in harness.state]
        wrapper = self.wrapper([*folders, scratch, *state], [Path(command[0]).resolve().parent])
        environment = {**os.environ, **branches.identity(actor.name), "TROPO_RUN": self.run}
        environment |= {"TROPO_ACTOR": actor.name, "TROPO_STUDIO": str(self.studio.root)}
        environment |= {"TROPO_SPOOL": str(scratch / "spool"), "TROPO_SCRATCH": str(scratch)}
        transcript = self.record / f"{len(list(self.record.glob('*.log'))) + 1}-{actor.name}.log"
        seconds = harnesses.time_limit(self.studio)
        with (
            self.guarded() as reverted,
            closing(Relay(self.studio, actor, may_act, seconds)) as relay,
            closing(Spool(scratch / "spool")) as spool,
            open(scratch / "prompt.md", "rb") as given,
            open(transcript, "wb") as output,
        ):
            ending = processes.supervise(
                [*wrapper, *command],
                folders[0],
                environment,
                output,
                seconds,
                given,
                lambda: spool.serve(relay.reply_to),
            )
        fault, timed_out = "", False
        if reverted:
            fault = f"it changed {', '.join(each['path'] for each in reverted)}, which was reverted"
        elif ending.stopped:
            fault, timed_out = ending.stopped, ending.exceeded == "time"
        elif ending.exit_code:
            fault = f"it exited with {ending.exit_code}"
        kept_at = transcript.relative_to(self.studio.root).as_posix()
        said = (e for e in self.studio.log.history(actor.uid) if e["type"] == commissions.RESPONDED)
        response = next((event["data"]["body"] for event in said), None)
        return Session(fault, kept_at, _cost(transcript, harness.cost), response, timed_out)


def _filled(word: str, paths: dict[str, Path]) -> str:
    for name, path in paths.items():
        word = word.replace(name, str(path))
    return word


def _cost(transcript: Path, key: str) -> float | None:
    """From the last line of JSON that gives it."""
    if not key:
        return None
    with open(transcript, "rb") as file:
        file.seek(max(0, transcript.stat().st_size - 2**20))
        for line in reversed(file.readlines()):
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                cost: Any = json.loads(line)[key]
                return float(cost) if 0 <= cost < 10**6 else None
    return None
