"""Read a memory: the curated file that is read at boot, and the log that is only added to."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from common.studio import Studio, remembered
from errors import BadInput
from formats import frontmatter
from host import files
from rules import WARNING, Check, Problem
from rules.agents import commissions
from store.actors import COMMISSION
from store.entry import content_hash, sha256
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
        return {"role": f"the role {self.name}", "studio": "the Studio"}.get(self.tier, self.name)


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
        return [as_pin(episode) for episode in self.unfolded if episode.kind in DURABLE]

    def fold_due(self, generation: int = 0) -> str | None:
        """Why this generation must fold before it starts work, if it must."""
        if self.is_free_form:
            return f"{self.owner.surface} is free-form and has not been taken in"
        if len(self.unfolded) >= STALE_MEMORIES:
            return f"{len(self.unfolded)} memories are unfolded"
        if self.unfolded and generation - self.folded_in >= STALE_GENERATIONS:
            return f"{generation - self.folded_in} generations have begun since the last fold"
        return None


def load(studio: Studio, owner: Owner) -> Memory:
    """Reads two files and nothing else. Missing files are an empty memory."""
    text = read_text(studio, owner.surface)
    sections = re.match(_SECTIONS, text)
    pins = [_read_pin(item) for item in passages(sections[2] if sections else text)]
    transfer = sections[4].strip() if sections else ""
    episodes, folds, damaged = _read_log(studio, owner)
    folded = {str(each) for fold in folds for each in fold["folded"]}
    return Memory(
        owner,
        list({pin.id: pin for pin in pins}.values()),
        "" if transfer == NO_TRANSFER else transfer,
        episodes,
        [episode for episode in episodes if episode.id not in folded],
        max((_generation(fold) for fold in folds), default=0),
        frame(text),
        is_free_form=bool(text.strip()) and not sections,
        damaged=damaged,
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
            generation = _generation({"generation": file.stem})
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
    return "".join(shown) + (f"({left_out} more: see `memory show`)\n" if left_out else "")


def id_from(text: str) -> str:
    """The id of something that was typed by hand, the same in every clone."""
    return f"m-{sha256(text.encode(errors='replace'))[:8]}"


def _read_pin(text: str) -> Pin:
    if tag := re.search(_TAG, text):
        return Pin(tag[2], tag[1], text[: tag.start()])
    return Pin(id_from(text), "pin", text)


def _read_log(
    studio: Studio, owner: Owner
) -> tuple[list[Episode], list[dict[str, Any]], list[int]]:
    """A merge may repeat lines and puts them in any order."""
    episodes: dict[str, Episode] = {}
    folds, damaged = [], []
    for number, line in enumerate((files.contents(studio.root / owner.log) or b"").split(b"\n")):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        record = record if isinstance(record, dict) else {}
        text = record.get("text") or record.get("note")
        if isinstance(record.get("folded"), list):
            folds.append(record)
        elif isinstance(text, str):
            ts, by, about = (str(record.get(key) or "") for key in ("ts", "by", "about"))
            kind = str(record.get("kind")).lower()
            name = str(record.get("id"))
            name = name if re.fullmatch("m-[0-9a-f]{8}", name) else id_from(ts + text)
            kind = kind if kind in KINDS else "lesson"
            episodes.setdefault(name, Episode(name, kind, text, ts, by, _generation(record), about))
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            damaged.append(number + 1)
    return sorted(episodes.values(), key=lambda episode: episode.ts), folds, damaged


def _generation(record: dict[str, Any]) -> int:
    digits = re.search(r"[0-9]{1,9}$", str(record.get("generation")))
    return int(digits[0]) if digits else 0


@remembered
def _all(studio: Studio) -> list[Memory | Problem]:
    roles = sorted(studio.root.glob("vault/memory/roles/*/"))
    agents = [actor for actor in studio.actors.durable.values() if actor.kind == "agent"]
    found: list[Memory | Problem] = []
    for owner in (THE_STUDIO, *map(of_actor, agents), *(of_role(role.name) for role in roles)):
        try:
            found.append(load(studio, owner))
        except BadInput as error:
            found.append(Problem(owner.surface, error.message, error.fix))
    return found


def _readable(studio: Studio) -> list[Memory]:
    return [memory for memory in _all(studio) if isinstance(memory, Memory)]


def unreadable(studio: Studio) -> Iterator[Problem]:
    yield from (problem for problem in _all(studio) if isinstance(problem, Problem))
    for memory in _readable(studio):
        fix = """Write it as one line, such as {"kind": "lesson", "text": "..."}."""
        for line in memory.damaged:
            yield Problem(memory.owner.log, "this line is not a memory", fix, line)
        if any("<<<<<<< " in text for text in (memory.transfer, *(p.text for p in memory.pins))):
            fix = "Keep both sides' pins, delete the markers, and run `memory fold`."
            yield Problem(memory.owner.surface, "a merge left conflict markers here", fix)


def in_need_of_a_fold(studio: Studio) -> Iterator[Problem]:
    for memory in _readable(studio):
        owner, pinned = memory.owner, size(memory.pins)
        too_long = pinned > MAX_PINS and f"the pins take {pinned} characters of at most {MAX_PINS}"
        if reason := memory.fold_due() or too_long:
            yield Problem(owner.surface, reason, f"Run `memory fold --for {owner.key}`.")


def lost_memories(studio: Studio) -> Iterator[Problem]:
    sql = """SELECT json_extract(line, '$.data.memory'), json_extract(line, '$.data.ids[0]')
        FROM events WHERE type = ?"""
    added = studio.log.database.rows(sql, [ADDED])
    for memory in _readable(studio):
        owner, present = memory.owner, {episode.id for episode in memory.episodes}
        if lost := [name for key, name in added if key == owner.key and name not in present]:
            message = f"{len(lost)} memories were added and are gone, the first being {lost[0]}"
            yield Problem(owner.log, message, "Put the lines back from git.")


def thawed_snapshots(studio: Studio) -> Iterator[Problem]:
    sql = """SELECT json_extract(value, '$.path') AS file, json_extract(value, '$.after')
        FROM events, json_each(line, '$.data.changes')
        WHERE events.type IN (?, ?) AND file LIKE '%/memory%/history/%'"""
    frozen: dict[str, set[str]] = {}
    for path, digest in studio.log.database.rows(sql, [FOLDED, TAKEN_IN]):
        frozen.setdefault(path, set()).add(digest)
    for path, digests in frozen.items():
        content = files.contents(studio.root / path)
        if content is None or content_hash(content) not in digests:
            yield Problem(path, "this frozen copy was changed or removed", "Restore it from git.")


CHECKS = [
    Check("memory.unreadable", WARNING, "Part of a memory cannot be read", unreadable),
    Check(
        "memory.fold-due", WARNING, "A memory is stale, too long or free-form", in_need_of_a_fold
    ),
    Check("memory.cleared", WARNING, "Lines were removed from a memory's log", lost_memories),
    Check("memory.snapshot-changed", WARNING, "A frozen memory was changed", thawed_snapshots),
]
