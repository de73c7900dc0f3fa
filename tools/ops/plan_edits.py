"""Change one task of a plan, as `edit` changes an entry."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from common.studio import Studio
from errors import BadInput
from formats import plans
from formats.plans import Draft
from rules.work.plans import PLAN
from store.entry import Entry


class Edits(NamedTuple):
    """The first three are KEY=VALUE."""

    set: list[str]
    add: list[str]
    remove: list[str]
    body: str | None
    append: str | None
    drop: bool


def applied(studio: Studio, plan: Entry, number: str, edits: Edits) -> str:
    """The plan's new body. A number that it lacks is a new task."""
    if plan.type != PLAN:
        raise BadInput(f"{plan.label} is not a {PLAN}.", "Leave out --task.")
    if not re.fullmatch("[0-9]{1,4}", number):
        raise BadInput(f"{number!r} is not a task's number.", "Give the one in its heading.")
    body, number = studio.body(plan), str(int(number))
    draft = plans.find(body, number)
    if draft is None and (edits.drop or "title" not in dict(_pairs(edits.set))):
        fix = "To add it, give `--set title=…` and `--set must=…`."
        raise BadInput(f"{plan.label} has no task {number}.", fix)
    if draft and edits.drop:
        return plans.without_task(body, draft)
    return plans.with_task(body, _changed(draft or Draft(number, "", {}, ""), edits))


def _changed(draft: Draft, edits: Edits) -> Draft:
    fields = {**draft.fields, "title": [draft.title]}
    fields |= {name: [] for name, _ in _pairs(edits.set)}
    for name, value in _pairs([*edits.set, *edits.add]):
        fields[name] = [*fields.get(name, ()), value]
    for name, value in _pairs(edits.remove):
        fields[name] = [each for each in fields.get(name, ()) if each != value]
    text = draft.text if edits.body is None else edits.body.replace("\r\n", "\n")
    if edits.append:
        text += f"\n\n{edits.append}"
    return Draft(draft.number, " ".join(fields.pop("title")), fields, text)


def _pairs(given: list[str]) -> Iterator[tuple[str, str]]:
    for pair in given:
        label, equals, value = pair.partition("=")
        name = "title" if label == "title" else plans.field_named(label)
        if not (name and equals):
            fix = "It has title, must, check, after, owner, priority, tags and may_change_tests."
            raise BadInput(f"{pair!r} is not KEY=VALUE for a task of a plan.", fix)
        yield name, value
