"""Split lines of code into pieces that a page can colour. Nothing becomes markup."""

from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Any

Pieces = list[tuple[str, str]]  # a kind, which is empty for plain text, and the text

LONGEST_LINE = 500  # some lexers take time by the square of a line


def highlighted(path: str, lines: Sequence[str]) -> list[Pieces]:
    """Joined, the pieces of each line are exactly that line."""
    plain: list[Pieces] = [[("", line)] for line in lines]
    name = PurePosixPath(path)
    lexer = _lexer(f"x{name.suffix}" if name.suffix else name.name)
    if lexer is None or any(len(line) > LONGEST_LINE for line in lines):
        return plain
    found: list[Pieces] = [[]]
    for token, text in lexer.get_tokens("\n".join(lines) + "\n"):
        first, *further = text.split("\n")
        _add(found[-1], _kind(token), first)
        for part in further:
            found.append([])
            _add(found[-1], _kind(token), part)
    is_exact = ["".join(text for _, text in pieces) for pieces in found[:-1]] == list(lines)
    return found[:-1] if is_exact else plain


def _add(pieces: Pieces, kind: str, text: str) -> None:
    if pieces and pieces[-1][0] == kind:
        pieces[-1] = (kind, pieces[-1][1] + text)
    elif text:
        pieces.append((kind, text))


@cache
def _lexer(name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


@cache
def _kind(token: Any) -> str:
    from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

    kinds = {
        "remark": (Comment,),
        "keyword": (Keyword, Operator.Word, Name.Tag),
        "literal": (String, Number),
        "defined": (Name.Function, Name.Class, Name.Decorator, Generic.Heading, Generic.Subheading),
    }
    return next((kind for kind, tokens in kinds.items() if any(token in t for t in tokens)), "")
