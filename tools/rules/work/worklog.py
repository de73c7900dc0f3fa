"""What the log says of a piece of work: who took it up, what it required, and how it ended."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from common.studio import Studio, remembered
from errors import Refused
from host import clock
from rules.authority import principals
from store.entry import VAULT, Entry, Fields
from store.events import Actor, Logged, as_recorded
from store.provisional import SET_ASIDE
from store.queries import done_work
from store.queries.work import histories

if TYPE_CHECKING:
    from rules.work.marks import HandIn, Mark

CLAIMED, MOVED = "tropo.task.claimed", "tropo.entry.transitioned"
RECEIPT_WRITTEN = "tropo.receipt.written"
IMPORTED, CREATED = "tropo.entry.imported", "tropo.entry.created"
HANDED_IN = "tropo.task.handed-in"  # of work that came to review without a tool

HELD = ("active", "blocked", "review")  # the statuses in which a claim lasts
FLAGS = ("load_bearing", "approval_required")
REQUIREMENTS = ("acceptance_criteria", "checks", "deliverables", *FLAGS)

_RECORDING = (IMPORTED, principals.ADOPTED)  # these record what a file says, and do no work
_MARKING = (CREATED, CLAIMED, MOVED, HANDED_IN, RECEIPT_WRITTEN)


class Claim(NamedTuple):
    id: str  # of the event that made it
    holder: str  # a party uid
    since: str
    renewed: str


class Story:
    """One entry's events, replayed in the order on which every clone agrees."""

    def __init__(self, uid: str) -> None:
        self.uid = uid
        self.status = ""  # as tools last set it
        self.creator: str | None = None
        self.imported = False
        self.claim: Claim | None = None
        self.workers: set[str] = set()  # all who ever took it up or handed it in
        self.authors: set[str] = set()  # all who changed its file
        self.owners: set[str] = set()  # as they were written
        self.displaced: dict[str, str] = {}  # party uid -> why the work is no longer theirs
        self.lost: dict[str, Logged] = {}  # party uid -> a claim that one made elsewhere beat
        self.required: Fields = {}  # binding once there are workers or a closing
        self.receipts: list[Logged] = []  # since the work was last claimed or sent back
        self.criticism: Logged | None = None  # a judged fail that no judged pass has answered
        self.last_holder: str | None = None
        self.closing: Logged | None = None
        self.mark: Mark | None = None  # where its files last stood
        self.hand_in: HandIn | None = None  # until it is sent back
        self.began_at = self.marked_at = self.sent_back_at = 0  # on the log's clock
        self.is_from_before_marks = False  # it was claimed under a kernel that took none
        self.vetoes: list[Logged] = []  # fails, rejections, and changes to what it requires
        self.redefinitions: list[Logged] = []  # such changes before anyone took it up
        self._required_by: dict[str, Logged] = {}  # the last of those, by field
        self.retyped: Fields = {}  # what it required, where a hand changed that before the claim

    def take_in(self, studio: Studio, event: Logged) -> None:
        data, kind = event["data"], event["type"]
        changes = [c for c in data.get("changes", ()) if c.get("uid") == self.uid]
        given = {name: value for change in changes for name, value in change.get("set", {}).items()}
        if kind == SET_ASIDE:  # others may have built on what it took back
            self.required.update({name: given[name] for name in REQUIREMENTS if name in given})
            return
        if given.get("type") and not self.authors:
            self.creator, self.imported = event["actor"], kind == IMPORTED
        if changes and kind not in _RECORDING:
            self.authors.add(event["actor"])
        demands = {name: given[name] for name in REQUIREMENTS if name in given}
        if (
            (demands and self.workers)
            or data.get("verdict") == "fail"
            or kind == principals.REJECTED
        ):
            self.vetoes.append(event)
        elif demands and kind != IMPORTED and not given.get("type"):
            self.redefinitions.append(event)
            self._required_by |= dict.fromkeys(demands, event)
        if demands and (not self.workers or principals.is_genuine(studio, event)):
            self.required.update(demands)
        if isinstance(owner := given.get("owner"), str):
            self._assigned(studio, owner)
        stated = data if kind in (CLAIMED, MOVED) and event.get("subject") == self.uid else {}
        if status := stated.get("to") or given.get("status"):
            self._moved(studio, event, str(status), stated, given)
        if kind in _MARKING and event.get("subject") == self.uid:
            self._marked(event)
        if kind == RECEIPT_WRITTEN and event.get("subject") == self.uid:
            self.receipts.append(event)
            if judged := data.get("judged"):
                self.criticism = event if judged == "fail" else None
        if kind == principals.REJECTED and self.status in ("new", "accepted", *HELD):
            self.receipts, self.hand_in = [], None
        if self.claim and event["time"] != self.claim.renewed:
            horizon = clock.horizon()
            times = (time for time in (self.claim.renewed, event["time"]) if time <= horizon)
            self.claim = self.claim._replace(renewed=max(times, default=self.claim.renewed))

    def _marked(self, event: Logged) -> None:
        data = event["data"]
        self.retyped |= data.get("retyped", {})
        if data.get("holder") in self.lost:
            return
        hand_in = data.get("hand_in")
        if hand_in and self.hand_in and _trees(hand_in) != _trees(self.hand_in):
            self.receipts = []
        if mark := hand_in or data.get("mark"):
            self.began_at = self.began_at if self.mark else event["clock"]
            self.mark, self.hand_in, self.marked_at = mark, hand_in, event["clock"]
        elif event["type"] == CLAIMED and self.mark is None:
            self.is_from_before_marks = True

    def _assigned(self, studio: Studio, owner: str) -> None:
        self.owners.add(owner)
        heir = named(studio, owner) if self.claim else None
        if self.claim and heir and heir.kind == "agent" and heir.uid != self.claim.holder:
            self.displaced[self.claim.holder] = f"it was reassigned to {heir.name}"
            self.claim = None

    def _moved(
        self,
        studio: Studio,
        event: Logged,
        status: str,
        stated: dict[str, Any],
        given: Fields,
    ) -> None:
        # An event from another clone says where it started, which may not be where this one stood.
        source, self.status = stated.get("from", self.status), status
        if not (self.workers or self.closing):
            # Until now the wording was anyone's to type, but a safeguard is not lifted by hand.
            raised = {name: True for name in FLAGS if self.required.get(name) is True}
            for name, value in stated.get("required", {}).items():
                if value == self.required.get(name) or not self._was_unseen(studio, name, event):
                    self.required[name] = value
            self.required.update(raised)
        if source in ("review", "done") and status not in (source, "done"):
            self.receipts, self.closing, self.hand_in = [], None, None
            self.sent_back_at = event["clock"]
        if source == "done" and status == "accepted":  # reopened, as new work
            self.mark, self.is_from_before_marks = None, False
        if status == "done":
            self.closing = event
        if status not in HELD:
            self.claim, self.lost = None, {}
        elif event["type"] == CLAIMED:
            self._claimed(studio, event, stated["holder"], stated.get("replaces"))
        elif event["type"] == principals.REJECTED:  # whoever rejects work does not take it up
            if self.last_holder and not self.claim:
                self._claimed(studio, event, self.last_holder, None)
        elif not stated and not self.claim and event["type"] not in _RECORDING:
            if status != "blocked":  # `create --set status=active` takes the work up too
                owner = named(studio, str(given.get("owner") or ""))
                self._claimed(studio, event, owner.uid if owner else event["actor"], None)
                self.workers.update(non_people(studio, [event["actor"]]))
        elif status == "review" and stated:
            self.workers.update(non_people(studio, [event["actor"]]))

    def _was_unseen(self, studio: Studio, name: str, event: Logged) -> bool:
        """Whether another clone set this requirement, unknown to the one that wrote the event."""
        if name not in self._required_by:
            return False
        from store.queries.hand_ins import are_concurrent

        return are_concurrent(studio.log, self._required_by[name], event)

    def _claimed(self, studio: Studio, event: Logged, holder: str, replaces: str | None) -> None:
        self.workers.add(holder)
        earlier = self.claim
        if earlier and earlier.holder == holder:
            return
        if earlier and earlier.id != replaces:  # made without knowing of the earlier one
            first = studio.actors.name_of(earlier.holder)
            self.displaced[holder] = f"{first} claimed it first, in another copy of the Studio"
            self.lost[holder] = event
            return
        if earlier:
            self.displaced[earlier.holder] = f"{studio.actors.name_of(holder)} took it over"
        self.displaced.pop(holder, None)
        self.lost.pop(holder, None)
        self.last_holder = holder
        self.claim, self.receipts = Claim(event["id"], holder, event["time"], event["time"]), []


