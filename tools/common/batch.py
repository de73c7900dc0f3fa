"""Rows on their way into the index.

They go in a table at a time, since other statements between its rows make the full-text index flush
each one. Its share is also written by a second thread while the next files are read.
"""

from typing import Any

from common.database import Database

_SIZE = 240  # four parameters a row, within the smallest limit of any SQLite build


class Batch:
    def __init__(self, database: Database) -> None:
        self.connection = database.connection
        self.last_id: int = database.value("SELECT max(id) FROM entries") or 0
        self.files: list[tuple[object, ...]] = []
        self.entries: list[tuple[object, ...]] = []
        self.edges: list[tuple[object, ...]] = []
        self.texts: list[object] = []  # id, title, keywords and body of each entry in turn
        self._worker: Any = None
        self._failure: Exception | None = None

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.wait()
        if failure is None:
            self._write_texts(self._write_tables())
            self.wait()

    def add_file(self, row: tuple[object, ...]) -> None:
        if len(self.files) >= _SIZE:
            from threading import Thread

            self.wait()
            self._worker = Thread(target=self._write_texts, args=[self._write_tables()])
            self._worker.start()
        self.files.append(row)

    def add_entry(self, row: tuple[object, ...]) -> int:
        self.last_id += 1
        self.entries.append((self.last_id, *row))
        return self.last_id

    def wait(self) -> None:
        """Call this before any other use of the database."""
        if self._worker:
            self._worker.join()
        if self._failure:
            raise self._failure

    def _write_tables(self) -> list[object]:
        """Returns the texts, which are still to be written."""
        for table in ("files", "entries", "edges"):
            if rows := getattr(self, table):
                marks = ", ".join("?" * len(rows[0]))
                self.connection.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)
                rows.clear()
        texts, self.texts = self.texts, []
        return texts

    def _write_texts(self, texts: list[object]) -> None:
        insert = "INSERT INTO search (rowid, title, keywords, body) VALUES "
        try:
            if texts:  # as one statement, so that SQLite works without Python's global lock
                marks = ", ".join(["(?, ?, ?, ?)"] * (len(texts) // 4))
                self.connection.execute(insert + marks, texts)
        except Exception as error:  # noqa: BLE001 - raised again by `wait`, in the main thread
            self._failure = error
