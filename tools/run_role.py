"""Run one role in the Studio's harness, unattended: confined, guarded and with a time limit.

The run is a commission. It may write only to a private folder, and reaches the Studio through this
process, which fixes its name. Its transcript is kept in .tropo-local/runs/. It costs what the
harness costs, so only a principal or an enabled job starts one.

Example:
    run_role superintendent
    run_role researcher "Which of our suppliers deliver on Sundays?"

---
uid: "4011e0e7"
type: tool
hub: link
---
"""

import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import commission
import guard
from common import journal
from common.actors import Actor
from common.cli import Arguments, Parser, Result, Tool, explain, failure, text_or_stdin
from common.commit import commit
from common.credentials import redacted
from common.errors import Refused, TropoError
from common.spool import Message, Spool, read_untrusted
from common.studio import Studio
from formats import branches, bubblewrap, processes
from register_actor import registration
from rules import authority, commissions, crew, crew_prompts, grants, signatures

RUNS = f"{journal.LOCAL}/runs"
ROUTINE = "Do your role's routine work for this Studio now."

_WITHHELD = (
    *("TROPO_KEY", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "GH_TOKEN", "GITHUB_TOKEN"),
    *("DBUS_SESSION_BUS_ADDRESS", "MAKEFLAGS"),
)
_WAITING = ("--wait", "--watch", "--follow", "--restore", "--against")
_AGENTS = {
    crew.EXECUTOR: "Owns the tasks that are run unattended.",
    crew.DISPATCHER: "Starts unattended runs, runs their checks and records what came of them.",
}


class Session(NamedTuple):
    fault: str  # why it cannot count as finished; empty when it can
    transcript: str
    cost: float | None
    response: str | None


def declare(parser: Parser) -> None:
    parser.add_argument("role", help="`catalog role` lists them")
    parser.add_argument("query", nargs="?", default=ROUTINE, type=text_or_stdin, help="its job")


def run(studio: Studio, args: Arguments) -> Result:
    caller = studio.actors.acting(args.actor)
    authority.require_principal(caller, "start a run that spends")
    crew.harness(studio)
    enlist(studio, caller)
    result = run_role(studio, args.role, args.query)
    fix = f"Its transcript is {result['transcript']}."
    return result | (failure(f"The run failed: {result['fault']}.", fix) if result["fault"] else {})


def enlist(studio: Studio, principal: Actor) -> None:
    with studio.locked():
        for name, role in _AGENTS.items():
            if not studio.actors.find(name):
                _, changes, event = registration(studio, principal, name, "agent", role=role)
                commit(studio, changes, event)


def run_role(studio: Studio, role: str, query: str) -> Result:
    crew.harness(studio), commissions.role(studio, role)
    with place_for(studio) as place:
        projects = studio.index.entries("project")
        granted = (p for p in projects if authority.is_authorised(studio, p, "repo"))
        place.context = [repo for project in granted for repo in grants.repos_of(studio, project)]
        actor = place.commission(crew.DISPATCHER, role, query)
        session = place.converse(actor, commission.prompt(studio, actor), [place.folder("work")])
    return {
        **session._asdict(),
        "name": actor.name,
        "fault": session.fault or ("" if session.response else "it ended without a response"),
        "unconfined": bubblewrap.why_not() or None,
    }


