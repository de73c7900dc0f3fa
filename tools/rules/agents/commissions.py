"""Short-lived specialists: their roles, who may start and close them, and their records."""

from collections.abc import Iterator
from datetime import timedelta

from common.studio import Studio
from errors import BadInput, Objection
from host import clock
from rules import ERROR, WARNING, Check, Problem, Write
from store.actors import COMMISSION, REGISTERED, SHUT_DOWN
from store.entry import Entry
from store.events import Actor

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


def only_by_its_tool(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before and write.before.type == COMMISSION and write.changed_fields() != ["state"]:
        yield Objection(
            f"{write.before.label} is the record of a commission, which is not edited.",
            'It ends with `commission respond TEXT`, or `commission close NAME --reason "WHY"`.',
        )


def false_records(studio: Studio) -> Iterator[Problem]:
    """In SQL alone, since an unattended crew leaves thousands."""
    sql = "SELECT uid, status FROM entries WHERE type = ? AND area = 'vault'"
    stated = dict(studio.index.database.rows(sql, [COMMISSION]))
    subjects = "SELECT subject FROM events WHERE type = ?"
    closed = {uid for (uid,) in studio.log.database.rows(subjects, [SHUT_DOWN])}
    started = {uid for (uid,) in studio.log.database.rows(subjects, [REGISTERED])}
    for uid in sorted(started - studio.actors.durable.keys() | stated.keys()):
        path, restore = f"vault/files/{uid}.md", "Restore the file from git."
        if uid not in stated:
            yield Problem(path, "the record of a commission is gone", restore)
        elif uid not in started:
            fix = "Start one with `commission start ROLE QUERY`."
            yield Problem(path, "nobody commissioned this, so it cannot act", fix, 1, WARNING)
        elif (stated[uid] == "active") == (uid in closed):
            truth = "has shut down" if uid in closed else "never shut down"
            fix = restore if uid in closed else f"Run `commission close {uid} --reason WHY`."
            yield Problem(path, f"the log says that this commission {truth}", fix, "status")


def overdue(studio: Studio) -> Iterator[Problem]:
    limit = clock.timestamp(clock.now() - timedelta(hours=OVERDUE_HOURS))
    for entry in studio.index.select(
        "type = ? AND area = 'vault' AND status = 'active'", COMMISSION
    ):
        if entry.text("activated_at") < limit:
            message = f"{entry.text('name')} has not responded in {OVERDUE_HOURS} hours"
            fix = f"Run `commission close {entry.uid} --reason WHY`."
            yield Problem(entry.path, message, fix, "status")


GUARDS = [only_by_its_tool]
CHECKS = [
    Check("commission.record", ERROR, "A commission's record differs from the log", false_records),
    Check("commission.overdue", WARNING, "A commission was left running", overdue),
]
