"""Search texts that are not in the index, as the index would."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing

from formats.search_text import searchable


def best_matches(texts: Iterable[str], words: str) -> list[int]:
    """Their positions, by BM25 over stemmed words. Any word may match; ties go to the earlier."""
    terms = (searchable(word).replace('"', " ").replace("\0", " ") for word in words.split())
    expression = " OR ".join(f'"{term}"' for term in terms)
    with closing(sqlite3.connect(":memory:")) as search:
        search.execute("CREATE VIRTUAL TABLE m USING fts5(text, tokenize='porter unicode61')")
        rows = enumerate(map(searchable, texts))
        search.executemany("INSERT INTO m (rowid, text) VALUES (?, ?)", rows)
        sql = "SELECT rowid FROM m WHERE m MATCH ? ORDER BY rank, rowid"
        return [position for (position,) in search.execute(sql, [expression])]
