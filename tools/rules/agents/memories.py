"""Read a memory: the curated file that is read at boot, and the log that is only added to."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from common.studio import Studio
from errors import BadInput
from formats import frontmatter
from host import files
from rules.agents import commissions
from store.actors import COMMISSION
from store.entry import sha256
from store.events import Actor

ADDED, TAKEN_IN = "tropo.memory.added", "tropo.memory.taken_in"
PROPOSED, FOLDED = "tropo.memory.proposed", "tropo.memory.folded"

KINDS = ("lesson", "decision", "note", "pin", "correction")
DURABLE = ("pin", "correction")
FOLD = "fold"  # the kind of the line that says which memories a fold has dealt with

MAX_MEMORY, MAX_PIN, MAX_PINS, MAX_TRANSFER = 4000, 300, 4000, 4000  # characters
STALE_GENERATIONS, STALE_MEMORIES = 3, 50

STUDIO = "@studio"
NO_TRANSFER = "None yet."

_TAG = r"\s*\[(\w+) (m-[0-9a-f]{8})\]$"
_SECTIONS = (
    r"(?ims)\A(.*?^##[ §]*top.of.mind[^\n]*\n)(.*?)(^##[ §]*living.transfer[^\n]*\n)"
    r"(.*)(^##[ §]*history *$.*)"  # the last such heading, since a transfer may hold one too
)


class Owner(NamedTuple):
    """Whose memory: an agent's, a role's (shared by its commissions) or the Studio's."""

    tier: str
    name: str

    @property
    def folder(self) -> str:
        if self.tier == "agent":
            return f"agents/{self.name}/memory"
        return f"vault/memory/roles/{self.name}" if self.tier == "role" else "vault/memory"

    @property
    def surface(self) -> str:
        return f"{self.folder}/agent-memory.md"

    @property
    def log(self) -> str:
        return f"{self.folder}/agent-memories.jsonl"

    @property
    def key(self) -> str:
        """What `memory --for` takes."""
        return f"role:{self.name}" if self.tier == "role" else self.name

    @property
    def label(self) -> str:
        if self.tier == "agent":
            return self.name
        return f"the role {self.name}" if self.tier == "role" else "the Studio"


THE_STUDIO = Owner("studio", STUDIO)


def of_agent(name: str) -> Owner:
    return Owner("agent", name)


def of_role(name: str) -> Owner:
    return Owner("role", name)


def of_actor(actor: Actor) -> Owner:
    """The memory that an actor adds to unless it names another."""
    if actor.kind == COMMISSION:
        return of_role(commissions.role_of(actor))
    return THE_STUDIO if actor.kind == "human" else of_agent(actor.name)


class Episode(NamedTuple):
    """One line of the log."""

    id: str
    kind: str
    text: str
    ts: str = ""
    by: str = ""
    generation: int = 0
    about: str = ""  # the uid of an entry, or the file that it was taken from
    passing: bool = False  # it was said of that entry alone, and is pinned only on request


class Pin(NamedTuple):
    id: str
    kind: str
    text: str

    @property
    def line(self) -> str:
        return f"- {self.text} [{self.kind} {self.id}]\n"


class Memory(NamedTuple):
    owner: Owner
    pins: list[Pin]  # most important first; a hand edit can take them past MAX_PINS
    transfer: str
    episodes: list[Episode]  # oldest first
    unfolded: list[Episode]
    folded_in: int  # the generation of the last fold, or 0
    frame: tuple[str, ...]  # the text around the pins and the transfer
    is_free_form: bool
    damaged: list[int]  # lines of the log that cannot be read

    @property
    def waiting(self) -> list[Pin]:
        """Pins and corrections that no fold has seen. Show them, or a crash would hide them."""
        return [as_pin(episode) for episode in self.lasting if episode.kind in DURABLE]

    @property
    def lasting(self) -> list[Episode]:
        """The unfolded memories that are meant for all later work."""
        return [episode for episode in self.unfolded if not episode.passing]

    def fold_due(self, generation: int = 0) -> str | None:
        """Why this generation must fold before it starts work, if it must."""
        if self.is_free_form:
            return f"{self.owner.surface} is free-form and has not been taken in"
        if len(self.unfolded) >= STALE_MEMORIES:
            return f"{len(self.unfolded)} memories are unfolded"
        if self.unfolded and generation - self.folded_in >= STALE_GENERATIONS:
            return f"{generation - self.folded_in} generations have begun since the last fold"
        return None


class _Log(NamedTuple):
    episodes: list[Episode]
    folded: set[str]
    folded_in: int
    damaged: list[int]


def load(studio: Studio, owner: Owner) -> Memory:
    """Reads two files and nothing else. Missing files are an empty memory."""
    text = read_text(studio, owner.surface)
    sections = re.match(_SECTIONS, text)
    pins = [_read_pin(item) for item in passages(sections[2] if sections else text)]
    transfer = sections[4].strip() if sections else ""
    log = _read_log(studio, owner)
    return Memory(
        owner,
        list({pin.id: pin for pin in pins}.values()),
        "" if transfer == NO_TRANSFER else transfer,
        log.episodes,
        [episode for episode in log.episodes if episode.id not in log.folded],
        log.folded_in,
        frame(text),
        is_free_form=bool(text.strip()) and not sections,
        damaged=log.damaged,
    )


