"""What a receipt binds, whether it is genuine, and whether it still stands."""

from collections.abc import Iterator

from common.studio import Studio, remembered
from errors import BadInput, Call, Fix, Objection
from rules import ERROR, WARNING, Check, Problem, Write
from rules.authority import damage, principals
from rules.proof import deliverables, independence
from rules.work import worklog
from store.entry import Entry
from store.events import Actor, Logged
from store.queries.work import filed_receipts, hashes_in_vault, logged_receipt_hashes

BUILD, REVIEW, COLD_BOOT = INSTRUMENTS = ("build", "review", "cold-boot")

# These two lists are part of the `v1` hashes: changing one needs a new version beside it.
_JUDGED = ("acceptance_criteria", "checks", "deliverables", "load_bearing")
_SEALED = (
    *("uid", "title", "verifies", "verdict", "verifier", "verifier_uid", "commissioned_by"),
    *("instruments", "evidence", "results", "commit", "uncommitted_changes", "claim"),
    *("criteria_hash", "deliverable_hashes"),
)


def criteria_hash(entry: Entry) -> str:
    return deliverables.value_hash({name: entry.fields.get(name) or None for name in _JUDGED})


def seal(receipt: Entry, body: str) -> str:
    """Of parsed values, so that archiving a receipt or reformatting its header does no harm."""
    return deliverables.value_hash(
        [{name: receipt.fields.get(name) for name in _SEALED}, body.split()]
    )


def unanswered_criticism(studio: Studio, entry: Entry) -> Iterator[Objection]:
    """For a receipt with no verdict. Load-bearing work keeps each instrument's receipt apart."""
    failed = worklog.story(studio, entry).criticism
    if failed and not entry.fields.get("load_bearing"):
        read = Call("show", failed["data"]["receipt"])
        judge = Call("verify", entry.uid, "--verdict", "pass|fail", "--evidence", "TEXT")
        yield Objection(
            f"{failed['actorname']} judged {entry.label} a fail, and checks cannot answer that.",
            Fix("Read ", read, ", then run ", judge, "."),
        )


def is_genuine(studio: Studio, written: Logged) -> bool:
    """Whether the receipt that this event recorded is in the vault, and says what it said."""
    data = written["data"]
    if not principals.is_genuine(studio, written):
        return False
    on_file = hashes_in_vault(studio.index, data["receipt"])
    if any(change.get("after") in on_file for change in data.get("changes", ())):
        return True
    receipt = studio.index.find(data["receipt"]) if on_file else None
    try:
        return receipt is not None and seal(receipt, studio.body(receipt)) == data["seal"]
    except BadInput:
        return False


def decisive(studio: Studio, entry: Entry) -> dict[str, Logged | None]:
    """The receipts that decide: the latest, or for load-bearing work the latest by instrument."""
    written = worklog.story(studio, entry).receipts[::-1]
    if entry.fields.get("load_bearing") in (None, False):
        return {"": next(iter(written), None)}
    return {
        name: next((event for event in written if name in event["data"]["instruments"]), None)
        for name in INSTRUMENTS
    }


def shortfalls(studio: Studio, entry: Entry) -> Iterator[Objection]:
    """Nothing, when independent passes stand for the entry as it is now."""
    deciding = decisive(studio, entry)
    for instrument, written in deciding.items():
        verify = _verify_call(studio, entry, instrument)
        fix = Fix("Someone who did not do the work runs ", verify, ".")
        if written is None:
            yield Objection(_no_receipt(entry, instrument), fix)
        elif fault := _fault(studio, entry, written):
            yield Objection(f"Receipt {written['data']['receipt']} {fault}.", fix)
        else:
            verifier = studio.actors.resolve(written["actor"])
            yield from independence.objections(studio, verifier, entry)
    review, cold = deciding.get(REVIEW), deciding.get(COLD_BOOT)
    if review and cold and review["actor"] == cold["actor"]:
        message = f"{review['actorname']} gave both the review and the cold-boot test."
        fix = Fix("Someone else runs ", _verify_call(studio, entry, REVIEW), ".")
        yield Objection(message, fix)


def _no_receipt(entry: Entry, instrument: str) -> str:
    what = f"{instrument} receipt" if instrument else "receipt"
    message = f"{entry.label} has no {what} from an independent verifier."
    criteria = entry.texts("acceptance_criteria")
    if criteria and instrument in ("", REVIEW):
        message += "\nNot yet shown:" + "".join(f"\n  - {line}" for line in criteria)
    return message


