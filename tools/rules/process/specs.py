"""A spec locks only when its criteria and behaviours pair off, and it is no stub."""

import re
from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import ERROR, WARNING, Check, Problem, Write
from rules.process.playbooks import sections
from rules.vault import evolution
from rules.work import worklog
from store.entry import Entry

_LABEL = r"(?:[A-Za-z]{1,3}-?)?\d{1,3}"
_PLACEHOLDER = "|".join(
    (
        r"\b(?:TODO|TBD|TBC|FIXME|XXX)\b(?!\.\w)|\?\?\?",  # TODO.md is a file
        r"(?i:lorem ipsum|fill (?:this|me) in\b|[\[(<]fill in\b)",
        # These are ordinary words inside a sentence, so they count only as a whole line.
        r"(?im:^\W*(?:todo|tbd|fill in|placeholder|to be (?:written|decided|determined))\W*$)",
        r"(?m:^(?:<[\w ]+ [\w ]+>|\[[\w ]+\])$)",
    )
)
_PAIRING = 'Begin each behaviour with the criteria that it shows, as in "C1: …" or "1, 2: …".'


def faults(studio: Studio, spec: Entry, body: str) -> Iterator[Objection]:
    criteria = spec.texts("acceptance_criteria")
    behaviours = spec.texts("behaviours") + spec.texts("behaviors")
    if not criteria:
        yield Objection("it has no `acceptance_criteria`", "Say what must be true, a line each.")
    known = [next(iter(_labels(text)), str(place)) for place, text in enumerate(criteria, 1)]
    shown = {label for text in behaviours for label in _labels(text)}
    for label, text in zip(known, criteria, strict=True):
        if known.count(label) > 1:
            yield Objection(f"two criteria are labelled {label}", "Give each its own label.")
        elif label not in shown:
            yield Objection(f"the criterion {text!r} has no behaviour", _PAIRING)
    for text in behaviours:
        if not _labels(text) or set(_labels(text)) - set(known):
            yield Objection(f"the behaviour {text!r} has no criterion", _PAIRING)
    yield from _stub(body, [*criteria, *behaviours])


def _labels(text: str) -> list[str]:
    lead = re.match(rf"\s*({_LABEL}(?:\s*(?:,|and|&)\s*{_LABEL})*)\s*[:.)]", text)
    return re.findall(_LABEL, lead[1].upper().replace("AND", ",")) if lead else []


def _stub(body: str, lines: list[str]) -> Iterator[Objection]:
    write = "Write it out in full, or delete what does not apply."
    body = re.sub(r"(?s)<!--.*?-->", "", body)
    if not _says_something(body):
        yield Objection("it is a stub: its body is empty or only the template", write)
        return
    for name, text in sections(body).items():
        if not _says_something(text):
            yield Objection(f"it is a stub: the section `{name}` is empty", write)
    unlabelled = {text: re.sub(rf"^(?:{_LABEL}|[\s,])*[:.)]\s*", "", text) for text in lines}
    for text in (body, *unlabelled.values()):
        if found := re.search(_PLACEHOLDER, re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)):
            yield Objection(f"it is a stub: it has the placeholder {found[0].strip()!r}", write)
    for text, rest in unlabelled.items():
        if not _says_something(rest):
            yield Objection(f"it is a stub: {text!r} says nothing", write)


def _says_something(text: str) -> bool:
    return bool(re.search(r"[^\W_]", re.sub(r"(?m)^#.*", "", text)))


def incomplete(studio: Studio, entry: Entry) -> Iterator[Objection]:
    """For a spec that was locked by hand, and so never met the guard below."""
    if entry.type in evolution.family(studio, "spec"):
        for fault in faults(studio, entry, studio.body(entry)):
            fix = Fix(
                "Have a principal run ", Call("approve", entry.uid, "--unlock"), ". ", fault.fix
            )
            yield Objection(f"{entry.label} is incomplete: {fault.message}.", fix)


def locks_only_when_whole(studio: Studio, write: Write) -> Iterator[Objection]:
    if not write.before or write.before.locked or not write.after.locked:
        return
    if write.after.type in evolution.family(studio, "spec"):
        for fault in faults(studio, write.after, studio.body(write.before)):
            yield fault._replace(message=f"{write.after.label} cannot be locked: {fault.message}.")


def locked_stubs(studio: Studio) -> Iterator[Problem]:
    for spec in studio.index.entries(*evolution.family(studio, "spec")):
        if spec.locked and not worklog.story(studio, spec).imported:
            # One that tools never wrote may follow the rules of wherever it came from.
            severity = ERROR if studio.log.history(spec.uid) else WARNING
            if fault := next(faults(studio, spec, studio.body(spec)), None):
                fix = f"Set it back to `draft`. {fault.fix}"
                yield Problem(spec.path, f"locked, and {fault.message}", fix, "status", severity)


GUARDS = [locks_only_when_whole]
CHECKS = [Check("spec.incomplete", ERROR, "A locked spec is unpaired or a stub", locked_stubs)]
