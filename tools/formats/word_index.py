"""A full-text index that a static page can search by loading one small part for each word.

`kernel/dashboard/search.js` splits and places words by the same rules.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from formats.search_text import folded

PARTS = 64
LONGEST_WORD = 32

_WORD = re.compile(r"[^\W_]+")


class WordIndex:
    def __init__(self) -> None:
        self._places: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, number: int, text: str) -> None:
        for word in set(_WORD.findall(folded(text))):
            self._places[word].append(number)

    def parts(self) -> Iterator[list[tuple[str, list[int]]]]:
        """Words that begin with the same two characters share a part, so a prefix finds them."""
        parts: list[list[tuple[str, list[int]]]] = [[] for _ in range(PARTS)]
        for word in sorted(self._places):
            part = sum(ord(letter) * 31**at for at, letter in enumerate(word[:2])) % PARTS
            parts[part].append((word[:LONGEST_WORD], self._places[word]))
        return iter(parts)