def read_text(studio: Studio, path: str) -> str:
    return as_text(files.contents(studio.root / path) or b"", path)


def as_text(content: bytes, path: str) -> str:
    try:
        text = frontmatter.decode(content)
    except BadInput as error:
        raise BadInput(f"{path}: {error.message}.", error.fix) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def frame(text: str) -> tuple[str, ...]:
    """The text before the pins, between them and the transfer, and after it; or nothing."""
    sections = re.match(_SECTIONS, text)
    return sections.group(1, 3, 5) if sections else ()


def past_transfers(studio: Studio, owner: Owner) -> Iterator[Episode]:
    seen = {NO_TRANSFER}  # a generation that died leaves its predecessor's in place
    for file in sorted((studio.root / owner.folder).glob("history/generation-*.md")):
        path = f"{owner.folder}/history/{file.name}"
        sections = re.match(_SECTIONS, read_text(studio, path))
        if sections and (text := sections[4].strip()) not in seen:
            seen.add(text)
            generation = _generation(file.stem)
            yield Episode(id_from(text), "transfer", text, "", owner.name, generation, path)


def passages(text: str) -> Iterator[str]:
    """Each top-level list item and paragraph on one line, after the heading that it is under."""
    heading = ""
    body = re.sub(r"(?s)\A---\n.*?\n---\n", "", text)
    for block in re.split(r"(?m)\n\s*\n(?=\S)|^(?=[-*+] |\d+[.)] )|^(#+ .*)$", body):
        words = " ".join((block or "").split())
        if title := re.match(r"(#+) (.*)", words):
            heading = f"{title[2]}: " if len(title[1]) > 1 else ""
        elif words.strip("-*_= "):
            yield heading + re.sub(r"^([-*+]|\d+[.)]) ", "", words)


def as_pin(episode: Episode) -> Pin:
    """A long memory is cut short; its id leads to the whole."""
    text = " ".join(episode.text.split())
    short = text if len(text) <= MAX_PIN else f"{text[: MAX_PIN - 1]}…"
    return Pin(episode.id, episode.kind, short)


def size(pins: list[Pin]) -> int:
    return sum(len(pin.line) for pin in pins)


def endorsed(studio: Studio, memory: Memory) -> list[Pin]:
    """Of a shared memory: the ratified pins, and those that a principal has added since."""
    principals = {actor.name for actor in studio.actors.principals()}
    theirs = {episode.id for episode in memory.unfolded if episode.by in principals}
    return memory.pins + [pin for pin in memory.waiting if pin.id in theirs]


def within_bounds(pins: list[Pin]) -> str:
    """As many as fit, and how to get the rest."""
    totals = accumulate(len(pin.line) for pin in pins)
    shown = [pin.line for pin, total in zip(pins, totals, strict=True) if total <= MAX_PINS]
    left_out = len(pins) - len(shown)
    if left_out:
        shown.append(f"({left_out} more: see `memory show`)\n")
    return "".join(shown)


def id_from(text: str) -> str:
    """The id of something that was typed by hand, the same in every clone."""
    return f"m-{sha256(text.encode(errors='replace'))[:8]}"


def _read_pin(text: str) -> Pin:
    if tag := re.search(_TAG, text):
        return Pin(tag[2], tag[1], text[: tag.start()])
    return Pin(id_from(text), "pin", text)


def _read_log(studio: Studio, owner: Owner) -> _Log:
    """A merge may repeat lines and puts them in any order."""
    episodes: dict[str, Episode] = {}
    folded: set[str] = set()
    folded_in, damaged = 0, []
    lines = (files.contents(studio.root / owner.log) or b"").split(b"\n")
    for number, line in enumerate(lines, 1):
        record = _record(line)
        text = record.get("text") or record.get("note")
        if isinstance(record.get("folded"), list):
            folded.update(map(str, record["folded"]))
            folded_in = max(folded_in, _generation(record.get("generation")))
        elif isinstance(text, str):
            episode = _episode(record, text)
            episodes.setdefault(episode.id, episode)
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            damaged.append(number)
    in_order = sorted(episodes.values(), key=lambda episode: episode.ts)
    return _Log(in_order, folded, folded_in, damaged)


def _record(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _episode(record: dict[str, Any], text: str) -> Episode:
    """A line that was typed by hand may have nothing but its text."""
    ts, by, about = (str(record.get(key) or "") for key in ("ts", "by", "about"))
    name, kind = str(record.get("id")), str(record.get("kind")).lower()
    if not re.fullmatch("m-[0-9a-f]{8}", name):
        name = id_from(ts + text)
    if kind not in KINDS:
        kind = "lesson"
    generation = _generation(record.get("generation"))
    return Episode(name, kind, text, ts, by, generation, about, record.get("passing") is True)


def _generation(stated: object) -> int:
    digits = re.search(r"[0-9]{1,9}$", str(stated))
    return int(digits[0]) if digits else 0
