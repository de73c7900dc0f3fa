"""Short-lived specialists: their roles, who may start and close them, and their records."""

from collections.abc import Iterator
from datetime import timedelta

from common.studio import Studio
from errors import BadInput, Call, Fix, Objection
from host import clock
from rules import ERROR, WARNING, Check, Problem, Write
from store.actors import COMMISSION, REGISTERED, SHUT_DOWN
from store.entry import VAULT, Entry
from store.events import Actor
from store.queries import agent_records
from store.queries.work import subjects_of

QUERIED, RESPONDED = "tropo.commission.queried", "tropo.commission.responded"
OVERDUE_HOURS = 24


def role(studio: Studio, name: str) -> Entry:
    roles = studio.index.named("role")
    wanted = name.strip().lower().removeprefix("sa.").replace(" ", "-")
    found = next((entry for known, entry in roles.items() if known.lower() == wanted), None)
    if found is None:
        fix = f"Use one of {', '.join(roles)}, or write vault/roles/NAME.md."
        raise BadInput(f"There is no role named {name!r}.", fix)
    return found


def role_of(specialist: Actor) -> str:
    """A commission is named ROLE-UID when it is registered, so no edit can change its role."""
    return specialist.name.rpartition("-")[0]


def may_start(actor: Actor, wanted: Entry) -> Iterator[Objection]:
    if actor.kind == COMMISSION:
        yield Objection(
            f"{actor.name} is a commission and cannot start another.",
            "Say in your response what else is needed.",
        )
    if wanted.status != "active":
        yield Objection(
            f"The role {wanted.text('name')} is {wanted.status}.",
            f"Choose another, or set `status: active` in {wanted.path}.",
        )


def may_close(studio: Studio, actor: Actor, specialist: Actor) -> Iterator[Objection]:
    if not actor.principal and actor.uid not in (specialist.uid, specialist.registered_by):
        who = f"{studio.actors.name_of(specialist.registered_by)} or a principal"
        yield Objection(f"Only {who} may close {specialist.name}.", f"Ask {who} to run this.")


def _closing(uid: str) -> Call:
    return Call("commission", "close", uid, "--reason", "WHY")


def only_by_its_tool(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before and write.before.type == COMMISSION and write.changed_fields() != ["state"]:
        respond = Call("commission", "respond", "TEXT")
        yield Objection(
            f"{write.before.label} is the record of a commission, which is not edited.",
            Fix("It ends with ", respond, ", or ", _closing(write.before.uid), "."),
        )


def false_records(studio: Studio) -> Iterator[Problem]:
    stated = agent_records.commission_statuses(studio.index)
    closed = subjects_of(studio.log, SHUT_DOWN)
    started = subjects_of(studio.log, REGISTERED)
    for uid in sorted(started - studio.actors.durable.keys() | stated.keys()):
        path, restore = f"vault/files/{uid}.md", "Restore the file from git."
        if uid not in stated:
            yield Problem(path, "the record of a commission is gone", restore)
        elif uid not in started:
            fix = Fix("Start one with ", Call("commission", "start", "ROLE", "QUERY"), ".")
            yield Problem(path, "nobody commissioned this, so it cannot act", fix, 1, WARNING)
        elif stated[uid] == "active" and uid in closed:
            yield Problem(
                path, "the log says that this commission has shut down", restore, "status"
            )
        elif stated[uid] != "active" and uid not in closed:
            fix = Fix("Run ", _closing(uid), ".")
            yield Problem(path, "the log says that this commission never shut down", fix, "status")


def overdue(studio: Studio) -> Iterator[Problem]:
    limit = clock.timestamp(clock.now() - timedelta(hours=OVERDUE_HOURS))
    for entry in studio.index.matching(type=COMMISSION, area=VAULT, status="active"):
        if entry.text("activated_at") < limit:
            message = f"{entry.text('name')} has not responded in {OVERDUE_HOURS} hours"
            fix = Fix("Run ", _closing(entry.uid), ".")
            yield Problem(entry.path, message, fix, "status")


GUARDS = [only_by_its_tool]
CHECKS = [
    Check("commission.record", ERROR, "A commission's record differs from the log", false_records),
    Check("commission.overdue", WARNING, "A commission was left running", overdue),
]
