"""What a fold should change, and who may propose and ratify it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from common.studio import Studio
from errors import BadInput, Call, Fix, Objection, Refused
from rules.agents.memories import (
    DURABLE,
    FOLDED,
    MAX_PIN,
    MAX_PINS,
    PROPOSED,
    Memory,
    Owner,
    Pin,
    as_pin,
    id_from,
    size,
)
from store.events import Actor, Logged
from store.queries import agent_records

PIN, DROP, RAISE = "pin", "drop", "raise"


class Recommendation(NamedTuple):
    action: str
    id: str
    kind: str
    text: str

    @property
    def pin(self) -> Pin:
        return Pin(self.id, self.kind, self.text)


class Numbered(TypedDict):
    """A recommendation as it is put to whoever ratifies."""

    number: int
    action: str
    id: str
    kind: str
    text: str


def recommend(memory: Memory) -> list[Recommendation]:
    """The built-in curator: pin what is new, and drop what must go to make room for it."""
    present = standing_pins(memory)
    wanted = {pin.text.casefold(): pin for pin in present}
    ids = {pin.id for pin in present}
    for pin in sorted(map(as_pin, memory.lasting), key=lambda pin: pin.kind not in DURABLE):
        if pin.kind != "note" and pin.id not in ids:
            wanted.setdefault(pin.text.casefold(), pin)
    new = [Recommendation(PIN, *pin) for pin in wanted.values() if pin.id not in ids]
    taken_in = {episode.id for episode in memory.unfolded if "/taken-in-" in episode.about}
    kept = _trimmed(applied(present, new), taken_in)
    dropped = [Recommendation(DROP, *pin) for pin in present if pin not in kept]
    return [each for each in new if each.pin in kept] + dropped


def requested(memory: Memory, asked: Sequence[tuple[str, str]]) -> list[Recommendation]:
    """A curator's own recommendations, each an action and an id or new words."""
    pinned = {pin.id: pin for pin in standing_pins(memory)}
    logged = {episode.id: as_pin(episode) for episode in memory.episodes}
    look = Fix(Call("memory", "show", "--for", memory.owner.key), " lists the ids.")
    listed: dict[str, Recommendation] = {}
    for action, value in asked:
        text = " ".join(value.split())
        pin = (logged if action == PIN else pinned).get(text.lower())
        if pin is None and (action != PIN or (text.startswith("m-") and " " not in text)):
            raise BadInput(f"There is no {value!r} to {action}.", look)
        if pin is None and not 0 < len(text) <= MAX_PIN:
            raise BadInput(f"A pin has 1 to {MAX_PIN} characters.", "Cite an entry for the rest.")
        pin = pin or Pin(id_from(text), "pin", text)
        if pin.id in listed:
            raise BadInput(f"{pin.id} is named twice.", "Recommend one thing for each.")
        listed[pin.id] = Recommendation(action, *pin)
    return list(listed.values())


def require_room(pins: list[Pin]) -> None:
    if size(pins) > MAX_PINS:
        raise Refused(
            f"The pins would take {size(pins)} characters; the most is {MAX_PINS}.",
            "Pin fewer, or drop more.",
        )


def standing_pins(memory: Memory) -> list[Pin]:
    """A free-form file has none: all that it says is taken in and then recommended."""
    return [] if memory.is_free_form else memory.pins


def applied(pins: Sequence[Pin], accepted: Sequence[Recommendation]) -> list[Pin]:
    """A new pin or correction goes below the others of those kinds, and a lesson goes last."""
    named = {each.id for each in accepted}
    result = [pin for pin in pins if pin.id not in named]
    for each in accepted:
        if each.action == PIN and each.kind in DURABLE:
            places = [place for place, pin in enumerate(result, 1) if pin.kind in DURABLE]
            result.insert(max(places, default=0), each.pin)
        elif each.action == PIN:
            result.append(each.pin)
    return [each.pin for each in accepted if each.action == RAISE] + result


def _trimmed(pins: list[Pin], taken_in: set[str]) -> list[Pin]:
    """First to go is what was just taken in, from the end of its file; then other lessons, oldest
    first. After that the lower half turns over, and the upper half stays."""
    excess, above, lower_half = size(pins) - MAX_PINS, 0, []
    for pin in pins:
        above += len(pin.line)
        if pin.kind in DURABLE and above > MAX_PINS // 2:
            lower_half.append(pin)
    lessons = [pin for pin in pins if pin.kind not in DURABLE and pin.id not in taken_in]
    leaving = set()
    for pin in [pin for pin in reversed(pins) if pin.id in taken_in] + lessons + lower_half:
        if excess > 0:
            leaving.add(pin)
            excess -= len(pin.line)
    return [pin for pin in pins if pin not in leaving]


def open_proposal(studio: Studio, owner: Owner) -> Logged | None:
    """The latest proposal, unless a fold has come after it."""
    latest = agent_records.about_memory(studio.log, owner.key, PROPOSED, FOLDED)[-1:]
    return next((event for event in latest if event["type"] == PROPOSED), None)


def recommendations(proposal: Logged) -> list[Recommendation]:
    listed = proposal["data"]["recommendations"]
    return [Recommendation(*(each[key] for key in Recommendation._fields)) for each in listed]


def numbered(proposal: Logged) -> list[Numbered]:
    return [
        Numbered(number=number, action=each.action, id=each.id, kind=each.kind, text=each.text)
        for number, each in enumerate(recommendations(proposal), 1)
    ]


def numbered_lines(listed: Sequence[Numbered]) -> str:
    line = "{number:3}. {action:5} {text} [{kind} {id}]"
    return "\n".join(line.format_map(each) for each in listed)


def may_ratify(actor: Actor, owner: Owner) -> Iterator[Objection]:
    """What a whole crew or every run of a role will read is for a principal to settle."""
    if not actor.principal and owner != Owner("agent", actor.name):
        who = f"{owner.name} or a principal" if owner.tier == "agent" else "a principal"
        yield Objection(
            f"Only {who} may ratify a fold of the memory of {owner.label}.",
            Fix(f"Ask {who} to run ", Call("memory", "ratify", "--for", owner.key), "."),
        )