def _trees(mark: "Mark") -> list[str]:
    return [snapshot["tree"] for snapshot in mark["snapshots"]]


@remembered
def _told(studio: Studio) -> dict[str, Story]:
    return {}


def stories(studio: Studio, entries: Iterable[Entry]) -> dict[str, Story]:
    """By uid, in one query, and remembered. It may hold other entries' stories too."""
    told = _told(studio)
    wanted = {entry.uid: Story(entry.uid) for entry in entries if entry.uid not in told}
    if wanted:
        events = list(histories(studio.log, wanted))
        taken_back = {  # a story is told as if these had never happened
            (aside.get("subject"), aside.get("correlationid", ""), id)
            for _, aside in events
            if aside["type"] == SET_ASIDE
            for id in aside["data"].get("writes", ())
        }
        for uids, event in events:
            for uid in uids:
                if (uid, event.get("correlationid"), event["id"]) not in taken_back:
                    wanted[uid].take_in(studio, event)
        told.update(wanted)
    return told


def story(studio: Studio, entry: Entry) -> Story:
    return stories(studio, [entry])[entry.uid]


@remembered
def types(studio: Studio) -> list[str]:
    """`task`, and every other type that reaches done through the `verified` gate."""
    return [name for name, c in studio.capsules.items() if "verified" in c.gates.get("done", ())]


