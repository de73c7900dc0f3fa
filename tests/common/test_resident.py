"""A process that keeps its index open and watches the files answers as a fresh one would."""

import contextlib
import errno
import importlib
import io
import json
import os
import random
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from common.resident import Resident, watch
from common.studio import Studio
from common.verbs import worded
from store.database import DATABASE
from store.survey import Survey

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux is watched")

FILES = "vault/files"
EVERYTHING = """SELECT path, raw, problem NOTNULL, title, meta_status
    FROM files LEFT JOIN entries USING (path) ORDER BY path"""


def note(title):
    return f"---\ntype: note\ntitle: {title}\n---\n"


class Served:
    def __init__(self, studio):
        self.root, self.files, self.folder = studio.root, studio.root / FILES, studio
        studio.run("query")  # a large update, after which everything would be compared once more
        studio.write(f"{FILES}/a.md", note("first"))
        studio.write(f"{FILES}/deep/b.md", note("below"))
        time.sleep(0.03)  # a fresher file would be read again whatever the watcher said
        self.resident = Resident(studio.root)
        self.title("a.md")
        studio.write(f"{FILES}/last.md", note("last"))  # the last update's files are in doubt too
        self.title("a.md")

    def run(self, tool, *arguments):
        argv = [*arguments, "--json", "--as", "builder", "--studio", str(self.root)]
        with contextlib.redirect_stdout(io.StringIO()) as out:
            importlib.import_module(tool).TOOL.execute(argv, open_studio=self.resident.studio)
        return json.loads(out.getvalue())

    def title(self, name):
        found = self.run("query", "--where", f"path={FILES}/{name}")["entries"]
        return found[0]["title"] if found else None

    def assert_current(self):
        truth = Studio(self.root, uncached=True).index.database.rows(EVERYTHING)
        told = self.run("query", "--sql", EVERYTHING, "--limit", "9999")["rows"]
        assert told == [list(row) for row in truth]

    def write_unnoticed(self, title):
        """Linux tells only the folder by way of which a file is written."""
        link = self.root.parent / "link"
        os.link(self.files / "a.md", link)
        link.write_text(note(title))


@pytest.fixture
def served(studio):
    served = Served(studio)
    yield served
    served.resident.tidy()


@pytest.fixture
def watched(served):
    if served.resident.watcher.seconds_left() is None:
        pytest.skip("the temporary folder is not on a local file system")
    return served


def saved_in_place_with_the_old_size_and_time(s):
    before = (s.files / "a.md").stat()
    (s.files / "a.md").write_text(note("fifth"))
    os.utime(s.files / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))


def saved_by_renaming(s):
    (s.files / ".a.swp").write_text(note("second"))
    (s.files / ".a.swp").replace(s.files / "a.md")


def moved_to_a_new_folder(s):
    os.renames(s.files / "a.md", s.files / "new/newer/a.md")


def replaced_by_a_folder(s):
    (s.files / "a.md").unlink()
    (s.files / "deep").rename(s.files / "a.md")


def vault_swapped_for_a_copy(s):
    (s.root / "vault").rename(s.root / "old")
    shutil.copytree(s.root / "old", s.root / "vault")
    (s.files / "a.md").write_text(note("second"))


def a_place_appears(s):
    s.folder.write("recycle/today/c.md", note("gone"))


def a_type_changes(s):
    capsule = s.root / ".tropo/capsules/note.capsule.md"
    s.folder.write(f"{FILES}/t.md", "---\ntype: task\ntitle: T\nstatus: new\n---\n")
    capsule.write_text(capsule.read_text() + "More.\n")
    s.assert_current()
    (s.root / ".tropo/capsules/task.capsule.md").unlink()


def a_name_is_not_unicode(s):
    (s.files / os.fsdecode(b"caf\xe9.md")).write_text(note("accented"))


def notices_overflow(s):
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(s.files / "deep/b.md" if number % 2 else s.root / "STUDIO.md")
    (s.files / "a.md").write_text(note("second"))


def another_indexes_a_file_that_then_goes(s):
    s.folder.write(f"{FILES}/c.md", note("brief"))
    time.sleep(0.03)
    s.folder.run("query")
    (s.files / "c.md").unlink()


def another_indexes_a_folder_that_then_moves_back(s):
    (s.files / "deep").rename(s.files / "away")
    s.folder.run("query")
    (s.files / "away").rename(s.files / "deep")


def another_indexes_many_files_that_then_go(s):
    for number in range(150):
        s.folder.write(f"{FILES}/many/{number}.md", note("brief"))
    s.folder.run("query")
    shutil.rmtree(s.files / "many")


def an_old_index_is_put_back(s):
    old = (s.root / DATABASE).read_bytes()
    (s.files / "a.md").write_text(note("second"))
    time.sleep(0.03)
    s.assert_current()
    (s.files / "deep/b.md").write_text(note("later"))
    s.assert_current()
    (s.root / DATABASE).write_bytes(old)


def the_index_is_deleted(s):
    (s.root / DATABASE).unlink()
    (s.files / "a.md").write_text(note("second"))


