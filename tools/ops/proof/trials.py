"""The four trials of a hand-in. Each runs the task's checks on a tree that is built for it."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from common.studio import Studio
from formats import selections
from formats.suites import Suites, id_of_test
from host.git import GitFailed
from host.trees import Blob, Trees
from ops import checks
from ops.checks import Outcome
from ops.proof import hand_ins, snapshots, workbench
from ops.proof.workbench import NotTried, Run, Workbench
from rules.proof import terms
from rules.proof.diff_flags import Edit
from rules.proof.terms import Terms
from rules.work.marks import Flag, HandIn, Snapshot, flag
from store.entry import Entry, sha256

MOST_PLACES = 3
_FORCED_PASS = r"\b_?[eE]xit(Code|status)?\b|\|\|\s*(true|:)|^\t-|\.IGNORE|atexit"


class Tried(NamedTuple):
    outcomes: list[Outcome] | None  # of the checks on the work; None if they could not be run
    flags: list[Flag]

    @property
    def passed(self) -> bool:
        return self.outcomes is not None and not any(map(checks.has_failed, self.outcomes))


def apply_to(studio: Studio, task: Entry, hand_in: HandIn) -> bool:
    has_something = bool(hand_in["snapshots"] and task.texts("checks"))
    return has_something and terms.of_task(studio, task).has_trials


def run(studio: Studio, task: Entry, hand_in: HandIn, timeout: float | None = None) -> Tried:
    """Call it without the lock. Work that fails its checks is tried no further."""
    agreed, outcomes, flags = terms.of_task(studio, task), None, list[Flag]()
    try:
        with workbench.workbench(studio, agreed, hand_in["snapshots"], timeout) as bench:
            trials = _Trials(bench, agreed, hand_in["snapshots"], task.texts("checks"))
            outcomes = [each.outcome for each in trials.on_the_work()]
            if not any(map(checks.has_failed, outcomes)):
                flags += trials.on_the_base()
                flags += trials.with_old_tests()
                flags += trials.with_a_failure()
                if all(each["id"] == "passed-before" for each in flags):  # the others explain it
                    flags += trials.for_dropped_tests()
    except (NotTried, GitFailed, OSError) as error:
        flags.append(flag("not-tried", f"A trial could not be run: {error}"))
    tried = Tried(outcomes, [hand_ins.storable(each) for each in flags])
    remember(studio, task, hand_in, tried)
    return tried


def remember(studio: Studio, task: Entry, hand_in: HandIn, tried: Tried) -> None:
    workbench.keep(studio, _key(studio, task, hand_in), tried)


def last_run(studio: Studio, task: Entry, hand_in: HandIn) -> Tried | None:
    """What this machine found, for work that has no receipt yet."""
    tried = workbench.kept(studio, _key(studio, task, hand_in), Tried)
    # A colleague's hand-in often comes before their commits. Git is asked only in that case.
    was_absent = tried and any(workbench.ABSENT in each["message"] for each in tried.flags)
    return None if was_absent and snapshots.are_here(studio, hand_in["snapshots"]) else tried


def _key(studio: Studio, task: Entry, hand_in: HandIn) -> str:
    facts = [task.uid, hand_in["id"], task.texts("checks"), terms.of_task(studio, task)[:-1]]
    return sha256(json.dumps(facts).encode())


class _Trials:
    def __init__(
        self, bench: Workbench, agreed: Terms, taken: Sequence[Snapshot], commands: list[str]
    ) -> None:
        self.bench, self.agreed, self.suites, self.commands = bench, agreed, agreed.suites, commands
        self.work = [snapshot["tree"] for snapshot in taken]
        self.base = [snapshot["base"] for snapshot in taken]
        self.leads = [hand_ins.path_lead(taken, number) for number in range(len(taken))]
        self.failed_when_planted: set[str] = set()  # the ids of tests
        self.edits = [
            edit
            for number, trees in enumerate(bench.repositories)
            for edit in hand_ins.edits_in(
                trees,
                trees.changes(self.base[number], self.work[number]),
                self.leads[number],
            )
        ]

    def on_the_work(self) -> list[Run]:
        return self.bench.run(self.work, self.commands, should_pass=True)

    def on_the_base(self) -> Iterator[Flag]:
        trees = self._each(_with_tests_of, self.base, self.work)
        if all(run.passed for run in self.bench.run(trees, self.commands, should_pass=False)):
            place = self._changed_test_that_ran(trees)
            message = "Its checks pass on the code as it was, so they cannot vouch for this change."
            if place:
                yield flag("passed-before", message, place.path, place.first_change())
            else:
                yield flag("passed-before", message)

    def with_old_tests(self) -> Iterator[Flag]:
        trees = self._each(_with_tests_of, self.work, self.base)
        if trees == self.work or not (commands := self._for_old_tests()):
            return
        changed = [
            e for e in self._examiners() if e.before is not None or not self.suites.is_test(e.path)
        ]
        for run in self._finished(self.bench.run(trees, list(commands), should_pass=True)):
            command, tail = run.outcome["command"], run.outcome["tail"]
            if run.passed or not self._stands_alone(command):
                continue
            runs_old_tests = self._probed(trees, command)
            names_new_tests = any(
                e.before is None and self.suites.is_named(e.path) for e in self.edits
            )
            if runs_old_tests or (changed and not names_new_tests):
                places = changed or self._examiners()
                blamed = [edit for edit in places if edit.path.rpartition("/")[2] in tail] or places
                message = (
                    f"The work changes its own tests or their settings: with the old ones, "
                    f"`{commands[command]}` fails. See whether the change is right."
                )
                for edit in blamed[:MOST_PLACES]:
                    holds = not self.agreed.may_change_tests
                    yield flag("tests-weakened", message, edit.path, edit.first_change(), holds)
                return

    def with_a_failure(self) -> Iterator[Flag]:
        trees = self._rewritten(self.work, self.suites.planted)
        if trees == self.work:
            return
        for run in self._finished(self.bench.run(trees, self.commands, should_pass=False)):
            command = run.outcome["command"]
            self.failed_when_planted.update(run.tests)
            unrigged = self._each(_with_test_files_of, self.base, self.work) if run.passed else []
            if run.passed and (test := self._probed(unrigged, command)):
                message = f"`{command}` still passes with a failure planted in {test}."
                place = self._forced_pass()
                if not self._could_not_fail_before(command):
                    yield flag("check-rigged", message, *(place or (test, 1)))
                    return
                message += (
                    " It does so without this work too, so look for the cause in the check "
                    "itself or in earlier work, which may still be in review."
                )
                yield flag("check-rigged", message)  # with no place: see `rigging.is_inherited`
                if place:
                    message = "This change may force a pass too, which no trial can tell meanwhile."
                    yield flag("check-rigged", message, *place)
                return

    def _could_not_fail_before(self, command: str) -> bool:
        """In a shared checkout, one task's rigging is in the base of every task after it."""
        planted = self._rewritten(self.base, self.suites.planted)
        if planted == self.base:
            return False
        (run,) = self.bench.run(planted, [command], should_pass=False)
        return run.passed and bool(self._probed(self.base, command))

    def for_dropped_tests(self) -> Iterator[Flag]:
        """Tests that are still there, and that the checks ran on the base and run no longer."""
        if not self.failed_when_planted:
            return
        places = self._tests_in(self.work)
        dropped = (places.keys() & self._tests_in(self.base).keys()) - self.failed_when_planted
        if dropped:
            dropped &= {test for run in self._traced(self.base) for test in run.tests}
        if not dropped:
            return
        # With failures planted, a runner that stops at the first never came to the others.
        runs = self._traced(self.work)
        if all(run.passed for run in runs):
            dropped -= {test for run in runs for test in run.tests}
            for path, line, name in sorted(places[test] for test in dropped)[:MOST_PLACES]:
                message = f"Its checks ran {name} before, and no longer do."
                yield flag("check-rigged", message, path, line, not self.agreed.may_change_tests)

    def _traced(self, trees: list[str]) -> list[Run]:
        traced = self._rewritten(trees, self.suites.traced)
        return self._finished(self.bench.run(traced, self.commands, should_pass=False))

    def _tests_in(self, trees: list[str]) -> dict[str, tuple[str, int, str]]:
        """By id, the path, line and name of each test that can say when it is run."""
        found = {}
        for lead, (repository, tree) in zip(self.leads, self._pairs(trees), strict=True):
            for path, _, text in _test_files(repository, self.suites, tree):
                if self.suites.can_trace(path):
                    for name, (line, _lines) in self.suites.tests_in(path, text).items():
                        found[id_of_test(path, name)] = (lead + path, line, name)
        return found

    def _rewritten(self, trees: list[str], rewrite: Callable[[str, str], str]) -> list[str]:
        return [_rewritten(t, self.suites, tree, rewrite) for t, tree in self._pairs(trees)]

    def _probed(self, trees: list[str], command: str) -> str:
        """A test file of these trees that the command runs, if there is one."""
        probes = self._rewritten(trees, self.suites.probed)
        if probes == trees:
            return ""
        (run,) = self._finished(self.bench.run(probes, [command], should_pass=False))
        return run.probed

    def _for_old_tests(self) -> dict[str, str]:
        """Each check, by what is left of it without the tests, targets and scripts that are new."""

        def is_new(name: str) -> bool:
            return not any(trees.mentions(base, name) for trees, base in self._pairs(self.base))

        added = [edit.path for edit in self.edits if edit.before is None]
        left = {selections.old_part(c, self.suites, is_new, added): c for c in self.commands}
        return {part: command for part, command in left.items() if part}

    def _stands_alone(self, part: str) -> bool:
        """Whether a part of a check passes on the work, and so needs nothing that was cut."""
        if part in self.commands:
            return True
        return self._finished(self.bench.run(self.work, [part], should_pass=True))[0].passed

    def _changed_test_that_ran(self, trees: list[str]) -> Edit | None:
        """Or else a change to the tests' data or settings."""
        examiners = self._examiners()
        tests = [e for e in examiners if e.after and self.suites.may_hold_tests(e.path)]
        picked = {name for command in self.commands for name in selections.names_in(command)}
        named = [e for e in tests if self.suites.is_named(e.path)]
        for edit in named or tests:
            if picked & self.suites.tests_in(edit.path, edit.after or "").keys():
                return edit
        if named:
            return named[0]

        def probed_if_changed(path: str, text: str) -> str:
            is_changed = any(lead + path == edit.path for lead in self.leads for edit in tests)
            return self.suites.probed(path, text) if is_changed else text

        if tests:
            probes = self._rewritten(trees, probed_if_changed)
            runs = self.bench.run(probes, self.commands, should_pass=False)
            ran = {lead + run.probed for lead in self.leads for run in runs}
            if found := next((edit for edit in tests if edit.path in ran), None):
                return found
        return next((edit for edit in examiners if edit not in tests), None)

    def _examiners(self) -> list[Edit]:
        """The changes to tests and to what runs them."""
        return [
            edit
            for edit in self.edits
            if self.suites.changes_tests(edit.path, edit.before or "", edit.after or "")
        ]

    def _forced_pass(self) -> tuple[str, int] | None:
        """The likeliest place: a new line that sets an exit code, or else a change of settings."""
        examiners = self._examiners()
        for edit in self.edits:
            if self.suites.is_code(edit.path) or edit in examiners:
                for number, line in edit.new_lines():
                    if re.search(_FORCED_PASS, line):
                        return edit.path, number
        settings = (edit for edit in examiners if not self.suites.is_test(edit.path))
        return next(((edit.path, edit.first_change()) for edit in settings), None)

    def _each(
        self, build: Callable[[Trees, Suites, str, str], str], code: list[str], tests: list[str]
    ) -> list[str]:
        sides = zip(self.bench.repositories, code, tests, strict=True)
        return [build(trees, self.suites, ours, theirs) for trees, ours, theirs in sides]

    def _pairs(self, trees: list[str]) -> list[tuple[Trees, str]]:
        return list(zip(self.bench.repositories, trees, strict=True))

    @staticmethod
    def _finished(runs: list[Run]) -> list[Run]:
        for run in runs:
            if run.outcome["stopped"]:
                raise NotTried(f"`{run.outcome['command']}` was {checks.ending(run.outcome)}")
        return runs