def side_by_side(studio: Studio, jobs: Sequence[Callable[[Studio], None]]) -> None:
    """Each has a thread and a Studio of its own. A failure is raised once all have ended."""
    failures: list[Exception] = []

    def carry_out(job: Callable[[Studio], None]) -> None:
        try:
            with closing(Studio(studio.root, studio.tool)) as own:
                job(own)
        except Exception as error:  # noqa: BLE001 - raised again in the main thread
            failures.append(error)

    threads = [Thread(target=carry_out, args=(job,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    studio.refresh()
    if failures:
        raise failures[0]


@contextmanager
def holding(studio: Studio, name: str) -> Iterator[bool]:
    """Whether this machine's lock of that name was free. It goes with its process."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            lock = FileLock(journal.local_folder(studio.root) / "locks" / name, blocking=False)
            is_held = bool(held.enter_context(lock))
        except Timeout:
            is_held = False
        yield is_held


@contextmanager
def place_for(studio: Studio) -> Iterator["Place"]:
    """Its private folder is removed at the end, and stays after a crash for `abandoned`."""
    run = os.urandom(4).hex()
    with holding(studio, f"run-{run}"):
        place = Place(studio, run, Path(tempfile.mkdtemp(prefix="tropo-run-")).resolve())
        journal.replace_file(place.record / "open", os.fsencode(place.root))
        yield place
        place.clear()


def abandoned(studio: Studio) -> Iterator["Place"]:
    """The places of runs whose dispatcher died, with their edits already guarded."""
    for marker in sorted((studio.root / RUNS).glob("*/open")):
        with holding(studio, f"run-{marker.parent.name}") as is_free:
            if is_free and (stored := journal.contents(marker)):
                place = Place(studio, marker.parent.name, Path(os.fsdecode(stored)))
                guard.end(studio, guard.named_in_log(studio, crew.DISPATCHER), place.run)
                yield place
                place.clear()


class Place:
    """One run's private folder, and the programs that run in it."""

    def __init__(self, studio: Studio, run: str, root: Path) -> None:
        self.studio, self.run, self.root = studio, run, root
        self.record, self.work = studio.root / RUNS / run, root / "work"
        self.context: Sequence[Path] = ()  # what stays readable even under a temporary folder

    def folder(self, purpose: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.root))

    def commission(self, by: str, role: str, query: str, about: Sequence[str] = ()) -> Actor:
        studio, harness = self.studio, crew.harness(self.studio, role == crew.REVIEWER).name
        with studio.locked():
            actor = commission.start(
                studio, studio.actors.party(by), role, query, about, None, harness
            )
            (self.record / f"{actor.uid}.actor").touch()
        return actor

    def dismiss(self, actor: Actor, reason: str = "Its run has ended.") -> None:
        with self.studio.locked():
            commission.close(self.studio, actor, actor, reason)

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
        scrubbed = ["env", *(word for name in _WITHHELD for word in ("-u", name))]
        if bubblewrap.why_not():
            return scrubbed
        programs = [Path(sys.prefix), *map(Path, filter(os.path.isabs, os.get_exec_path()))]
        readable = [self.studio.root, Path.home(), *programs, *self.context, *fixed]
        confined = bubblewrap.wrapper(writable, readable, self._secrets())
        return [*confined, *scrubbed, "TMPDIR=/tmp"]

    def collect(self, branch: branches.Branch, message: str) -> None:
        """Bring each clone's work into its repository. A clone that will not go is kept whole."""
        faults = []
        for number, folder in enumerate(branch.folders(self.work)):
            if folder.is_dir() and (said := self._bring_back(branch, number, folder, message)):
                kept = shutil.move(folder, self.record / folder.name)
                faults.append(f"Its work could not be committed, and is in {kept}: {said}")
        if faults:
            raise Refused(" ".join(faults), "Copy what you want from there.")

    def _bring_back(self, branch: branches.Branch, number: int, folder: Path, message: str) -> str:
        """Returns what went wrong."""
        bundle = self.folder("bundle") / "branch.bundle"
        packing = branches.packing(branch.name, branch.bases[number]["commit"], message, bundle)
        environment = {**os.environ, **branches.identity(crew.EXECUTOR)}
        try:
            with tempfile.TemporaryFile() as output:
                confined = [*self.wrapper([folder, bundle.parent]), *packing]
                ending = processes.supervise(confined, folder, environment, output, 600)
                output.seek(0)
                said = output.read(400).decode(errors="replace").strip()
            if ending.exit_code:
                return ending.stopped or said or "it failed"
            branch.take(number, bundle)
        except (TropoError, OSError) as error:
            return explain(error).message
        return ""

    def review(
        self, folders: Sequence[Path], task: str, diff: str, checks: str = ""
    ) -> tuple[Session, crew.Review | None]:
        """By a fresh process, which is told only this and is offered no tool."""
        studio, out = self.studio, self.folder("scratch") / "review.json"
        reviewer = self.commission(crew.DISPATCHER, crew.REVIEWER, task.partition("\n")[0])
        prompt = crew_prompts.review_prompt(studio, reviewer.name, task, diff, checks, out)
        session, review = self.converse(reviewer, prompt, folders, out.parent), None
        with suppress(OSError):
            review = None if session.fault else crew.read_review(read_untrusted(out))
        if review:
            with studio.locked():
                verdict = "PASS" if review.passed else "FAIL"
                commission.respond(studio, reviewer, redacted(f"{verdict}: {review.account}"))
        return session, review

    def _secrets(self) -> list[Path]:
        studio = self.studio
        named = [*crew.presets(studio)["hidden"], *(studio.settings["hidden"] or ())]
        named += signatures.trust(studio).pin.get("key_files", ())
        named += (
            os.environ.get(name) for name in ("TROPO_KEY", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR")
        )
        paths = [studio.root / os.path.expanduser(name) for name in named if name]
        return [*paths, signatures.pin_folder(), studio.root / RUNS, studio.root / guard.SNAPSHOTS]

    @contextmanager
    def guarded(self) -> Iterator[list[Result]]:
        """A confined program cannot touch the Studio, so any edit then is a person's and stays."""
        reverted: list[Result] = []
        dispatcher = self.studio.actors.party(crew.DISPATCHER)
        if bubblewrap.why_not():
            guard.begin(self.studio, self.run)
        try:
            yield reverted
        finally:
            reverted += guard.end(self.studio, dispatcher, self.run)
            self.studio.refresh()

    def converse(
        self, actor: Actor, prompt: str, folders: Sequence[Path], scratch: Path | None = None
    ) -> Session:
        """One process of the harness, in the first folder. It can write to those and no others."""
        may_act = commissions.role_of(actor) != crew.REVIEWER
        harness = crew.harness(self.studio, reviewing=not may_act)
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
        with (
            self.guarded() as reverted,
            closing(Spool(scratch / "spool")) as spool,
            open(scratch / "prompt.md", "rb") as given,
            open(transcript, "wb") as output,
        ):
            ending = processes.supervise(
                [*wrapper, *command],
                folders[0],
                environment,
                output,
                crew.time_limit(self.studio),
                given,
                lambda: spool.serve(lambda asked: _relay(self.studio, actor, asked, may_act)),
            )
        fault = ending.stopped or (f"it exited with {ending.exit_code}" if ending.exit_code else "")
        if reverted:
            fault = f"it changed {', '.join(each['path'] for each in reverted)}, which was reverted"
        place = transcript.relative_to(self.studio.root).as_posix()
        said = (e for e in self.studio.log.history(actor.uid) if e["type"] == commissions.RESPONDED)
        response = next((event["data"]["body"] for event in said), None)
        return Session(fault, place, _cost(transcript, harness.cost), response)


def _filled(word: str, paths: dict[str, Path]) -> str:
    for name, path in paths.items():
        word = word.replace(name, str(path))
    return word


def _relay(studio: Studio, actor: Actor, request: Message, may_act: bool) -> Message:
    """This happens outside the run's sandbox, so only for tools that stay inside the vault."""
    name, argv = str(request["tool"]), [str(word) for word in request["argv"]]
    try:
        _require_relayed(studio, actor, name, argv, may_act)
    except TropoError as refusal:
        stated = json.dumps(failure(refusal.message, refusal.fix)) + "\n"
        shown = f"{refusal.message}\nFix: {refusal.fix}\n"
        out, err = (stated, "") if "--json" in argv else ("", shown)
        return {"status": refusal.exit_code, "out": out, "err": err}
    environment = {k: v for k, v in os.environ.items() if k not in _WITHHELD}
    environment |= {"TROPO_ACTOR": actor.uid, "TROPO_STUDIO": str(studio.root)}
    command = [sys.executable, str(studio.kernel / f"tools/{name}.py"), *argv]
    done = subprocess.run(
        command, env=environment, input=str(request["stdin"]).encode(), capture_output=True
    )
    out, err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return {"status": done.returncode, "out": out, "err": err}


def _require_relayed(
    studio: Studio, actor: Actor, name: str, argv: list[str], may_act: bool
) -> None:
    offered = crew.presets(studio)["relayed"] if may_act else []
    refusal = Refused(
        f"`{name}` is not offered to this run in that form.",
        f"It may use: {', '.join(offered) or 'no tool'}. Say in your response what else is needed.",
    )
    if not any(each.partition(" ")[0] == name for each in offered):
        raise refusal
    try:
        given = importlib.import_module(name).TOOL.parser().parse_args(argv, Arguments())
    except SystemExit:  # --help, which a run answers for itself
        raise refusal from None
    action = getattr(given, "command", None) or getattr(given, "action", None)
    is_waiting = any(word.partition("=")[0] in _WAITING for word in argv)
    if is_waiting or not {name, f"{name} {action}"} & set(offered):
        raise refusal
    if getattr(given, "actor", actor.name).casefold() not in (actor.name.casefold(), actor.uid):
        raise Refused(f"This run acts as {actor.name}, and as nobody else.", "Leave out --as.")
    if Path(getattr(given, "studio", studio.root)) != studio.root:
        raise Refused("This run reaches its own Studio only.", "Leave out --studio.")


def _cost(transcript: Path, key: str) -> float | None:
    """From the last line of JSON that gives it."""
    with open(transcript, "rb") as file:
        file.seek(max(0, transcript.stat().st_size - 2**20))
        for line in reversed(file.readlines()) if key else ():
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                cost: Any = json.loads(line)[key]
                return float(cost) if 0 <= cost < 10**6 else None
    return None


def describe(result: Result) -> str:
    note = f"\nIt ran unconfined: {result['unconfined']}." if result["unconfined"] else ""
    return f"{result['name']}: {result['response'] or 'no response'}{note}"


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
