"""Prove a harness with one author and one reviewer, in a throwaway repository."""

from contextlib import suppress
from typing import NamedTuple

from common.studio import Studio
from crew import harnesses, pausing, places, reviews, roles, sessions
from crew.branches import Repository
from host.spool import read_untrusted
from ops import commissioning
from rules.work.unattended import EXECUTOR, FAILED

_TASK = "Create the file hello.txt, holding the one word hello. Then respond."


class Smoked(NamedTuple):
    steps: dict[str, bool]  # whether each went well
    transcripts: list[str]
    fault: str  # of the last session


def run(studio: Studio) -> Smoked:
    with places.place_for(studio) as place:
        folder = place.folder("work")
        Repository(folder).git("init", "--quiet")
        author = place.commission(EXECUTOR, EXECUTOR, _TASK)
        place.live.begin(None, "Smoke test", EXECUTOR, harnesses.name_of(studio))
        first = sessions.converse(place, author, commissioning.prompt(studio, author), [folder])
        made = b""
        with suppress(OSError):
            made = read_untrusted(folder / "hello.txt")
        steps = {
            "the harness ran": not first.fault,
            "it wrote a file": made.strip().lower() == b"hello",
            "it reached the Studio": bool(first.response),
        }
        held = [first]
        if all(steps.values()):
            diff = "--- /dev/null\n+++ b/hello.txt\n+hello"
            second, review = reviews.ask(place, [folder], _TASK, diff)
            steps["a reviewer left a readable review"] = review is not None
            held.append(second)
        place.live.end("done" if all(steps.values()) else FAILED)
        roles.record_cost(place, EXECUTOR)
        for session in held:
            if not session.fault:
                pausing.lift(studio, session.harness)
    return Smoked(steps, [session.transcript for session in held], held[-1].fault)