def _fault(studio: Studio, entry: Entry, written: Logged) -> str:
    data = written["data"]
    if not is_genuine(studio, written):
        return "is missing, or was changed after it was written"
    if data["verdict"] != "pass":
        return f"by {written['actorname']} is a fail; `show {data['receipt']}` says why"
    if data["criteria"] != criteria_hash(entry):
        return "judged other criteria, checks or deliverables than are listed now"
    if changed := deliverables.changed_since(studio, entry, written):
        return f"no longer stands: {', '.join(changed)} changed since"
    return ""


def _verify_call(studio: Studio, entry: Entry, instrument: str) -> Call:
    if instrument:
        checks_suffice = instrument == BUILD
    else:
        checks_suffice = not worklog.story(studio, entry).criticism
    if checks_suffice and entry.texts("checks"):
        return Call("verify", entry.uid)
    judgment = ("--verdict", "pass", "--evidence", "TEXT")
    if instrument in (BUILD, COLD_BOOT):
        return Call("verify", entry.uid, "--instrument", instrument, *judgment)
    return Call("verify", entry.uid, *judgment)


def comes_cold(studio: Studio, actor: Actor, entry: Entry) -> Iterator[Objection]:
    """A cold-boot test is worth something only from a stranger to the work."""
    for event in studio.log.history(entry.uid):
        is_own = event["actor"] == actor.uid and event["type"] != worklog.HANDED_IN
        if is_own and COLD_BOOT not in event["data"].get("instruments", ()):
            yield Objection(
                f"{actor.name} already knows {entry.label}, so cannot test it cold.",
                "Start a tester in a fresh context with `commission`, and give it only the result.",
            )


def only_verify_writes_receipts(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before and write.before.type == "receipt":
        changed = write.changed_fields()
        if set(changed) & set(_SEALED) or (not changed and write.before.hash != write.after.hash):
            fix = Fix("Write a new one with ", Call("verify", write.before.text("verifies")), ".")
            yield Objection("What a receipt says cannot be changed.", fix)


@remembered
def _not_as_logged(studio: Studio) -> list[tuple[str, str, Logged | None]]:
    """The uid and path of each receipt that proves nothing, and the event that wrote it if any."""
    recorded = logged_receipt_hashes(studio.log, worklog.RECEIPT_WRITTEN)
    found: list[tuple[str, str, Logged | None]] = []
    for uid, now, path in filed_receipts(studio.index):
        if recorded.get(uid) == now:
            continue
        history = studio.log.history(uid)
        written = [event for event in history if event["type"] == worklog.RECEIPT_WRITTEN]
        if not written and not any(event["type"] == worklog.IMPORTED for event in history):
            found.append((uid, path, None))
        elif written and not is_genuine(studio, written[0]):
            found.append((uid, path, written[0]))
    return found


def false_receipts(studio: Studio) -> Iterator[Problem]:
    from host import git

    for uid, path, written in _not_as_logged(studio):
        if written:
            message = "this receipt was changed after it was written, so it proves nothing"
            if git.is_committed(studio.root, path):
                yield Problem(path, message, f"Restore it: `git checkout -- {path}`.")
            else:
                yield Problem(path, message, "Undo the edit, from a backup if need be.")
        elif not (damage.is_in_doubt(studio) or damage.mentions(studio, uid)):
            recycle = Call("recycle", uid, "--reason", "TEXT")
            fix = Fix("Remove it with ", recycle, ", and have the work verified.")
            yield Problem(path, "`verify` never wrote this receipt, so it proves nothing", fix)


def unconfirmed_receipts(studio: Studio) -> Iterator[Problem]:
    message = "the log is damaged, so it cannot confirm this receipt, which may well be true"
    for uid, path, written in _not_as_logged(studio):
        if written:
            continue
        if damage.is_in_doubt(studio):
            yield Problem(path, message, damage.MEND_FIRST)
        elif damage.mentions(studio, uid):
            yield Problem(
                path, message, "Undo the edit to the log, or have the work verified anew."
            )


GUARDS = [only_verify_writes_receipts]
CHECKS = [
    Check("receipt.forged", ERROR, "A receipt was typed, copied or changed", false_receipts),
    Check(
        "receipt.unconfirmed",
        WARNING,
        "A damaged log cannot confirm a receipt",
        unconfirmed_receipts,
    ),
]
