"""Read files into the index, and take them out of it. The indexer says which."""

import functools
import json
import re
import time
from collections.abc import Iterable

from errors import BadInput, Call, Fix
from formats import conflict_names, frontmatter
from formats.search_text import searchable
from host import progress, shortcuts
from host.files import CHANGED_NS, read_at_most, stamp
from store import compiling, entry
from store.batch import Batch, Rows
from store.capsules import Capsule
from store.database import PLANNED_BY, Database

_compact = json.JSONEncoder(separators=(",", ":")).encode


class Intake:
    def __init__(self, root: str, database: Database, full_text: bool) -> None:
        self.root, self.database, self.full_text = root, database, full_text

    def compile_types(self, capsule_paths: Iterable[str]) -> bool:
        """Whether the types changed, so that every entry must be read again."""
        sources = {}
        for path in sorted(capsule_paths):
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

    def add(self, paths: list[str], types: dict[str, Capsule]) -> None:
        problems = json.loads(self.database.get("capsule_problems"))
        batch = Batch(self.database)
        authority = {name: {*capsule.authority_fields()} for name, capsule in types.items()}
        made = shortcuts.mapped(functools.partial(self._rows, types, authority, problems), paths)
        for rows, _ in zip(made, progress.progress(paths, "Indexing"), strict=True):
            batch.add(rows)
        batch.write()

    def was_only_touched(self, path: str) -> bool:
        """Then its new stamp is all that needs keeping."""
        try:
            file_stamp, content = self._load(path)
        except BadInput:
            return False
        same = "UPDATE files SET stamp = ? WHERE path = ? AND raw = ?"
        values = [file_stamp, path, entry.sha256(content)]
        return bool(self.database.connection.execute(same, values).rowcount)

    def forget(self, path: str) -> None:
        row = self.database.value("SELECT id FROM entries WHERE path = ?", [path])
        for place in ("entries WHERE id", "edges WHERE entry", "search WHERE rowid"):
            self.database.rows(f"DELETE FROM {place} = ?", [row])
        for table in ("files", "checked"):
            self.database.rows(f"DELETE FROM {table} WHERE path = ?", [path])

    def forget_all(self) -> None:
        for table in ("files", "entries", "edges", "search", "checked"):
            self.database.rows(f"DELETE FROM {table}")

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
        tick = 20_000_000 if CHANGED_NS(status) % 10_000_000 else 2_000_000_000
        is_fresh = abs(time.time_ns() - CHANGED_NS(status)) < tick
        return None if is_fresh else stamp(status), content

    def _rows(
        self,
        types: dict[str, Capsule],
        authority: dict[str, set[str]],
        problems: dict[str, str],
        path: str,
    ) -> Rows:
        file_stamp: int | None = 0
        raw = None
        try:
            file_stamp, content = self._load(path)
            raw = entry.sha256(content)
            reading = entry.read(path, content, types)
            _require_no_conflict_copy(reading.entry)
        except BadInput as error:
            return Rows((path, file_stamp, raw, _problem(error)))
        item = reading.entry
        capsule = types.get(item.type) or types["core"]
        lines = str([*reading.lines.values()])
        notes = json.dumps(reading.notes) if reading.notes else "[]"
        planned = [str(v) if v else None for v in map(item.fields.get, PLANNED_BY)]
        states_authority = not authority[capsule.name].isdisjoint(item.fields)
        texts: tuple[str, ...] = ()
        if self.full_text:
            keywords = [item.uid]
            for name in capsule.searched:
                if name in item.fields:
                    keywords += item.texts(name)
            texts = tuple(map(searchable, (item.title, " ".join(keywords), reading.body)))
            texts += ("" if texts[-1] == reading.body else reading.body,)
        return Rows(
            (path, file_stamp, raw, problems.get(path)),
            (*item[:9], _compact(item.fields), lines, notes, *planned, states_authority),
            tuple((item.uid, *edge) for edge in entry.edges(reading, capsule)),
            texts,
        )


def _require_no_conflict_copy(item: entry.Entry) -> None:
    """Read as an entry, it would put the same work on every list twice."""
    if original := conflict_names.original_of(item.path):
        is_another = item.area == entry.VAULT and item.fields.get("uid") != original[-11:-3]
        if conflict_names.is_named_conflict(item.path) or not is_another:
            fix = Fix("Merge the two with ", Call("groom", "--apply"), ".")
            raise BadInput(f"a sync program kept this second version of {original}", fix)


def _problem(error: BadInput) -> str:
    return json.dumps({"line": error.line, "message": error.message, "fix": error.fix})
