"""Make errors of a check's warnings, once it has none."""

from collections.abc import Callable, Sequence

from common import terminal
from common.changes import edited
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from ops.grooming.batches import Grooming
from ops.signing import commit_act
from rules import Check, FileCheck
from rules.authority import principals
from rules.vault import contracts
from rules.vault.canon import Repair
from store.checked import Finding
from store.events import Event


def ratchet(
    job: Grooming,
    check: str,
    checks: Sequence[Check | FileCheck],
    find: Callable[[Studio], list[Finding]],
) -> None:
    studio = job.studio
    if check not in {known.id for known in checks}:
        raise BadInput(
            f"There is no check {check!r}.", Fix("See ", Call("validate", "--list"), ".")
        )
    if not check.startswith(contracts.STEADY):
        fix = f"Choose one that begins {', '.join(contracts.STEADY)}."
        raise Refused(f"{check} cannot be made an error: time alone must turn nothing red.", fix)
    if job.actor:
        principals.require_principal(job.actor, "ratchet a check")
    if found := [finding for finding in find(studio) if finding["check"] == check]:
        message = f"{check} is not clean yet: it has {terminal.count(len(found), 'finding')}."
        raise Refused(message, Fix("Mend what ", Call("validate", "--check", check), " lists."))
    with studio.locked():
        settings = studio.index.get(studio.settings["uid"])
        if check in settings.texts("errors"):
            return
        job.report(settings, Repair("ratchet", f"{check} now gives errors"))
        if job.writer:
            if not principals.is_authorised(studio, settings, "errors"):
                fix = Fix("Run ", Call("adopt", by_person=True), ".")
                raise Refused("`errors` in STUDIO.md was edited by hand.", fix)
            change = edited(studio, settings, {"errors": [*settings.texts("errors"), check]})
            event = Event("tropo.groom.ratcheted", job.writer, settings.uid, {"check": check})
            commit_act(studio, [change], event, key=job.key)
