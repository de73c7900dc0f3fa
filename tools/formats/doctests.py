"""The examples in Python's docstrings, which are tests that live inside the code."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Docstring(NamedTuple):
    lines: slice  # empty where there is none, at the place that it would have
    indent: int
    examples: list[str]


def grafted(code: str, tests: str) -> str:
    """`code`, with each docstring of `tests` whose examples it does not have as they are."""
    if ">>>" not in tests:
        return code
    ours, theirs = _docstrings(code), _docstrings(tests)
    lines, their_lines = code.split("\n"), tests.split("\n")
    for name, own in reversed(ours.items()):
        other = theirs.get(name)
        if other and other.examples and other.examples != own.examples:
            first, *rest = their_lines[other.lines]
            lines[own.lines] = [" " * own.indent + first.lstrip(), *rest]
    return "\n".join(lines)


def _docstrings(text: str) -> dict[str, _Docstring]:
    """By the name of their owner, in the order of the text."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of escapes in the work's strings
            module = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    return dict(sorted(_within(module, ""), key=lambda item: item[1].lines.start))


def _within(
    owner: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, name: str
) -> Iterator[tuple[str, _Docstring]]:
    if not owner.body or owner.body[0].lineno == getattr(owner, "lineno", 0):
        return
    first, text = owner.body[0], ast.get_docstring(owner)
    start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
    lines = slice(start, start if text is None else first.end_lineno)
    yield name, _Docstring(lines, first.col_offset, re.findall(r">>>.*(?:\n.*\S.*)*", text or ""))
    for node in owner.body:
        if isinstance(node, _DEFINITIONS):
            yield from _within(node, f"{name}.{node.name}")
