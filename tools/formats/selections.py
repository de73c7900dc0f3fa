"""Which tests, targets and scripts a check's command picks by name."""

import re
from collections.abc import Callable, Sequence

from formats.suites import Suites

_FILTERS = ("-k", "-run", "-t", "--grep", "--test-name-pattern")
_SELECTING = (
    *("::", "-k[ =]", "-run[ =]", "-t ", "--grep[ =]", "-name-pattern[ =]"),
    *(r"\bmake (?:-\S+ )*", r"\brun ", "cargo test ", r"(?<=\w)\.(?=test|[A-Z]\w*[a-z])"),
)
_SELECTOR = rf"""(?:{"|".join(_SELECTING)})["']?(\w[\w-]+)"""
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
_SIMPLE_COMMAND = rf"(?:{_QUOTED}|[<>]&|[^;&|()\n])+"
_WORD = rf"(?:{_QUOTED}|\S)+"

IsNew = Callable[[str], bool]


def names_in(command: str) -> list[str]:
    return re.findall(_SELECTOR, command)


def old_part(command: str, suites: Suites, is_new: IsNew, added: Sequence[str]) -> str:
    """The command less what picks a new name, or runs a script among the `added` files. Empty if
    that leaves nothing. It goes by the look of the words, so try the result before trusting it."""
    kept = []

    def narrowed(found: re.Match[str]) -> str:
        named = Suites(suites.data, checks=[found[0]])
        runs_new_script = any(named.is_named(path) and named.is_config(path) for path in added)
        part = "" if runs_new_script else _without_new_names(found[0], suites, is_new)
        kept.append(part.strip())
        return part or " true "

    result = re.sub(_SIMPLE_COMMAND, narrowed, command)
    return result if any(part and not part.startswith("cd ") for part in kept) else ""


def _without_new_names(command: str, suites: Suites, is_new: IsNew) -> str:
    words, kept, picks_old = re.findall(_WORD, command), [], False
    for place, word in enumerate(words):
        before = words[:place]
        if pattern := _filter_in(word, before):
            if all(_needs_a_new_name(each, is_new) for each in re.split(r"\|| or ", pattern)):
                return ""
            picks_old = True
        elif names := _picked_by(word, before):
            if any(map(is_new, names)):
                continue
            picks_old |= before[-1:] != ["run"]  # as in `uv run pytest`, which picks no test
        elif before and word != "test":  # as in `cargo test`, where it is no folder
            path = word.strip("\"'").rstrip("/")
            picks_old |= suites.is_test(path) or suites.is_test(f"{path}/")
        kept.append(word)
    if kept == words:
        return command
    # A runner that is left with nothing to pick would run everything.
    return f" {' '.join(kept)} " if picks_old else ""


def _filter_in(word: str, before: list[str]) -> str:
    option, _, value = word.partition("=")
    if option in _FILTERS:
        return value
    return word if before and before[-1] in _FILTERS else ""


def _needs_a_new_name(alternative: str, is_new: IsNew) -> bool:
    wanted = re.sub(r"\bnot \w+|\band\b|\\\w", " ", alternative)
    return any(map(is_new, re.findall(r"\w[\w-]+", wanted)))


def _picked_by(word: str, before: list[str]) -> list[str]:
    is_target = "make" in before and before[-1] not in ("-C", "-f", "-j")
    is_name = is_target or before[-1:] == ["run"] or before[-2:] == ["cargo", "test"]
    if is_name and (found := re.fullmatch(r"""["']?(\w[\w-]+)[\w:.-]*["']?""", word)):
        return [found[1], *names_in(word)]
    return names_in(word)
