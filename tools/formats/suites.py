"""Test suites as text: which files are tests or run them, and how to plant a failure in one.

All that is particular to a language is data, in the kernel's trials.yaml.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any
from zlib import crc32


def matches(path: str, patterns: Iterable[str]) -> bool:
    *folders, name = path.split("/")
    for pattern in patterns:
        if pattern.endswith("/"):
            found = f"/{pattern}" in f"/{'/'.join(folders)}/"
        else:
            found = fnmatchcase(path if "/" in pattern else name, pattern)
        if found:
            return True
    return False


def words_of(commands: Iterable[str]) -> set[str]:
    """Those that might name a file or a target."""
    words = (word for command in commands for word in re.findall(r"[\w.][\w./+-]*", command))
    return {word.removeprefix("./") for word in words}


def id_of_test(path: str, name: str) -> str:
    """Safe inside a string of any language."""
    return f"{crc32(json.dumps([path, name]).encode()):08x}"


class Suites:
    """`tests` and `config` are a project's own patterns, and `checks` a task's commands."""

    def __init__(
        self,
        data: Mapping[str, Any],
        tests: Sequence[str] = (),
        config: Sequence[str] = (),
        checks: Sequence[str] = (),
    ) -> None:
        self.data, self._tests, self._config = data, tests, config
        self._words = words_of(checks)

    def is_named(self, path: str) -> bool:
        """By a check, which may run in a folder below the top of the repository."""
        return any(f"/{path}".endswith(f"/{word}") for word in self._words)

    def is_code(self, path: str) -> bool:
        return bool(self._language(path))

    def is_test(self, path: str) -> bool:
        """A test, or its helper or data."""
        return self._is_case(path) or matches(path, [*self.data["tests"], *self._tests])

    def is_config(self, path: str) -> bool:
        is_script = self.is_named(path) and re.search(self.data["scripts"], path)
        if is_script and not self._is_case(path):
            return path.endswith((".sh", ".bash")) or "." not in path[1:] or self.is_code(path)
        if matches(path, self.data["ignore_lists"]):
            return not (self.is_named(path) or "git" in self._words)
        return matches(path, [*self.data["config"], *self._config])

    def is_examiner(self, path: str) -> bool:
        """Whether the whole file belongs to what does the checking, not to what is checked."""
        return self.is_test(path) or self.is_config(path)

    def is_mixed(self, path: str) -> bool:
        return bool(self._mixture(path)) and not self.is_examiner(path)

    def is_private(self, path: str) -> bool:
        return matches(path, self.data["private"]) and not matches(path, self.data["not_private"])

    def changes_tests(self, path: str, before: str, after: str) -> bool:
        """Whether a change to this file changes the tests, or what runs them."""
        if self.is_mixed(path):
            return self.grafted(path, after, before) != after or (
                self.grafted(path, before, after) != before
            )
        return self.is_examiner(path)

    def may_hold_tests(self, path: str) -> bool:
        language = self._language(path)
        if language.get("inline") or self._is_case(path):
            return True
        return bool(language) and matches(path, self._tests)

    def grafted(self, path: str, code: str, tests: str) -> str:
        """A mixed file as `code` has it, but with its test sections as `tests` has them."""
        mixture = self._mixture(path)
        if "keys" in mixture:
            return _grafted_json(code, tests, mixture["keys"])
        if "doctests" in mixture:
            from formats import doctests  # only trials have use for `ast`

            return doctests.grafted(code, tests)

        def is_for_tests(section: str) -> bool:
            target = section.partition(":")[0]
            return bool(re.search(mixture["tests"], section)) or target in self._words

        wanted = [part for part in _sections(tests, mixture["start"]) if is_for_tests(part)]
        parts = []
        for part in _sections(code, mixture["start"]):
            twin = next((other for other in wanted if _heading(other) == _heading(part)), None)
            if twin is not None:
                wanted.remove(twin)
                parts.append(twin)
            elif not is_for_tests(part):
                parts.append(part)
        ended = (part if part.endswith("\n") else f"{part}\n" for part in parts[:-1])
        gap = "\n" if wanted and parts and not parts[-1].endswith("\n") else ""
        return "".join([*ended, *parts[-1:], gap, *wanted])

    def tests_in(self, path: str, text: str) -> dict[str, tuple[int, list[str]]]:
        """By name, the line of each test and the lines that follow, up to the next."""
        pattern = self._language(path).get("test")
        starts = list(re.finditer(pattern, text, re.MULTILINE)) if pattern else []
        found = {}
        for number, start in enumerate(starts, 1):
            end = starts[number].start() if number < len(starts) else len(text)
            lines = (line.strip() for line in text[start.end() : end].splitlines()[1:])
            line = text.count("\n", 0, start.start()) + 1
            found[start["name"]] = (line, [each for each in lines if len(each) > 3])
        return found

    def planted(self, path: str, text: str) -> str:
        """Each test fails once it has run, so that code which ends the run early shows too."""
        language = self._language(path)
        if self.tests_in(path, text):
            return self._with_each_test(path, text, language["plant"])
        if "fail" not in language:
            return text
        lines = text.splitlines()
        exits = [n for n, line in enumerate(lines) if re.search(self.data["exits"], line)]
        if not exits:
            place = len(lines)
        elif re.match(rf"(\w+[. ])?{self.data['exits']}", lines[exits[0]]):
            place = exits[0]
        else:  # its end may never be reached
            place = 1 if text.startswith("#!") else 0
        return "\n".join([*lines[:place], language["fail"], *lines[place:], ""])

    def can_trace(self, path: str) -> bool:
        return "trace" in self._language(path)

    def traced(self, path: str, text: str) -> str:
        """Each test says when it is run, as a planted one does too."""
        if not (self.can_trace(path) and self.tests_in(path, text)):
            return text
        return self._with_each_test(path, text, self._language(path)["trace"])

    def _with_each_test(self, path: str, text: str, template: str) -> str:
        language = self._language(path)

        def rewritten(start: re.Match[str]) -> str:
            note = language.get("note", "").replace("TEST", id_of_test(path, start["name"]))
            return start.expand(template.replace("NOTE", note))

        text = re.sub(language["test"], rewritten, text, flags=re.MULTILINE)
        has_header = "header" in language and not text.startswith("#!")
        return f"{language['header']}\n{text}" if has_header else text

    def probed(self, path: str, text: str) -> str:
        """When it is run, it writes its path to the file that TROPO_PROBE names."""
        language = self._language(path)
        probe: str = language["probe"].replace("PATH", json.dumps(path))
        if language.get("inline"):
            return re.sub(language["test"], lambda start: f"{start[0]} {probe}", text)
        kept = re.search(language["keep"], text, re.MULTILINE) if "keep" in language else None
        return f"{kept[0]}\n\n{probe}" if kept else probe

    def says(self, kind: str, line: str) -> bool:
        """Whether a line of code has one of the patterns of this kind, such as `skips`."""
        return len(line) < 2000 and any(re.search(pattern, line) for pattern in self.data[kind])

    def _is_case(self, path: str) -> bool:
        return matches(path, self._language(path).get("cases", ()))

    def _language(self, path: str) -> Mapping[str, Any]:
        languages = self.data["languages"].values()
        return next((each for each in languages if matches(path, each["code"])), {})

    def _mixture(self, path: str) -> Mapping[str, Any]:
        return next((each for each in self.data["mixed"] if matches(path, each["files"])), {})


def _sections(text: str, start: str) -> list[str]:
    return [part for part in re.split(f"(?={start})", text, flags=re.MULTILINE) if part]


def _heading(section: str) -> str:
    return re.split(r"\s*[?+:]?=|:(?!\w)|\n", section, maxsplit=1)[0].strip()


def _grafted_json(code: str, tests: str, keys: Sequence[str]) -> str:
    try:
        ours, theirs = dict(json.loads(code or "{}")), dict(json.loads(tests or "{}"))
    except (ValueError, TypeError):
        return tests
    if all(ours.get(key) == theirs.get(key) for key in keys):
        return code
    kept = {key: value for key, value in ours.items() if key not in keys}
    return json.dumps(kept | {key: theirs[key] for key in keys if key in theirs}, indent=2) + "\n"