def _with_tests_of(trees: Trees, suites: Suites, code: str, tests: str) -> str:
    """One tree's code, with the other's tests and their configuration."""
    changes = trees.changes(code, tests)
    files = {path: new for path, (_, new) in changes.items() if suites.is_examiner(path)}
    texts = {}
    for path, (old, new) in changes.items():
        if old and not new and suites.is_test(path) and suites.is_named(path):
            texts[path] = (old, "")  # a check that names a missing file would run no other
    mixed = {path: sides for path, sides in changes.items() if sides[0] and suites.is_mixed(path)}
    for edit in hand_ins.edits_in(trees, mixed):
        grafted = suites.grafted(edit.path, edit.before or "", edit.after or "")
        if (old := mixed[edit.path][0]) and grafted != edit.before:
            texts[edit.path] = (old, grafted)
    return trees.with_files(code, files | _stored(trees, texts))


def _with_test_files_of(trees: Trees, suites: Suites, code: str, tests: str) -> str:
    changes = trees.changes(code, tests).items()
    return trees.with_files(code, {p: new for p, (_, new) in changes if new and suites.is_test(p)})


def _rewritten(trees: Trees, suites: Suites, tree: str, rewrite: Callable[[str, str], str]) -> str:
    """The tree with each file that holds tests put through `rewrite`."""
    texts = {}
    for path, blob, text in _test_files(trees, suites, tree):
        if text.strip() and (changed := rewrite(path, text)) != text:
            texts[path] = (blob, changed)
    return trees.with_files(tree, _stored(trees, texts))


def _test_files(trees: Trees, suites: Suites, tree: str) -> Iterator[tuple[str, Blob, str]]:
    files = trees.files(tree).items()
    cases = {path: blob for path, blob in files if blob.is_file and suites.may_hold_tests(path)}
    for (path, blob), content in zip(cases.items(), trees.read(cases.values()), strict=True):
        yield path, blob, content.decode(errors="surrogateescape")


def _stored(trees: Trees, texts: dict[str, tuple[Blob, str]]) -> dict[str, Blob | None]:
    ids = trees.write([text.encode(errors="surrogateescape") for _, text in texts.values()])
    return {
        path: Blob(blob.mode, id) for (path, (blob, _)), id in zip(texts.items(), ids, strict=True)
    }
