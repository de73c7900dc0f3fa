"""Rest a harness that has met a limit, a failed login or an outage, and tell the owner once."""

from datetime import UTC, datetime, timedelta

from common.commit import commit
from common.studio import Studio
from common.verbs import worded
from errors import Call, Fix
from formats.credentials import redacted
from formats.streams.updates import Setback
from host import clock
from rules.agents import mail
from rules.work import unattended
from store import run_files
from store.run_files import Pause
from views import live_runs

_FIRST_WAIT, _LONGEST_WAIT = timedelta(minutes=5), timedelta(hours=1)
_LONGEST_RESET = timedelta(days=8)  # a weekly allowance; a later time is not believed
_IN_A_ROW = 3
_CAUSES = {
    "limit": "has reached a limit",
    "login": "is not logged in",
    "outage": "is not working",
}


def begin(
    studio: Studio, harness: str, cause: Setback, said: str, resets: float | None = None
) -> Pause:
    """Until the reset if that is known, and otherwise for twice as long as the last time."""
    with studio.locked():
        pauses, now = run_files.pauses(studio.root), clock.now()
        last = pauses.get(harness)
        if last and last["until"] > clock.timestamp(now):  # another run has met the same
            return last
        tries = last["tries"] + 1 if last else 1
        until = now + min(_FIRST_WAIT * 2 ** min(tries - 1, 10), _LONGEST_WAIT)
        if resets and now.timestamp() < resets < (now + _LONGEST_RESET).timestamp():
            until = datetime.fromtimestamp(resets, UTC)
        pause = Pause(
            harness=harness,
            cause=cause,
            said=redacted(" ".join(said.split()))[:300],
            since=last["since"] if last else clock.timestamp(now),
            until=clock.timestamp(until),
            tries=tries,
        )
        run_files.save_pauses(studio.root, {**pauses, harness: pause})
        if not last or last["cause"] != cause:
            _tell_principals(studio, pause)
    return pause


def suspect(studio: Studio, harness: str, said: str) -> None:
    """If it has failed at once on several tasks in a row, they are not the cause."""
    ends = studio.log.of_type(unattended.FINISHED)[-_IN_A_ROW:]
    idle = (end for end in ends if not end["data"].get("branch"))
    if len({e["subject"] for e in idle if e["data"].get("stillborn") == harness}) == _IN_A_ROW:
        begin(studio, harness, "outage", said)


def lift(studio: Studio, harness: str) -> None:
    if harness in run_files.pauses(studio.root):
        with studio.locked():
            pauses = run_files.pauses(studio.root)
            pauses.pop(harness, None)
            run_files.save_pauses(studio.root, pauses)


def in_force(studio: Studio, *harnesses: str) -> Pause | None:
    return next((each for each in live_runs.paused(studio) if each["harness"] in harnesses), None)


def account(pause: Pause) -> str:
    until = datetime.fromisoformat(pause["until"]).astimezone()
    return (
        f"The harness {pause['harness']} {_CAUSES[pause['cause']]}, and is paused until "
        f'{until:%Y-%m-%d %H:%M %Z}. It said: "{pause["said"]}"'
    )


def remedy(pause: Pause) -> str:
    sooner = Call("dispatch", "--unpause", by_person=True)
    if pause["cause"] != "login":
        return Fix("Its work goes on at the first dispatch after that. To try now: ", sooner, ".")
    entry = Call("schedule", "config", "cron", by_person=True)
    return Fix(
        *("Log in to it, and run ", sooner, ". If the login is a variable, "),
        *(entry, " saves it for scheduled runs."),
    )


def _tell_principals(studio: Studio, pause: Pause) -> None:
    sender = studio.actors.party(unattended.DISPATCHER)
    body = f"{account(pause)} {worded(remedy(pause))}"
    for person in studio.actors.principals():
        commit(studio, [], mail.message(sender, person, body, data={"paused": pause["harness"]}))
