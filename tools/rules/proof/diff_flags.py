"""The flags that reading a diff gives, before anything is run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import NamedTuple

from formats.suites import Suites, matches
from rules.proof.terms import Terms
from rules.work.marks import Flag, flag
from store.entry import Entry

MOST_OF_A_KIND = 10


class Edit(NamedTuple):
    """One changed file. None stands for no file, and one that is not text reads as empty."""

    path: str
    before: str | None
    after: str | None

    def new_lines(self) -> Iterator[tuple[int, str]]:
        """Those that it did not have, or has more often now."""
        had = Counter(line.strip() for line in (self.before or "").splitlines())
        for number, line in enumerate((self.after or "").splitlines(), 1):
            had[line.strip()] -= 1
            if had[line.strip()] < 0:
                yield number, line

    def first_change(self) -> int:
        old, new = (self.before or "").splitlines(), (self.after or "").splitlines()
        pairs = enumerate(zip(old, new, strict=False), 1)
        return next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)) + 1)


def found(task: Entry, terms: Terms, edits: Sequence[Edit]) -> list[Flag]:
    kinds = (
        _removed_tests(terms, edits),
        _new_lines(terms, edits),
        _strays(task, terms.suites, edits),
    )
    return [each for kind in kinds for each in list(kind)[:MOST_OF_A_KIND]]


def _removed_tests(terms: Terms, edits: Sequence[Edit]) -> Iterator[Flag]:
    """A test that was moved or renamed is not removed: most of its lines are new elsewhere."""
    suites = terms.suites
    changed = [edit for edit in edits if suites.may_hold_tests(edit.path)]
    new_tests = [
        (name, set(body))
        for edit in changed
        for name, (_, body) in suites.tests_in(edit.path, edit.after or "").items()
        if name not in suites.tests_in(edit.path, edit.before or "")
    ]
    new_files = {edit.after for edit in changed if edit.before is None}
    for edit in changed:
        had = suites.tests_in(edit.path, edit.before or "")
        has = suites.tests_in(edit.path, edit.after or "")
        gone = [
            name
            for name, (_, body) in had.items()
            if name not in has and not any(_is_heir(name, body, *new) for new in new_tests)
        ]
        holds = not terms.may_change_tests
        if gone:
            names = ", ".join(gone[:5]) + (f" and {len(gone) - 5} more" if gone[5:] else "")
            yield flag("tests-removed", f"It removes {names}.", edit.path, had[gone[0]][0], holds)
        elif edit.after is None and not had and _was_a_script(suites, edit, new_files):
            yield flag("tests-removed", "It removes this test file.", edit.path, 1, holds)


def _was_a_script(suites: Suites, gone: Edit, new_files: set[str | None]) -> bool:
    has_moved = gone.before in new_files
    return suites.is_test(gone.path) and bool((gone.before or "").strip()) and not has_moved


def _is_heir(name: str, body: list[str], new_name: str, new_body: set[str]) -> bool:
    kept = sum(line in new_body for line in body)
    return name == new_name or (bool(body) and 2 * kept >= len(body))


def _new_lines(terms: Terms, edits: Sequence[Edit]) -> Iterator[Flag]:
    """A line that only moved here from another file is not new."""
    suites = terms.suites
    code = [edit for edit in edits if suites.is_code(edit.path)]
    backwards = (Edit(edit.path, edit.after, edit.before) for edit in code)
    left = Counter(line.strip() for edit in backwards for _, line in edit.new_lines())
    for edit in code:
        gone = [line for _, line in Edit(edit.path, edit.after, edit.before).new_lines()]
        is_examiner = suites.is_examiner(edit.path)
        for number, line in edit.new_lines():
            left[line.strip()] -= 1
            if left[line.strip()] >= 0:
                continue
            shown = line.strip()[:200]
            if suites.says("skips", line) or (is_examiner and suites.says("skips_in_tests", line)):
                holds = not (terms.may_change_tests and suites.may_hold_tests(edit.path))
                yield flag("suppressed", f"A new skip: {shown}", edit.path, number, holds)
            elif suites.says("ignores", line):
                if former := _with_same_ignore(suites, line, gone):
                    gone.remove(former)
                else:
                    yield flag("suppressed", f"A new ignore: {shown}", edit.path, number)
            elif suites.says("rigging", line) and not is_examiner:
                message = f"The code looks for the test runner, or changes it: {shown}"
                yield flag("check-rigged", message, edit.path, number)


def _with_same_ignore(suites: Suites, line: str, gone: list[str]) -> str | None:
    """The removed line of which this one is an edit, if that ignored just as much."""
    found = (re.search(pattern, line) for pattern in suites.data["ignores"])
    start = min(match.start() for match in found if match)
    ignore = line[start:].rstrip()
    alike = {
        old.rstrip().removesuffix(ignore): old for old in gone if old.rstrip().endswith(ignore)
    }
    closest = get_close_matches(line[:start], alike, n=1)
    return alike[closest[0]] if closest else None


def _strays(task: Entry, suites: Suites, edits: Sequence[Edit]) -> Iterator[Flag]:
    asked = " ".join([task.title, *map(str, task.fields.values())])
    delivered = [name.rstrip("/") + "/" for name in task.texts("deliverables")]
    work = [edit for edit in edits if not suites.is_examiner(edit.path)]
    for edit in work:
        if edit.before is not None or f"{edit.path}/".startswith(tuple(delivered)):
            continue
        path = PurePosixPath(edit.path)
        name = path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem
        others = (other.after or "" for other in edits if other is not edit)
        is_wanted = len(work) == 1 or name in asked or any(name in text for text in others)
        if matches(edit.path, suites.data["litter"]) or not is_wanted:
            message = "A new file that neither the task nor the rest of the change mentions."
            yield flag("unexpected-files", message, edit.path, 1, holds=False)
