"""What the log holds against a piece of work, and who may close it all the same."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from common.studio import Studio
from errors import Call, Fix, Objection
from rules.authority import principals
from rules.proof import dodging, receipts
from rules.work import worklog
from rules.work.marks import Flag, flag
from store.entry import Entry
from store.events import Logged

PASSED_BEFORE = "passed-before"  # the one flag that someone's judgment of the criteria answers


class Overruling(NamedTuple):
    """A principal was shown these flags, and accepts the work."""

    by: str
    flags: list[Flag]


def recorded(studio: Studio, task: Entry, tried: Sequence[Flag] | None = None) -> list[Flag]:
    """`tried` is what trials found that have no receipt yet."""
    story = worklog.story(studio, task)
    found = list(story.hand_in["flags"]) if story.hand_in else []
    if tried is None:
        tried = of_trials(studio, task) or []
    found += tried
    found += _of_requirements(studio, task)
    if not task.texts("checks"):
        message = "It has no checks, so it rests on the word of whoever judges it."
        found.append(flag("no-checks", message, holds=False))
    if any(event["data"].get("judged") == "pass" for event in _current_receipts(studio, task)):
        found = [
            {**each, "holds": False} if each["id"] == PASSED_BEFORE else each for each in found
        ]
    return sorted(found, key=lambda each: each["id"] == PASSED_BEFORE)  # graver ones explain it


def of_trials(studio: Studio, task: Entry) -> list[Flag] | None:
    """None if no receipt has tried the work against its present checks."""
    current = _current_receipts(studio, task)
    return current[-1]["data"].get("flags", []) if current else None


def _current_receipts(studio: Studio, task: Entry) -> list[Logged]:
    criteria = receipts.criteria_hash(task)
    written = worklog.story(studio, task).receipts
    return [
        e for e in written if e["data"]["criteria"] == criteria and receipts.is_genuine(studio, e)
    ]


def _of_requirements(studio: Studio, task: Entry) -> Iterator[Flag]:
    story = worklog.story(studio, task)
    hands = worklog.non_people(studio, story.workers)
    if not hands or story.is_from_before_marks:
        return

    def edited(name: str, message: str) -> Flag:
        line = studio.index.line_of(task.path, name)
        return flag("requirements-edited", message, task.path, line)

    for name in ("acceptance_criteria", "checks", "deliverables"):
        settings = principals.settings_of(studio, task.uid, name)
        last = settings[-1][1] if settings else None
        if last and last["clock"] > story.began_at > 0 and principals.stands(studio, last):
            continue  # a principal has had the last word since
        if name in story.retyped:
            was = json.dumps(story.retyped[name], ensure_ascii=False)
            yield edited(name, f"`{name}` was changed by hand before the claim. It was {was}.")
        elif name == "checks" and last and last["actor"] in hands - {story.creator}:
            yield edited(name, f"{last['actorname']} changed its `checks`, and then took it up.")
    if project := dodging.left_project(studio, task):
        message = f"It was to be done in the project {project}, and was moved out of it."
        yield edited("member_of", message)


def holding(found: Iterable[Flag]) -> list[Flag]:
    return [each for each in found if each["holds"]]


def ids(found: Iterable[Flag]) -> list[str]:
    return list(dict.fromkeys(each["id"] for each in found))


def beyond(found: Iterable[Flag], shown: Iterable[Flag]) -> list[Flag]:
    """Those that hold, and are not among the shown."""
    known = {(each["id"], each["path"]) for each in shown}
    return [each for each in holding(found) if (each["id"], each["path"]) not in known]


def place_of(found: Flag) -> str:
    return ":".join(str(part) for part in (found["path"], found["line"]) if part)


def as_text(found: Flag) -> str:
    place = f" at {place_of(found)}" if found["path"] else ""
    return f"{found['id']}{place}: {found['message']}"


@contextmanager
def overruled(studio: Studio, task: Entry, overruling: Overruling | None) -> Iterator[None]:
    """While the write that closes the task is judged."""
    studio.answers[overruled, task.uid] = overruling.flags if overruling else []
    try:
        yield
    finally:
        studio.answers.pop((overruled, task.uid), None)


def objections(studio: Studio, task: Entry, found: Iterable[Flag]) -> Iterator[Objection]:
    for each in beyond(found, studio.answers.get((overruled, task.uid), ())):
        review = Call("accept", by_person=True)
        if each["id"] == PASSED_BEFORE:
            judge = Call("verify", task.uid, "--verdict", "pass", "--evidence", "TEXT")
            fix = Fix("Someone who did not do the work judges its criteria: ", judge, ".")
        else:
            again = Call("transition", task.uid, "review")
            fix = Fix("Mend it and run ", again, ", or leave it for a principal's ", review, ".")
        yield Objection(f"{task.label} is held by {as_text(each)}", fix)
