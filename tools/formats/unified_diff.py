"""Read a unified diff, as git writes one, into files and numbered lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FACTS = (
    "old mode",
    "new mode",
    "rename from",
    "copy from",
    "Binary files",
    "new file mode 100755",
)


class Line(NamedTuple):
    sign: str  # "+", "-", " ", or "@" for the head of a hunk or a note among its lines
    old: int  # 0 where it has no number on that side
    new: int
    text: str


class FileDiff(NamedTuple):
    path: str
    is_new: bool
    is_deleted: bool
    facts: list[str]  # what else git says of it, such as a new mode
    lines: list[Line]


def files(diff: str) -> Iterator[FileDiff]:
    """Every line of content begins with a sign, so none can pass for a file's header."""
    for section in re.split(r"(?m)^diff --git ", diff)[1:]:
        names, *rest = section.removesuffix("\n").split("\n")
        first_hunk = next((at for at, line in enumerate(rest) if line.startswith("@@ ")), len(rest))
        header = rest[:first_hunk]
        yield FileDiff(
            _path(names, header),
            any(line.startswith(("new file", "--- /dev/null")) for line in header),
            any(line.startswith(("deleted file", "+++ /dev/null")) for line in header),
            list(filter(_is_fact, header)),
            list(_lines(rest[first_hunk:])),
        )


def within(diff: str, most: int) -> str:
    """Only the longest files are cut, so that none can push another out of sight."""
    if len(diff) <= most:
        return diff
    sections = re.split(r"(?m)^(?=diff --git )", diff)
    left, share = most, 0
    for number, length in enumerate(sorted(map(len, sections))):
        share = left // (len(sections) - number)
        left -= min(length, share)
    return "".join(_cut(section, share) for section in sections)


def _cut(section: str, most: int) -> str:
    """After a whole line, and never in its header."""
    header_end = section.find("\n@@ ")
    if len(section) <= most or header_end < 0:
        return section
    end = max(section.rfind("\n", 0, most), section.find("\n", header_end + 1)) + 1
    rest = section.count("\n", end)
    return f"{section[:end]}\\ Cut here. Lines not shown: {rest:,}\n" if rest else section


def _is_fact(line: str) -> bool:
    return line.startswith(_FACTS) or line.endswith(" 120000")


def _path(names: str, header: list[str]) -> str:
    """The two names are the same unless it was renamed, so a space in them is no trouble."""
    for line in header:
        if line.startswith(("rename to ", "copy to ")):
            second = _unquoted(line.split(" ", 2)[2])
            lead = re.search(rf' "?b/(\.\./[^/]+/){re.escape(second)}"?$', names)
            return lead[1] + second if lead else second
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    """Git writes a name with unusual characters as C would."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


def _lines(body: list[str]) -> Iterator[Line]:
    old = new = 0
    for line in body:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[3])
            yield Line("@", 0, 0, line)
        elif line.startswith("+"):
            yield Line("+", 0, new, line[1:])
            new += 1
        elif line.startswith("-"):
            yield Line("-", old, 0, line[1:])
            old += 1
        elif line.startswith("\\"):
            yield Line("@", 0, 0, line)
        else:  # with git's diff.suppressBlankEmpty, an empty line has no sign
            yield Line(" ", old, new, line[1:])
            old, new = old + 1, new + 1
