"""Keep the crew going: sleep until the Studio changes or a time comes, and start what is due.

It only looks. Each piece of work has a thread, and takes the locks that it would take by hand.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from threading import Event, Thread
from time import monotonic, sleep
from typing import NamedTuple

from common import resident
from common.studio import Studio
from crew import (
    answering,
    awaiting,
    choosing,
    concurrency,
    dispatcher,
    entry_work,
    harnesses,
    machines,
    recovering,
    settling,
    ticking,
    tidying,
)
from crew.live import Listener
from crew.recording import DEFERRED, RunResult
from errors import TropoError, explain
from host import clock, files, processes
from rules.process import jobs
from rules.work import dispatching, proposals, run_settings, unattended, waking
from store import notices
from views import live_runs

# Nothing tells of a claim that lapses, a new day, a mended repository or a machine that slept.
LONGEST_SLEEP = timedelta(minutes=1)
_LEFT_TO_ACCEPT = timedelta(seconds=2)  # which lands the work itself, and says how that went
_BETWEEN_REQUESTS = timedelta(minutes=3)  # looks at the pull requests, while any is open
_REST_PER_LOOK, _LONGEST_REST_SECONDS = 3, 2
_BETWEEN_SWEEPS = timedelta(hours=1)
_LOOKS_A_LEASE = 10  # at the remote, where machines share the work


class Reports(NamedTuple):
    """Any thread may call them."""

    progress: Listener | None
    run: Callable[[RunResult], None]
    job: Callable[[ticking.JobRun], None]
    reply: Callable[[answering.Answered], None]
    trouble: Callable[[TropoError], None]


class Supervisor:
    def __init__(self, studio: Studio, reports: Reports) -> None:
        self._studio, self._reports = studio, reports
        self._woken = Event()
        self._busy: dict[str, Event] = {}  # by the work's name; set when it has ended
        self._numbers = count()
        self._settle_at: dict[tuple[str, dispatching.Ruling], datetime] = {}  # by decision
        self._sync_at = self._ask_at = clock.now()
        self._sweep_at = clock.now() + LONGEST_SLEEP
        self._troubles: set[str] = set()
        self._kernel = self._kernel_now()

    def watch(self) -> None:
        """Returns once the kernel has been updated and no work is left running on the old one.

        Ctrl-C is raised when the runs have put their work away.
        """
        resident.watch(self._studio)
        Thread(target=self._listen, daemon=True).start()
        try:
            while True:
                self._woken.clear()
                self._busy = {name: end for name, end in self._busy.items() if not end.is_set()}
                times = [clock.now() + LONGEST_SLEEP]
                if self._kernel_now() == self._kernel:
                    times += self._look_and_rest()
                elif not self._busy:
                    return
                self._woken.wait(max(0, (min(times) - clock.now()).total_seconds()))
        except KeyboardInterrupt:
            concurrency.INTERRUPTED.set()
            for ended in self._busy.values():
                ended.wait()
            raise

    def _kernel_now(self) -> bytes | None:
        return files.contents(self._studio.kernel / "MANIFEST.json")

    def _listen(self) -> None:
        try:
            asyncio.run(notices.follow(self._studio.root, self._woken.set))
        except OSError as error:
            message = f"Changes are noticed only once a minute: {error}."
            self._complain(TropoError(message, "Mend that, and start it again."))

    def _look_and_rest(self) -> list[datetime]:
        """Busy runs write all the time, and looking after each write would take a whole core."""
        begun = monotonic()
        times = self._look()
        if self._busy:
            sleep(min(_REST_PER_LOOK * (monotonic() - begun), _LONGEST_REST_SECONDS))
        return times

    def _look(self) -> list[datetime]:
        """Start what is due. Returns the times at which more will be."""
        studio, times = self._studio, []
        for step in (
            self._look_at_remote,
            self._look_at_tasks,
            self._look_at_mail,
            self._look_at_answers,
            self._look_at_requests,
            self._look_at_jobs,
        ):
            try:
                times += step()
            except Exception as error:  # noqa: BLE001 - a file half edited must not end the crew
                self._complain(error)
        studio.close()  # the index may be replaced while it sleeps
        return times

    def _look_at_remote(self) -> list[datetime]:
        if not run_settings.any_pushes(self._studio):
            return []
        if self._sync_at <= clock.now():
            self._start("sync", self._sync)
            self._sync_at = clock.now() + self._lease() / _LOOKS_A_LEASE
        return [self._sync_at]

    def _lease(self) -> timedelta:
        return timedelta(seconds=machines.lease_seconds(self._studio))

    def _look_at_tasks(self) -> list[datetime]:
        studio = self._studio
        if live_runs.orphaned(studio) or entry_work.strays(studio):
            self._start("recover", lambda own: self._report(recovering.recover(own)))
        if reserved := choosing.reserve(studio):
            with reserved.places as places:  # given up again if a harness is lacking
                harnesses.chosen(studio)
                harnesses.chosen(studio, reviewing=True)
                run = partial(self._run_task, reserved=reserved._replace(places=places.pop_all()))
            self._start(f"run-{next(self._numbers)}", run)
        return [datetime.fromisoformat(pause["until"]) for pause in live_runs.paused(studio)]

    def _look_at_mail(self) -> list[datetime]:
        if answering.due(self._studio):
            self._start(f"reply-{next(self._numbers)}", self._reply)
        if any(answering.untold(self._studio)):
            self._start("tell", self._tell)
        for summons in waking.summonses(self._studio):
            harnesses.chosen(self._studio, agent=summons.agent)  # to say so, if it cannot start
        return []

    def _look_at_answers(self) -> list[datetime]:
        studio, now, waiting = self._studio, clock.now(), {}
        for uid in unattended.queued(studio):
            if answer := dispatching.answer(studio, uid):
                first = now + _LEFT_TO_ACCEPT if answer.is_yes else now
                time = self._settle_at.get((uid, answer), first)
                if time <= now:
                    self._start(f"settle-{uid}", partial(self._settle, uid=uid))
                    time = now + settling.wait_before_retry(studio, uid)
                waiting[uid, answer] = time
        self._settle_at = waiting
        if self._sweep_at <= now or any(dispatching.overtaken(studio)):
            self._start("tidy", self._tidy)
            self._sweep_at = now + _BETWEEN_SWEEPS
        return list(waiting.values())

    def _look_at_requests(self) -> list[datetime]:
        if not proposals.awaited(self._studio):
            return []
        if self._ask_at <= clock.now():
            self._start("requests", self._ask_github)
            self._ask_at = clock.now() + _BETWEEN_REQUESTS
        return [self._ask_at]

    def _look_at_jobs(self) -> list[datetime]:
        studio, times = self._studio, []
        for job in jobs.listed(studio):
            if job.text("role") == unattended.EXECUTOR:  # whose work never waits for a time here
                continue
            if (time := jobs.next_time(studio, job)) and time > clock.now():
                times.append(time)
            elif time:
                self._start(f"job-{job.uid}", partial(self._run_job, uid=job.uid))
        return times

    def _start(self, name: str, work: Callable[[Studio], bool]) -> None:
        """`work` says whether it did anything. If not, looking again at once would only spin."""
        if name in self._busy:
            return
        ended = self._busy[name] = Event()

        def carry_out() -> None:
            has_acted = False
            processes.WHY_STOP.set(_why_stop)
            try:
                with closing(self._studio.for_another_thread()) as own:
                    has_acted = work(own)
            except Exception as error:  # noqa: BLE001 - it is tried again, and the rest goes on
                self._complain(error)
            ended.set()
            if has_acted:
                self._troubles.clear()
                self._woken.set()

        Thread(target=carry_out, daemon=True).start()

    def _run_task(self, studio: Studio, reserved: choosing.Reserved) -> bool:
        allowance, progress = dispatcher.Allowance(1), self._reports.progress
        with reserved.places:
            result = dispatcher.one_run(studio, None, allowance, progress, reserved)
        return self._report([result] if result else [])

    def _sync(self, studio: Studio) -> bool:
        machines.sync(studio)
        return self._report(recovering.recover(studio))

    def _ask_github(self, studio: Studio) -> bool:
        has_acted = False
        for result in awaiting.look(studio):
            if result["outcome"] == DEFERRED:
                self._complain(TropoError(result["why"], "It is tried again in a few minutes."))
            else:
                has_acted = self._report([result])
        return has_acted

    def _reply(self, studio: Studio) -> bool:
        answered = answering.answer_one(studio, self._reports.progress)
        if answered:
            self._reports.reply(answered)
        return bool(answered)

    def _tell(self, studio: Studio) -> bool:
        answering.tell_open_generations(studio)
        return False

    def _settle(self, studio: Studio, uid: str) -> bool:
        """What another process or machine is carrying out has no reason, and is no news."""
        results = settling.settle(studio, uid)
        return self._report(each for each in results if each["outcome"] != DEFERRED or each["why"])

    def _tidy(self, studio: Studio) -> bool:
        with studio.locked():
            settling.archive_overtaken(studio)
        tidying.sweep(studio)
        return False

    def _run_job(self, studio: Studio, uid: str) -> bool:
        ran = ticking.run_if_due(studio, uid)
        if ran and ran["outcome"] != ticking.IDLE:
            self._reports.job(ran)
        return bool(ran)

    def _report(self, results: Iterable[RunResult]) -> bool:
        ended = list(results)
        for result in ended:
            self._reports.run(result)
        return bool(ended)

    def _complain(self, error: Exception) -> None:
        """Once, and not at every look."""
        trouble = explain(error)
        if trouble.message not in self._troubles:
            self._troubles.add(trouble.message)
            self._reports.trouble(trouble)


def _why_stop() -> str:
    return "the supervisor was stopped" if concurrency.INTERRUPTED.is_set() else ""
