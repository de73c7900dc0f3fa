"""One process of a harness in a run's place: how it is started, followed and judged."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

from crew import branches, harness_state, harnesses, pausing, personas
from crew.following import Follower
from crew.harness_state import Mounts
from crew.harnesses import Harness
from crew.metering import Meter
from crew.places import Place
from crew.relay import Relay
from formats.credentials import redacted
from formats.streams.updates import SETBACKS, Setback, Update, Usage
from host import bubblewrap, keeping
from host.processes import Ending
from host.spool import Spool
from ops import commissioning
from rules.agents import commissions
from rules.work import unattended, waking
from store.events import Actor
from store.run_files import Pause

_OVERSPENT = "a budget is spent"


class Conversation(TypedDict):
    """What a harness needs to go on where it was, and what it will count as used already."""

    harness: str
    id: str
    tokens: int | None
    dollars: float | None


class Session(NamedTuple):
    fault: str  # why it cannot count as finished; empty when it can
    harness: str
    transcript: str
    response: str | None
    timed_out: bool  # whether that is the fault
    pause: Pause | None  # if the fault is a setback of the harness's, and not the work's
    conversation: Conversation | None
    is_stillborn: bool  # whether it exited with a failure before any model was seen to answer
    overspent: str = ""  # the budget's word, if that is the fault
    asked: Sequence[str] = ()  # the ids of the questions that it sent


def converse(
    place: Place,
    actor: Actor,
    prompt: str,
    folders: Sequence[Path],
    scratch: Path | None = None,
    resumed: Conversation | None = None,
) -> Session:
    """It can write to the folders and no others. An author starts in the first."""
    is_review = commissions.role_of(actor) == unattended.REVIEWER
    harness = harnesses.chosen(place.studio, is_review, place.agent)
    if not is_review:
        prompt = personas.introduction(place.studio, place.agent) + prompt
    if why := Meter(place).look():
        return Session(_OVERSPENT, harness.name, "", None, False, None, resumed, False, why)
    if resumed and harness.can_resume and resumed["harness"] == harness.name:
        session = _Process(place, harness, actor, folders, scratch, resumed).run(prompt)
        if not session.is_stillborn:  # or it no longer has that conversation
            return session
    return _Process(place, harness, actor, folders, scratch, None).run(prompt)


class _Process:
    def __init__(
        self,
        place: Place,
        harness: Harness,
        actor: Actor,
        folders: Sequence[Path],
        scratch: Path | None,
        resumed: Conversation | None,
    ) -> None:
        self.place, self.studio, self.harness, self.actor = place, place.studio, harness, actor
        self.folders, self.resumed = folders, resumed
        self.meter, self.overspent = Meter(place), ""
        self.before = Usage(resumed["tokens"], resumed["dollars"]) if resumed else Usage()
        self.is_review = commissions.role_of(actor) == unattended.REVIEWER
        self.model = "" if self.is_review else waking.setting(self.studio, place.agent, "model")
        self.asked: list[str] = []
        self.scratch = scratch or place.folder("scratch")
        # A harness obeys files in the folder where it starts, and no list of them is complete.
        self.start = place.folder("desk") if self.is_review else folders[0]
        number = len(list(place.record.glob("*.log"))) + 1
        self.transcript = place.record / f"{number}-{actor.name}.log"

    def run(self, prompt: str) -> Session:
        place, live = self.place, self.place.live
        (self.scratch / "prompt.md").write_bytes(prompt.encode())
        (self.scratch / "spool").mkdir(exist_ok=True)
        live.enter("reviewing" if self.is_review else "working")
        verb = "goes on" if self.resumed else "starts"
        live.tell([Update(kind="start", text=f"{self.actor.name} {verb} in {self.harness.name}")])
        with place.guarded() as reverted, self._state() as mounts:
            ending, follower = self._supervise(mounts)
        self.meter.look()  # for the warning
        session = self._judge(ending, follower, [each["path"] for each in reverted])
        live.tell([Update(kind="end", text=f"{self.actor.name}: {session.fault or 'finished'}")])
        live.enter("checking")
        return session

    @contextmanager
    def _state(self) -> Iterator[Mounts]:
        if bubblewrap.why_not():
            yield Mounts([], [], {})
        elif self.is_review:
            with harness_state.private(self.harness, self.place.folder("state")) as mounts:
                yield mounts
        else:
            with harness_state.shared(self.harness, self.place.record) as mounts:
                yield mounts

    def _supervise(self, mounts: Mounts) -> tuple[Ending, Follower]:
        place, seconds = self.place, harnesses.time_limit(self.studio)
        errors = self.transcript.with_suffix(".stderr")  # apart, or it could split a line of JSON
        state = mounts.on_host(self.harness.state[0]) if self.harness.state else None
        follower = Follower(self.harness, place.live, (self.transcript, errors), state, self.before)

        def meanwhile() -> str:
            spool.serve(relay.reply_to)
            follower.catch_up()
            if follower.trouble and follower.trouble["kind"] == "login":
                return "it is not logged in"
            self.overspent = self.meter.why_stop()
            return _OVERSPENT if self.overspent else place.why_stop()

        relay = Relay(self.studio, self.actor, not self.is_review, seconds, place.may_write)
        with (
            closing(relay),
            closing(Spool(self.scratch / "spool")) as spool,
            open(self.transcript, "ab") as stdout,
            open(errors, "a+b") as stderr,
        ):
            command, outputs = self._command(mounts), (stdout, stderr)
            ending = keeping.supervise(
                command, self.start, self._environment(), outputs, seconds, meanwhile
            )
            self.asked = relay.asked
            follower.finish(ending.exit_code)
            stderr.seek(0)
            shutil.copyfileobj(stderr, stdout)
        errors.unlink()
        return ending, follower

    def _command(self, mounts: Mounts) -> list[str]:
        above = (path for folder in self.folders for path in (folder, *folder.parents))
        clones = [p for p in above if self.place.root in p.parents and (p / ".git").is_dir()]
        values: dict[str, Sequence[object]] = {
            "prompt": [self.scratch / "prompt.md"],
            "scratch": [self.scratch],
            "folder": [self.start],
            "other": [] if self.is_review else self.folders[1:],
            "writable": [*self.folders, *clones, *(clone / ".git" for clone in clones)],
            "model": [self.model] if self.model else [],
            "actor": [self.actor.name],
            "conversation": [self.resumed["id"] if self.resumed else ""],
        }
        command = self.harness.command_line(values, bool(self.resumed), self.is_review)
        writable = [self.start, *self.folders, *clones, self.scratch, *mounts.writable]
        fixed = [keeping.KEEPER, _installation(Path(command[0])), *mounts.fixed]
        wrapper = self.place.wrapper(writable, fixed, mounts.instead)
        return [*wrapper, *keeping.kept(command, self.scratch / "prompt.md")]

    def _environment(self) -> dict[str, str]:
        return {
            **os.environ,
            **branches.identity(self.actor.name),
            "PWD": str(self.start),  # which OpenCode believes before its real folder
            "TROPO_RUN": self.place.run,
            "TROPO_ACTOR": self.actor.name,
            "TROPO_MODEL": self.model,
            "TROPO_STUDIO": str(self.studio.root),
            "TROPO_SPOOL": str(self.scratch / "spool"),
            "TROPO_SCRATCH": str(self.scratch),
            "TROPO_WORK": str(self.folders[0]),
        }

    def _judge(self, ending: Ending, follower: Follower, reverted: list[str]) -> Session:
        studio, name, trouble = self.studio, self.harness.name, follower.trouble
        fault, timed_out, pause, is_stillborn = "", False, None, False
        if reverted:
            fault = f"it changed {', '.join(reverted)}, which was reverted"
        elif trouble and trouble["kind"] in SETBACKS:
            cause = cast(Setback, trouble["kind"])
            pause = pausing.begin(studio, name, cause, trouble["text"], trouble.get("resets"))
            fault = f"the harness {name} is paused"
        elif ending.stopped:
            fault, timed_out = ending.stopped, ending.exceeded == "time"
        elif ending.exit_code or trouble:
            said = trouble["text"] if trouble else follower.last_output.rpartition("\n")[2]
            fault = f"it exited with {ending.exit_code}"
            if said:
                fault += f' and said "{redacted(" ".join(said.split()))[:300]}"'
            is_stillborn = not follower.has_worked
        elif not pausing.in_force(studio, name):
            pausing.lift(studio, name)
        return Session(
            fault=fault,
            harness=name,
            transcript=self.transcript.relative_to(studio.root).as_posix(),
            response=commissioning.response_of(studio, self.actor),
            timed_out=timed_out,
            pause=pause,
            conversation=self._conversation(follower),
            is_stillborn=is_stillborn,
            asked=self.asked,
            overspent=self.overspent if fault == _OVERSPENT else "",
        )

    def _conversation(self, follower: Follower) -> Conversation | None:
        if not follower.driver.conversation:
            return self.resumed
        tokens, dollars = self.before.plus(follower.driver.usage)
        name, id = self.harness.name, follower.driver.conversation
        return Conversation(harness=name, id=id, tokens=tokens, dollars=dollars)


def _installation(program: Path) -> Path:
    """The folder that it needs to read. A package of npm's reaches for those beside it."""
    real = program.resolve()
    packages = [folder for folder in real.parents if folder.name == "node_modules"]
    return packages[-1] if packages else real.parent
