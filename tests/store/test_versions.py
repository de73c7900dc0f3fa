"""The kept versions tell what has changed since any mark, though they compare only a few files."""

import random
import sqlite3
from contextlib import closing

from common.studio import Studio
from store import database, versions

SEED, STEPS = 23, 120


def notes(studio):
    files = (studio.root / "vault/files").glob("n?.md")
    return {f"vault/files/{file.name}": file.read_bytes() for file in files}


def write_note(studio, name, word):
    studio.write(f"vault/files/{name}.md", f"---\ntype: note\ntitle: {word}\n---\n")


def keep(studio):
    with closing(Studio(studio.root)) as opened:
        return versions.keep(opened.root, opened.index)


def earlier(studio, mark):
    with closing(Studio(studio.root)) as opened:
        changed = versions.changed_since(opened.root, opened.index, mark)
    return {path: version and version.content for path, version in changed.items()}


def test_each_mark_gives_exactly_what_differs_from_then(studio):
    chance, marks = random.Random(SEED), {}
    marks[keep(studio)] = notes(studio)
    for _ in range(STEPS):
        act, name = chance.randrange(20), f"n{chance.randrange(6)}"
        if act < 12:
            write_note(studio, name, chance.choice(["one", "two", "three"]))
        elif act < 15:
            (studio.root / f"vault/files/{name}.md").unlink(missing_ok=True)
        elif act < 19:
            marks[keep(studio)] = notes(studio)
        else:
            database.discard(studio.root)
        mark = chance.choice(list(marks))
        then, now = marks[mark], notes(studio)
        differing = {path for path in {*then, *now} if then.get(path) != now.get(path)}
        assert earlier(studio, mark) == {path: then.get(path) for path in differing}


def test_versions_that_an_earlier_release_kept_still_give_the_changes(studio):
    write_note(studio, "n1", "one")
    mark, then = keep(studio), notes(studio)
    with closing(sqlite3.connect(studio.root / ".tropo-local/versions.sqlite")) as connection:
        connection.execute("DROP TABLE kept")
    write_note(studio, "n1", "two")
    assert earlier(studio, mark) == then