def the_index_is_damaged(s):
    (s.root / DATABASE).write_bytes(b"not a database" * 999)
    (s.files / "a.md").unlink()


@pytest.mark.parametrize(
    "change",
    [
        saved_in_place_with_the_old_size_and_time,
        saved_by_renaming,
        moved_to_a_new_folder,
        replaced_by_a_folder,
        vault_swapped_for_a_copy,
        a_place_appears,
        a_type_changes,
        a_name_is_not_unicode,
        notices_overflow,
        another_indexes_a_file_that_then_goes,
        another_indexes_a_folder_that_then_moves_back,
        another_indexes_many_files_that_then_go,
        an_old_index_is_put_back,
        the_index_is_deleted,
        the_index_is_damaged,
    ],
)
def test_the_next_answer_shows_the_change(served, change):
    change(served)
    served.assert_current()
    assert (served.root / DATABASE).is_file()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_linked_file_is_seen_to_change_at_its_other_name(served, tmp_path, link):
    (tmp_path / "outside").write_text(note("linked"))
    link(tmp_path / "outside", served.files / "c.md")
    time.sleep(0.03)
    assert served.title("c.md") == "linked"
    (tmp_path / "outside").write_text(note("changed"))
    assert served.title("c.md") == "changed"


def test_random_changes_leave_the_same_survey_as_a_full_look(served):
    rng = random.Random(9)

    def somewhere():
        return served.files.joinpath(*rng.choices(["x", "y.md", "z.md"], k=rng.randint(1, 3)))

    def save(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(note(rng.random()))

    deeds = [save, save, os.unlink, shutil.rmtree, lambda path: os.renames(path, somewhere())]
    for step in range(80):
        for deed in rng.choices(deeds, k=3):
            with contextlib.suppress(OSError):
                deed(somewhere())
        assert served.resident.watcher.survey().stamps() == Survey(str(served.root)).stamps()
        (served if rng.random() < 0.7 else served.folder).run("query")
        if step % 40 == 39:
            served.assert_current()


def test_a_file_that_another_indexes_during_the_survey_stays_indexed(studio):
    reader, made = Studio(studio.root), []

    def look():
        survey = Survey(str(studio.root))
        made.extend(() if made else [studio.create("note", "Meanwhile")])
        return survey

    reader.indexer.catch_up(look, None)
    assert reader.database.value("SELECT title FROM entries WHERE uid = ?", made) == "Meanwhile"


def test_a_resident_and_a_command_do_not_keep_updating_the_index_in_turn(served):
    for number in range(9):
        served.folder.write(f"{FILES}/{number}.md", note("new"))
    time.sleep(0.03)
    served.title("a.md")
    served.folder.run("query")
    settled = (served.root / DATABASE).read_bytes()
    served.title("a.md")
    served.folder.run("query")
    assert (served.root / DATABASE).read_bytes() == settled


def test_a_read_trusts_the_watcher_and_a_write_does_not(watched):
    watched.write_unnoticed("second")
    assert watched.title("a.md") == "first"
    assert watched.run("create", "note", "Another")["uid"]
    assert watched.title("a.md") == "second"


def test_an_unreported_change_is_found_while_the_process_waits(studio, monkeypatch):
    monkeypatch.setattr("store.watcher.TRUSTED_SECONDS", 0.2)
    served = Served(studio)
    served.write_unnoticed("second")
    monkeypatch.setattr("store.watcher.TRUSTED_SECONDS", 600)
    reading, writing = os.pipe()
    hang_up = threading.Timer(0.4, os.close, [writing])
    hang_up.start()
    with open(reading, "rb") as requests:
        served.resident.wait_for(requests)
    hang_up.join()
    assert served.resident.watcher.seconds_left() != 0
    assert served.title("a.md") == "second"


def _no_watches_left(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "lack",
    [
        ("host.watching.LOCAL_FILE_SYSTEMS", set()),
        ("inotify_simple.INotify.add_watch", _no_watches_left),
        ("inotify_simple.INotify", _no_watches_left),
    ],
)
def test_what_cannot_be_watched_is_looked_at_every_time(studio, monkeypatch, lack):
    monkeypatch.setattr(*lack)
    served = Served(studio)
    served.write_unnoticed("second")
    assert served.title("a.md") == "second"


def test_without_the_library_it_says_how_to_get_it(studio, monkeypatch):
    monkeypatch.setitem(sys.modules, "inotify_simple", None)
    served = Served(studio)
    assert served.title("a.md") == "first"
    assert "`make setup`" in worded(served.resident.warning.fix)


def test_threads_that_share_a_watcher_each_see_their_own_last_edit(studio):
    first, stale = Studio(studio.root), []
    watch(first)

    def edit_and_read(name):
        with contextlib.closing(first.for_another_thread()) as own:
            for title in map("title-{}".format, range(25)):
                studio.write(f"{FILES}/{name}.md", note(title))
                own.refresh()
                if [e.title for e in own.index.matching(path=f"{FILES}/{name}.md")] != [title]:
                    stale.append((name, title))

    with ThreadPoolExecutor() as threads:
        list(threads.map(edit_and_read, "abcd"))
    assert first.watcher
    assert stale == []
