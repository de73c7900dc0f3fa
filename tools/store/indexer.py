"""Bring the index into line with the files, by comparing their stats as git does."""

import functools
import json
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from errors import BadInput
from formats import frontmatter
from formats.search_text import searchable
from host import parallel, progress
from host.files import read_at_most, stamp
from store import compiling, entry
from store.batch import Batch, Rows
from store.capsules import Capsule
from store.database import PLANNED_BY, Database
from store.survey import Survey, is_indexed

Sweep = tuple[Survey, str]  # the files as they were, and the index's last update then
KEPT_UPDATES, MOST_PATHS_NOTED = 1000, 100


def is_capsule(path: str) -> bool:
    return path.startswith((".tropo/capsules/", "vault/capsules/")) and path.endswith(".capsule.md")


class Indexer:
    def __init__(self, root: Path, database: Database, full_text: bool = True) -> None:
        self.root = str(root)
        self.database = database
        self.full_text = full_text

    def sweep(self) -> None:
        self.catch_up(lambda: Survey(self.root), None)

    def catch_up(self, look: Callable[[], Survey], earlier: Sweep | None) -> Sweep:
        """Given an earlier result, compare only what has changed since, on disk or in the index."""
        update = self._last_update()  # first, so that an update made meanwhile is not passed over
        survey = look()
        paths = self._changed_since(survey, earlier)
        if not self._agrees_with(survey, paths):
            with self.database.transaction():
                if self._last_update() != update:
                    survey = look()  # or a file that another has just indexed would seem gone
                    paths = self._changed_since(survey, earlier)
                self._update(survey.stamps(paths), paths)
                unstamped = "SELECT 1 FROM files WHERE stamp IS NULL"
                if paths is None and not self.database.value(unstamped):
                    self.database.put("survey", survey.fingerprint)
                update = self._last_update()
        return survey, update

    def start_survey(self) -> Callable[[], bool] | None:
        """Compare the files on another core, if that is worth it. The result says, when called,
        whether the index was up to date."""
        recorded = self.database.get("survey")
        size = self.database.value("SELECT max(id) FROM entries") or 0
        if recorded is None or size < parallel.FEWEST_ITEMS or parallel.usable_cores() < 2:
            return None
        return parallel.started(lambda: Survey(self.root).fingerprint == recorded)

    def sync(self, paths: Iterable[str]) -> None:
        """Look at these files only."""
        paths = [path for path in paths if is_indexed(path)]
        if any(map(is_capsule, paths)) or not self.database.get("capsules"):
            self.sweep()
        elif (found := self._stamps(paths)) != self._known(paths):
            self._update(found, paths)

    def capsules(self) -> dict[str, Capsule]:
        return _unpacked(self.database.get("capsules"))

    def _agrees_with(self, survey: Survey, paths: list[str] | None) -> bool:
        if paths is not None and survey.stamps(paths) == self._known(paths):
            return True
        recorded = self.database.get("survey")
        return recorded is not None and recorded == survey.fingerprint

    def _last_update(self) -> str:
        return self.database.value("SELECT token FROM updates ORDER BY number DESC LIMIT 1") or ""

    def _note_update(self, paths: list[str]) -> None:
        """The token is random, so that no rebuilt or restored index can seem to have it."""
        noted = json.dumps(paths) if len(paths) <= MOST_PATHS_NOTED else None
        self.database.rows("INSERT INTO updates VALUES (NULL, ?, ?)", [os.urandom(8).hex(), noted])
        too_old = "DELETE FROM updates WHERE number <= last_insert_rowid() - ?"
        self.database.rows(too_old, [KEPT_UPDATES])

    def _changed_since(self, survey: Survey, earlier: Sweep | None) -> list[str] | None:
        """None if all must be compared."""
        if earlier is None:
            return None
        earlier_survey, update = earlier
        # From that update itself, since a file that it found too fresh to stamp is still in doubt.
        sql = """SELECT DISTINCT paths FROM updates
            WHERE number >= (SELECT number FROM updates WHERE token = ?)"""
        noted = [paths for (paths,) in self.database.rows(sql, [update])]
        if not noted or None in noted:
            return None
        paths = survey.differences(earlier_survey).union(*map(json.loads, noted))
        # Types are compiled from every capsule, and a name that is spelt out cannot be looked up.
        return None if any(is_capsule(path) or "\\x" in path for path in paths) else list(paths)

    def _stamps(self, paths: list[str]) -> dict[str, int]:
        present = (path for path in paths if os.path.exists(f"{self.root}/{path}"))
        return {path: stamp(os.stat(f"{self.root}/{path}")) for path in present}

    def _known(self, paths: list[str] | None) -> dict[str, int]:
        if paths is None:
            return dict(self.database.rows("SELECT path, stamp FROM files"))
        sql = "SELECT path, stamp FROM files WHERE path IN (SELECT value FROM json_each(?))"
        return dict(self.database.rows(sql, [json.dumps(paths)]))

    def _update(self, found: dict[str, int], paths: list[str] | None) -> None:
        with self.database.transaction():
            self.database.put("survey", None)
            known = self._known(paths)  # again: another process may have done the work meanwhile
            changed = sorted(path for path in found if found[path] != known.get(path))
            gone = known.keys() - found.keys()
            capsule_moved = any(is_capsule(path) for path in (*changed, *gone))
            if (capsule_moved or not self.database.get("capsules")) and self._compile(found):
                for table in ("files", "entries", "edges", "search", "checked"):
                    self.database.rows(f"DELETE FROM {table}")
                known, changed = {}, sorted(found)
            self._note_update([*changed, *gone])
            changed = [p for p in changed if p not in known or not self._was_only_touched(p)]
            for path in (*gone, *filter(known.__contains__, changed)):
                self._forget(path)
            problems = json.loads(self.database.get("capsule_problems"))
            batch = Batch(self.database)
            read = functools.partial(self._rows, self.capsules(), problems)
            made = parallel.mapped(read, changed)
            for rows, _ in zip(made, progress.progress(changed, "Indexing"), strict=True):
                batch.add(rows)
            batch.write()

    def _compile(self, found: Iterable[str]) -> bool:
        """Whether the types changed, so that every entry must be read again."""
        sources = {}
        for path in sorted(filter(is_capsule, found)):
            try:
                document = frontmatter.parse(frontmatter.decode(self._load(path)[1]))
            except BadInput:
                continue  # reported when the file itself is stored
            sources[path] = (document.fields, document.body)
        types, problems = compiling.compile_all(sources)
        if "core" not in types:
            raise BadInput(
                ".tropo/capsules/core.capsule.md is missing or malformed, so nothing can be read.",
                "Restore it: `git checkout -- .tropo`, or copy it from another Studio.",
            )
        compiled = {
            "capsules": json.dumps(types),
            "capsule_problems": json.dumps({path: _problem(e) for path, e in problems.items()}),
        }
        changed = any(self.database.get(key) != value for key, value in compiled.items())
        for key, value in compiled.items():
            self.database.put(key, value)
        return changed

    def _load(self, path: str) -> tuple[int | None, bytes]:
        try:
            status, content = read_at_most(f"{self.root}/{path}", frontmatter.MAX_ENTRY_BYTES + 1)
        except OSError as error:
            if re.search(r"\\x[89a-f]", path):  # as `storable` spells it
                fix = "Rename the file or its folder; retyping the accented letters is enough."
                raise BadInput("the file's name is not UTF-8", fix) from None
            fix = "Check its name, its permissions and, if it is a link, its target."
            raise BadInput(f"the file cannot be opened: {error.strerror}", fix) from None
        # A second change within one tick of the file system's clock would leave the same stamp,
        # so a file this fresh gets none and is compared by content next time.
        tick = 20_000_000 if status.st_ctime_ns % 10_000_000 else 2_000_000_000
        is_fresh = abs(time.time_ns() - status.st_ctime_ns) < tick
        return None if is_fresh else stamp(status), content

    def _was_only_touched(self, path: str) -> bool:
        """Then its new stamp is all that needs keeping."""
        try:
            file_stamp, content = self._load(path)
        except BadInput:
            return False
        same = "UPDATE files SET stamp = ? WHERE path = ? AND raw = ?"
        values = [file_stamp, path, entry.sha256(content)]
        return bool(self.database.connection.execute(same, values).rowcount)

    def _rows(self, types: dict[str, Capsule], problems: dict[str, str], path: str) -> Rows:
        file_stamp: int | None = 0
        raw = None
        try:
            file_stamp, content = self._load(path)
            raw = entry.sha256(content)
            reading = entry.read(path, content, types)
        except BadInput as error:
            return Rows((path, file_stamp, raw, _problem(error)))
        item = reading.entry
        capsule = types.get(item.type) or types["core"]
        lines = str([*reading.lines.values()])
        notes = json.dumps(reading.notes) if reading.notes else "[]"
        planned = [str(v) if v else None for v in map(item.fields.get, PLANNED_BY)]
        texts: tuple[str, ...] = ()
        if self.full_text:
            keywords = [item.uid]
            for name in capsule.searched:
                if name in item.fields:
                    keywords += item.texts(name)
            texts = tuple(map(searchable, (item.title, " ".join(keywords), reading.body)))
        return Rows(
            (path, file_stamp, raw, problems.get(path)),
            (*item[:9], json.dumps(item.fields), lines, notes, *planned),
            tuple((item.uid, *edge) for edge in entry.edges(reading, capsule)),
            texts,
        )

    def _forget(self, path: str) -> None:
        row = self.database.value("SELECT id FROM entries WHERE path = ?", [path])
        for place in ("entries WHERE id", "edges WHERE entry", "search WHERE rowid"):
            self.database.rows(f"DELETE FROM {place} = ?", [row])
        for table in ("files", "checked"):
            self.database.rows(f"DELETE FROM {table} WHERE path = ?", [path])


@functools.lru_cache(maxsize=1)
def _unpacked(compiled: str) -> dict[str, Capsule]:
    return {name: Capsule(*parts) for name, parts in json.loads(compiled).items()}


def _problem(error: BadInput) -> str:
    return json.dumps({"line": error.line, "message": error.message, "fix": error.fix})
