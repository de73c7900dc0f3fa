"""A plan as its owner judges it: each task, what it waits for, and what deserves a second look."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from common.studio import Studio
from errors import BadInput
from formats.plans import CHANGES_TESTS, introduction
from ops import planning
from rules.work import grants, plans, unattended
from rules.work.marks import Flag, flag
from rules.work.plans import Proposed
from store.entry import Entry


class PlannedCheck(TypedDict):
    command: str
    passes_already: bool | None  # None if it has not been tried


class PlannedTask(TypedDict):
    number: str
    uid: str | None  # once the plan is approved
    title: str
    criteria: list[str]
    checks: list[PlannedCheck]
    after: list[str]  # numbers, and the uids of tasks that exist
    owner: str  # empty if any agent may claim it
    priority: str
    tags: list[str]
    grant: str  # how far an unattended run would take it; empty unless it is the executor's
    may_change_tests: bool
    text: str


class ShownPlan(TypedDict):
    project: tuple[str, str] | None  # uid and title
    hash: str  # for `edit --seen`
    introduction: str
    tasks: list[PlannedTask]
    titles: dict[str, str]  # of the tasks outside it that it waits for
    flags: list[Flag]
    notes: list[str]


def of_plan(studio: Studio, plan: Entry) -> ShownPlan:
    """It runs no check."""
    body = studio.body(plan)
    shown = ShownPlan(
        project=None, hash=plan.hash, introduction=body, tasks=[], titles={}, flags=[], notes=[]
    )
    try:
        project, proposed = plans.project_of(studio, plan), plans.proposed(studio, plan)
    except BadInput as error:
        return {**shown, "notes": [f"{error.message} {error.fix}"]}
    made = plans.made(studio, plan)
    tried = planning.Rehearsal({}) if made else planning.rehearsal(studio, plan)
    if tried is None:
        shown["notes"].append("Its checks have not been tried yet.")
    elif tried.why_not:
        shown["notes"].append(f"Its checks were not tried, as {tried.why_not.rstrip('.')}.")
    passes = tried.passes if tried else {}
    tasks = [
        _task(studio, project, each, made.get(each.number), passes.get(each.number))
        for each in proposed
    ]
    outside = (studio.index.find(uid) for task in tasks for uid in task["after"] if len(uid) == 8)
    return {
        **shown,
        "project": (project.uid, project.title),
        "introduction": introduction(body),
        "tasks": tasks,
        "titles": {entry.uid: entry.title for entry in outside if entry},
        "flags": list(_flags(tasks)),
    }


def _task(
    studio: Studio, project: Entry, task: Proposed, uid: str | None, passes: list[bool] | None
) -> PlannedTask:
    fields = task.fields
    owner, tags = fields.get("owner", ""), fields.get("tags", [])
    return {
        "number": task.number,
        "uid": uid,
        "title": task.title,
        "criteria": fields["acceptance_criteria"],
        "checks": [
            {"command": command, "passes_already": passes[at] if passes else None}
            for at, command in enumerate(fields.get("checks", ()))
        ],
        "after": fields.get("depends_on", []),
        "owner": owner,
        "priority": fields.get("priority", ""),
        "tags": tags,
        "grant": _level(studio, project, tags) if owner.lower() == unattended.EXECUTOR else "",
        "may_change_tests": CHANGES_TESTS in fields,
        "text": task.text,
    }


def _level(studio: Studio, project: Entry, tags: list[str]) -> str:
    """Approving vouches for the tags, so the grant that they choose is shown."""
    with suppress(ValueError):
        if project.text("autonomy"):
            return grants.level_for(grants.clauses_of(studio, project), tags)
    return grants.NONE


def _flags(tasks: list[PlannedTask]) -> Iterator[Flag]:
    """A suite that passes beside a check that fails is as it should be, and is only marked."""
    concerns = {
        "may-change-tests": (
            [task for task in tasks if task["may_change_tests"]],
            "Changed or removed tests will not hold the work of {}.",
        ),
        "passes-already": (
            [t for t in tasks if t["checks"] and all(c["passes_already"] for c in t["checks"])],
            "Every check of {} passes before any work is done.",
        ),
        "no-checks": ([task for task in tasks if not task["checks"]], "No command checks {}."),
    }
    for name, (found, message) in concerns.items():
        if found:
            which = f"task{'s' if found[1:] else ''} {', '.join(t['number'] for t in found)}"
            yield flag(name, message.format(which), holds=False)


def rows(plan: ShownPlan) -> Iterator[tuple[str, str]]:
    """Label and text, for a terminal."""
    if plan["project"]:
        yield "Project", '{} "{}"'.format(*plan["project"])
    if plan["introduction"]:
        yield "Says", plan["introduction"]
    for task in plan["tasks"]:
        yield f"Task {task['number']}", "\n".join(_lines(task, plan["titles"]))


def _lines(task: PlannedTask, titles: dict[str, str]) -> Iterator[str]:
    yield f"{task['title']} ({task['uid']})" if task["uid"] else task["title"]
    if task["after"]:
        names = (f'{each} "{titles[each]}"' if each in titles else each for each in task["after"])
        yield f"after: {', '.join(names)}"
    yield from (f"must:  {criterion}" for criterion in task["criteria"])
    marks = {True: "  (passes already)", False: "  (fails now)", None: ""}
    for check in task["checks"]:
        yield f"check: {check['command']}{marks[check['passes_already']]}"
    facts = [
        task["owner"] or "any agent",
        task["grant"] and f"autonomy {task['grant']}",
        task["priority"] and f"{task['priority']} priority",
        *(f"#{tag}" for tag in task["tags"]),
        "MAY CHANGE TESTS" if task["may_change_tests"] else "",
    ]
    yield f"for:   {', '.join(filter(None, facts))}"
    if task["text"]:
        yield task["text"]