def is_work(studio: Studio, entry: Entry) -> bool:
    return entry.type in types(studio)


def is_over(studio: Studio, entry: Entry) -> bool:
    """Whether it is work that is done, cancelled or recycled."""
    return is_work(studio, entry) and (entry.meta_status == "Done" or entry.area != VAULT)


def in_status(studio: Studio, *statuses: str) -> list[Entry]:
    return studio.index.matching(type=types(studio), area=VAULT, status=statuses)


@remembered
def irregularly_done(studio: Studio) -> list[Entry]:
    """All done work that may be typed, disputed or changed by hand, and little else."""
    return done_work.irregular(studio.index, studio.log, types(studio), REQUIREMENTS)


def named(studio: Studio, reference: str) -> Actor | None:
    """The one actor that some free text, such as an `owner`, means."""
    known: dict[str, Actor | None] = studio.answers.setdefault(named, {"": None})
    if reference not in known:
        try:
            known[reference] = studio.actors.find(reference)
        except Refused:
            known[reference] = None
    return known[reference]


def is_person(studio: Studio, uid: str | None) -> bool:
    """A principal, or a human whom such a person registered. An agent cannot make one."""
    for _ in studio.actors.registered:
        actor = studio.actors.registered.get(uid or "")
        if actor is None or actor.kind != "human":
            break
        if actor.principal:
            return True
        uid = actor.registered_by
    return False


def non_people(studio: Studio, uids: Iterable[str]) -> set[str]:
    return {uid for uid in uids if not is_person(studio, uid)}


def requester(studio: Studio, entry: Entry) -> str | None:
    """Whoever hears when the work is finished."""
    if asker := named(studio, entry.text("requested_by")):
        return asker.uid
    if creator := story(studio, entry).creator:
        return creator
    stated = named(studio, entry.text("created_by"))
    return stated.uid if stated else None


def recorded_requirements(entry: Entry) -> Fields:
    """What the file requires now, in the form that the log keeps."""
    return {name: as_recorded(entry.fields.get(name) or None) for name in REQUIREMENTS}
