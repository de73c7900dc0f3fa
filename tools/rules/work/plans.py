"""A plan's tasks are only text until a principal approves it, which creates them."""

from collections.abc import Iterator
from typing import NamedTuple

from common.studio import Studio
from errors import BadInput, Call, Fix, Objection
from rules import ERROR, FileCheck, Problem, Write
from rules.agents import commissions
from rules.authority import principals
from rules.work import unattended
from store.actors import COMMISSION
from store.entry import VAULT, Entry, Fields

PLAN, PLANNER = "work-plan", "planner"
ANYONE = "anyone"


class Proposed(NamedTuple):
    """A task as approval would make it. Its `depends_on` may hold the numbers of others."""

    number: str
    title: str
    fields: Fields
    text: str


def project_of(studio: Studio, plan: Entry) -> Entry:
    parents = [studio.index.find(uid) for uid in plan.texts("member_of")]
    project = parents[0] if len(parents) == 1 else None
    if project is None or project.type != "project" or project.area != VAULT:
        fix = "Give it `--set member_of=PROJECT`."
        raise BadInput("A plan must be a member of one project.", fix)
    return project


def proposed(studio: Studio, plan: Entry, body: str | None = None) -> list[Proposed]:
    """With what they take from the project. Raises BadInput if the plan cannot be read."""
    from formats import plans

    project, found = project_of(studio, plan), []
    default_owner = unattended.EXECUTOR if project.text("autonomy") else ANYONE
    for draft in plans.tasks_in(studio.body(plan) if body is None else body):
        fields: Fields = {"member_of": [project.uid], **draft.fields}
        for name in {"owner", "priority", plans.CHANGES_TESTS} & fields.keys():
            fields[name] = fields[name][0]
        if fields.setdefault("owner", default_owner).lower() == ANYONE:
            del fields["owner"]
        if "checks" not in fields and (command := usual_checks(studio, project)):
            fields["checks"] = command
        found.append(Proposed(draft.number, draft.title, fields, draft.text))
    return found


def readable(studio: Studio, entry: Entry) -> list[Proposed]:
    """Nothing for a plan that cannot be read, and for any other entry."""
    try:
        return proposed(studio, entry) if entry.type == PLAN else []
    except BadInput:
        return []


def usual_checks(studio: Studio, project: Entry) -> list[str]:
    command = project.texts("test_command")
    return command if command and principals.is_authorised(studio, project, "test_command") else []


def made(studio: Studio, plan: Entry) -> dict[str, str]:
    """The uid of each task that its approval created, by number."""
    act = principals.last_act(studio, plan.uid, principals.APPROVED)
    return dict(act["data"].get("tasks", {})) if act else {}


def is_open(studio: Studio, entry: Entry) -> bool:
    return entry.type == PLAN and not made(studio, entry)


def planners_only_plan(studio: Studio, write: Write) -> Iterator[Objection]:
    """A task that it created or changed itself could run before anyone had approved it."""
    actor, entry = write.actor, write.before or write.after
    is_planner = actor.kind == COMMISSION and commissions.role_of(actor) == PLANNER
    if is_planner and (entry.type != PLAN or entry.text("created_by") != actor.name):
        hand_in = Call("create", PLAN, "TITLE", "--body", "-")
        message = f"{actor.name} may write its own plan, and nothing else."
        yield Objection(message, Fix("Put it in the plan: ", hand_in, "."))


def unreadable(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if entry.type == PLAN and entry.status == "proposed":
        from formats import plans

        try:
            plans.tasks_in(plans.on_its_lines(text))
        except BadInput as error:
            yield Problem(entry.path, error.message.rstrip("."), error.fix, error.line)


GUARDS = [planners_only_plan]
CHECKS = [FileCheck("plan.unreadable", ERROR, "A plan's tasks cannot be read", unreadable)]
