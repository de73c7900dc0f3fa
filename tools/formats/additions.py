"""Add our part to a file that is someone else's, and take exactly that out again."""

import json
import re
from typing import Any

MARKDOWN = ("<!-- tropo: start -->", "<!-- tropo: end -->")
HASHES = ("# tropo: start", "# tropo: end")

# Also the block that `harness_settings` puts into a TOML file.
_MARK = r"^(?:<!-- |# )tropo(?:-studio)?: "
# A start that has lost its end begins no block: what follows it is the owner's.
_ANY_BLOCK = rf"(?ms)(?:^\r?\n)?{_MARK}start(?:(?!{_MARK}start).)*?{_MARK}end(?: -->)?\r?$\n?"


def with_block(text: str, marks: tuple[str, str], lines: list[str]) -> str:
    """In the place of the one that is there, or else at the end. Line ends follow the file's."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    block = line_end.join([marks[0], *lines, marks[1]])
    start, end = map(re.escape, marks)
    if old := re.search(rf"(?ms)^{start}(?:(?!^{start}).)*?^{end}", text):
        return text[: old.start()] + block + text[old.end() :]
    gap = "" if not text else line_end if text.endswith("\n") else line_end * 2
    return text + gap + block + line_end


def withdrawn(name: str, now: str | None, before: str | None, after: str) -> str | None:
    """The file without what turned `before` into `after`. None is no file.

    What its owner has changed since stays. Raises ValueError if it should be JSON and is not.
    """
    if now is None or now == before:
        return now
    if now == after:
        return before
    if not name.endswith(".json"):
        return re.sub(_ANY_BLOCK, "", now)
    stated = (json.loads((text or "{}").removeprefix("\ufeff")) for text in (now, before, after))
    return json.dumps(_without(*stated), indent=2, ensure_ascii=False) + "\n"


def _without(now: Any, before: Any, after: Any) -> Any:
    if isinstance(now, list) and isinstance(after, list):
        added = [item for item in after if item not in (before or ())]
        return [item for item in now if item not in added]
    if not (isinstance(now, dict) and isinstance(after, dict)):
        return before if now == after else now
    before, kept = before or {}, {}
    for key, value in now.items():
        left = _without(value, before.get(key), after[key]) if key in after else value
        if key in before or key not in after or left not in (None, [], {}):
            kept[key] = left
    return kept
