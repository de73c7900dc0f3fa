"""Bring the index into line with the files, by comparing their stats as git does."""

import functools
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from host import shortcuts
from host.files import stamp
from store.database import AMONG, Database
from store.survey import Survey, is_indexed

if TYPE_CHECKING:
    from store.capsules import Capsule

Sweep = tuple[Survey, str]  # the files as they were, and the index's last update then
KEPT_UPDATES, MOST_PATHS_NOTED = 1000, 100


def is_capsule(path: str) -> bool:
    return path.startswith((".tropo/capsules/", "vault/capsules/")) and path.endswith(".capsule.md")


def last_update(database: Database) -> str:
    return database.value("SELECT token FROM updates ORDER BY number DESC LIMIT 1") or ""


def updated_since(database: Database, update: str) -> set[str] | None:
    """The paths that may have been indexed anew since a `last_update`. None if any may."""
    # From that update itself, since a file that it found too fresh to stamp is still in doubt.
    sql = """SELECT DISTINCT paths FROM updates
        WHERE number >= (SELECT number FROM updates WHERE token = ?)"""
    noted = [paths for (paths,) in database.rows(sql, [update])]
    if not noted or None in noted:
        return None
    return {path for paths in noted for path in json.loads(paths)}


class Indexer:
    def __init__(self, root: Path, database: Database, full_text: bool = True) -> None:
        self.root = str(root)
        self.database = database
        self.full_text = full_text

    def sweep(self) -> None:
        self.catch_up(lambda: Survey(self.root), None)

    def catch_up(self, look: Callable[[], Survey], earlier: Sweep | None) -> Sweep:
        """Given an earlier result, compare only what has changed since, on disk or in the index."""
        update = last_update(self.database)  # first, so that none made meanwhile is passed over
        survey = look()
        paths = self._changed_since(survey, earlier)
        if not self._agrees_with(survey, paths):
            with self.database.transaction():
                if last_update(self.database) != update:
                    survey = look()  # or a file that another has just indexed would seem gone
                    paths = self._changed_since(survey, earlier)
                self._update(survey.stamps(paths), paths)
                unstamped = "SELECT 1 FROM files WHERE stamp IS NULL"
                if paths is None and not self.database.value(unstamped):
                    self.database.put("survey", survey.fingerprint)
                update = last_update(self.database)
        return survey, update

    def start_survey(self) -> Callable[[], bool] | None:
        """Compare the files on another core, if that is worth it. The result says, when called,
        whether the index was up to date."""
        recorded = self.database.get("survey")
        size = self.database.value("SELECT max(id) FROM entries") or 0
        if recorded is None or size < shortcuts.FEWEST_ITEMS or shortcuts.usable_cores() < 2:
            return None
        return shortcuts.started(lambda: Survey(self.root).fingerprint == recorded)

    def sync(self, paths: Iterable[str]) -> None:
        """Look at these files only."""
        paths = [path for path in paths if is_indexed(path)]
        if any(map(is_capsule, paths)) or not self.database.get("capsules"):
            self.sweep()
        elif (found := self._stamps(paths)) != self._known(paths):
            self._update(found, paths)

    def read_again(self, path: str) -> None:
        """Though it seems unchanged. If it is, the next sweep need not compare file by file."""
        with self.database.transaction():
            recorded, known = self.database.get("survey"), self._known([path])
            self.database.rows("UPDATE files SET stamp = 0, raw = NULL WHERE path = ?", [path])
            self.sync([path])
            if self._known([path]) == known and not is_capsule(path):
                self.database.put("survey", recorded)

    def capsules(self) -> dict[str, "Capsule"]:
        return _unpacked(self.database.get("capsules"))

    def _agrees_with(self, survey: Survey, paths: list[str] | None) -> bool:
        if paths is not None and survey.stamps(paths) == self._known(paths):
            return True
        recorded = self.database.get("survey")
        return recorded is not None and recorded == survey.fingerprint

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
        noted = updated_since(self.database, update)
        if noted is None:
            return None
        paths = survey.differences(earlier_survey) | noted
        # Types are compiled from every capsule, and a name that is spelt out cannot be looked up.
        return None if any(is_capsule(path) or "\\x" in path for path in paths) else list(paths)

    def _stamps(self, paths: list[str]) -> dict[str, int]:
        present = (path for path in paths if os.path.exists(f"{self.root}/{path}"))
        return {path: stamp(os.stat(f"{self.root}/{path}")) for path in present}

    def _known(self, paths: list[str] | None) -> dict[str, int]:
        if paths is None:
            return dict(self.database.rows("SELECT path, stamp FROM files"))
        sql = f"SELECT path, stamp FROM files WHERE path {AMONG}"
        return dict(self.database.rows(sql, [json.dumps(paths)]))

    def _update(self, found: dict[str, int], paths: list[str] | None) -> None:
        from store.intake import Intake  # most sweeps find nothing changed

        intake = Intake(self.root, self.database, self.full_text)
        with self.database.transaction():
            self.database.put("survey", None)
            known = self._known(paths)  # again: another process may have done the work meanwhile
            changed = sorted(path for path in found if found[path] != known.get(path))
            gone = known.keys() - found.keys()
            capsule_moved = any(is_capsule(path) for path in (*changed, *gone))
            must_compile = capsule_moved or not self.database.get("capsules")
            if must_compile and intake.compile_types(filter(is_capsule, found)):
                intake.forget_all()
                known, changed = {}, sorted(found)
            self._note_update([*changed, *gone])
            changed = [p for p in changed if p not in known or not intake.was_only_touched(p)]
            for path in (*gone, *filter(known.__contains__, changed)):
                intake.forget(path)
            intake.add(changed, self.capsules())


@functools.lru_cache(maxsize=1)
def _unpacked(compiled: str) -> dict[str, "Capsule"]:
    from store.capsules import Capsule  # most reads ask nothing about types

    return {name: Capsule(*parts) for name, parts in json.loads(compiled).items()}
