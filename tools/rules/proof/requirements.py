"""What a piece of work must meet, and who may change that."""

import json
from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import ERROR, Check, Problem, Write
from rules.proof import independence
from rules.work import worklog
from store.entry import Entry, Fields


def unusable(studio: Studio, entry: Entry) -> Iterator[Objection]:
    """An item that was passed over in silence would count as met."""
    adopt = Call("adopt", by_person=True)
    fix = Fix(
        f"Put it in quotes in {entry.path}; if it is claimed, a principal then runs ", adopt, "."
    )
    if entry.fields.get("checks"):
        for check in _negations(studio.text(entry)):
            yield Objection(f"The check `{check}` cannot be used: YAML drops its bare `!`.", fix)
    for name in ("checks", "deliverables"):
        stated = entry.fields.get(name)
        items = stated if isinstance(stated, list) else [stated]
        for item in filter(None, items):
            if not isinstance(item, str) or not item.strip() or "\0" in item:
                yield Objection(
                    f"`{name}` of {entry.label} holds {json.dumps(item)}, which cannot be used.",
                    fix,
                )


def _negations(text: str) -> Iterator[str]:
    """The checks whose `!` was read as a YAML tag, so that they would test the opposite."""
    if "!" not in text:
        return
    from formats import frontmatter

    document = frontmatter.parse(text, with_nodes=True)
    offset = document.span[0] if document.span else 0
    for key, (_, node) in document.nodes.items():
        if frontmatter.field_name(key) == "checks":
            items = node.value if node.id == "sequence" else [node]
            for item in items:
                typed = text[offset + item.start_mark.index : offset + item.end_mark.index]
                if typed.startswith("!"):
                    yield typed


def changed_by_hand(studio: Studio, task: Entry) -> list[str]:
    """The fields that a hand changed after the work was claimed or closed, and the safeguards
    that one lifted at any time."""
    story = worklog.story(studio, task)
    if not (story.workers or story.closing) or (story.imported and not story.workers):
        raised = (name for name in worklog.FLAGS if story.required.get(name) is True)
        return [name for name in raised if task.fields.get(name) is not True]
    differing = [
        name
        for name in worklog.REQUIREMENTS
        if (task.fields.get(name) or None) != (story.required.get(name) or None)
    ]
    if not differing:
        return []
    now = worklog.recorded_requirements(task)  # long values are compared by their hash
    return [name for name in differing if now[name] != story.required.get(name)]


def loosened_by_hand(studio: Studio, task: Entry) -> Fields:
    """Before the claim: the lists, as a tool recorded them, of which a hand has since dropped or
    reworded an item. Adding one loosens nothing."""
    recorded, now = worklog.story(studio, task).required, worklog.recorded_requirements(task)
    found = {}
    for name in ("acceptance_criteria", "checks", "deliverables"):
        was = recorded.get(name)
        is_kept = isinstance(was, list) and all(item in task.texts(name) for item in was)
        if was and was != now[name] and not is_kept:
            found[name] = was
    return found


def as_claimed(studio: Studio, task: Entry) -> Iterator[Objection]:
    for name in changed_by_hand(studio, task):
        yield Objection(f"`{name}` of {task.label} was changed by hand.", _undo(task))


def _undo(task: Entry) -> Fix:
    show, adopt = Call("show", task.uid), Call("adopt", by_person=True)
    return Fix("Put it back as ", show, " records it, or have a principal run ", adopt, ".")


def requirements_stay(studio: Studio, write: Write) -> Iterator[Objection]:
    """Whoever does the work does not get to say what it must be."""
    task, actor = write.before, write.actor
    if task is None or not worklog.is_work(studio, task):
        return
    for name in filter(write.changes, worklog.REQUIREMENTS):
        story = worklog.story(studio, task)
        if task.status == write.after.status == "done" and story.closing:
            if worklog.recorded_requirements(write.after)[name] != (
                story.required.get(name) or None
            ):
                reopen = Call("transition", task.uid, "accepted")
                fix = Fix("Reopen it with ", reopen, "; it will need a new pass.")
                yield Objection(f"{task.label} is done, so its `{name}` cannot change.", fix)
        elif actor.principal or independence.is_own(studio, actor, task):
            continue
        elif _anyone_may_add(task, write.after, name, is_begun=bool(story.workers)):
            if name in changed_by_hand(studio, task):  # adding would record the hand edit too
                yield from as_claimed(studio, task)
        elif actor.uid != story.creator or any(
            independence.apart_from(studio, actor, story.workers, task.label)
        ):
            yield Objection(
                f"{actor.name} may not change the `{name}` of {task.label}.",
                "Ask a principal, or whoever created the task if they did not work on it.",
            )


def _anyone_may_add(before: Entry, after: Entry, name: str, is_begun: bool) -> bool:
    """A safeguard or a deliverable can be added at any time, and the rest until work begins."""
    if after.fields.get(name) is True:
        return True
    if is_begun and name != "deliverables":
        return False
    if not before.fields.get(name):
        return True
    if name in worklog.FLAGS or not after.fields.get(name):
        return False
    return all(item in after.texts(name) for item in before.texts(name))


def moved_goalposts(studio: Studio) -> Iterator[Problem]:
    tasks = worklog.in_status(studio, "done", *worklog.HELD)
    worklog.stories(studio, tasks)
    for task in tasks:
        for name in changed_by_hand(studio, task):
            message = f"`{name}` was changed by hand from what the work began with"
            yield Problem(task.path, message, _undo(task), name)


GUARDS = [requirements_stay]
CHECKS = [
    Check(
        "task.requirements-changed",
        ERROR,
        "What a task requires was changed by hand after its claim",
        moved_goalposts,
    ),
]
