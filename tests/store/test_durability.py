"""Contention, kill -9 and a full disk: a write lands whole or not at all."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest

from common.studio import Studio
from harness import LOG, StudioFolder, execute
from store.database import discard
from writers import assert_whole, die_at_call, in_child


def mixed_write(studio, shared, label, kind):
    """Each leaves its label in the log. A registration writes several files at once."""
    if kind == 0:
        studio.create("task", label)
    elif kind == 1:
        studio.run("edit", shared, "--append", label, "--set", f"description={label}")
    elif kind == 2:
        studio.run("emit_event", "tropo.message.sent", "--to=builder", "--body", label)
    else:
        studio.run("register_actor", label, "--kind", "agent")


@pytest.mark.parametrize("writes", [6, pytest.param(200, marks=pytest.mark.slow)])
def test_eight_writers_lose_nothing_and_fail_none(studio, writes):
    shared = studio.create("task", "Shared")

    def write_many(writer):
        for number in range(writes):
            mixed_write(studio, shared, f"w{writer}-{number}", number % 3)

    children = [in_child(lambda writer=writer: write_many(writer)) for writer in range(8)]
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * 8
    assert_whole(studio, [f"w{writer}-{number}" for writer in range(8) for number in range(writes)])
    assert studio.run("show", shared)["body"].count("\nw") == 8 * len(range(1, writes, 3))


@pytest.mark.parametrize("kills", [12, pytest.param(200, marks=pytest.mark.slow)])
def test_a_kill_at_any_point_leaves_no_write_half_done(studio, kills):
    draw, shared = random.Random(kills), studio.create("task", "Shared")
    acknowledged, interrupted = [], 0
    for round_ in range(kills):
        reader, writer = os.pipe()
        # Every other round dies inside the commit, where a random moment seldom falls.
        fatal_call = draw.randint(1, 14) if round_ % 2 else None

        def write_until_killed(round_=round_, writer=writer, fatal_call=fatal_call):
            if fatal_call:
                die_at_call(fatal_call, "fsync", "replace", "unlink")
            for number in range(1000):
                mixed_write(studio, shared, f"k{round_}-{number}", (round_ // 2 + number) % 4)
                os.write(writer, f"k{round_}-{number}\n".encode())

        pid = in_child(write_until_killed)
        os.close(writer)
        if not fatal_call:
            time.sleep(draw.uniform(0, 0.08))
            os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        with open(reader) as told:
            acknowledged += told.read().split()
        interrupted += (studio.root / ".tropo-local/journal/plan.json").exists()
    assert interrupted
    assert_whole(studio, acknowledged)


def test_a_lock_dies_with_its_holder(studio):
    def die_holding_it():
        with Studio(studio.root).locked():
            os.kill(os.getpid(), signal.SIGKILL)

    assert os.waitpid(in_child(die_holding_it), 0)[1] == signal.SIGKILL
    assert studio.spawn("create", "note", "After", timeout=20).returncode == 0


def test_our_own_torn_append_needs_nobody(studio):
    before = (studio.root / LOG).read_bytes()

    def die_inside_the_append():
        from host import files

        real = files.sync

        def then_limit(path):
            real(path)
            if path.name == "journal":
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 50,) * 2)

        files.sync = then_limit
        studio.create("note", "Never acknowledged")

    assert os.WTERMSIG(os.waitpid(in_child(die_inside_the_append), 0)[1]) == signal.SIGXFSZ
    assert len((studio.root / LOG).read_bytes()) == len(before) + 50
    assert studio.run("query", "--type", "note")["total"] == 0
    assert (studio.root / LOG).read_bytes() == before


@pytest.mark.slow
def test_a_full_disk_refuses_cleanly_and_loses_nothing(studio, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        subprocess.run(["cp", "-a", studio.root, disk], check=True)
        small, acknowledged, refused = StudioFolder(disk / "studio"), [], 0
        shared = small.create("task", "Shared")
        for spare in range(20):
            discard(small.root)  # or the tools would make room by dropping the index
            free = os.statvfs(disk)
            (disk / "filler").write_bytes(b"x" * ((free.f_bavail - spare) * free.f_bsize))
            label = f"f{spare}"
            call = (
                ["register_actor", label, "--kind=agent"],
                ["edit", shared, f"--set=description={label}"],
            )[spare % 2]
            outcome = small.text(*call)
            assert outcome.code in (0, 2)
            assert small.text("query", "shared").code == 0
            acknowledged += [label] * (outcome.code == 0)
            refused += outcome.code == 2
            (disk / "filler").unlink()
            assert (f'"{label}"' in (small.root / LOG).read_text()) == (outcome.code == 0)
            small.run("query")
        assert refused
        assert acknowledged
        assert_whole(small, acknowledged)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("was_appending", [True, False])
def test_recovery_tells_its_own_merged_stub_from_a_foreign_one(studio, was_appending):
    log, foreign = studio.root / LOG, b"" if was_appending else b'{"spec\n'
    before = log.read_bytes() + foreign
    log.write_bytes(before)

    def die_before_the_append():
        from host import files

        files.sync = lambda path: path.name == "journal" and os.kill(os.getpid(), signal.SIGKILL)
        studio.create("note", "Interrupted")

    assert os.waitpid(in_child(die_before_the_append), 0)[1] == signal.SIGKILL
    if was_appending:  # and git has since merged another line in below the stub
        plan = json.loads((studio.root / ".tropo-local/journal/plan.json").read_text())
        log.write_bytes(before + plan["lines"][:60].encode() + b"\n" + before.splitlines(True)[-1])
    assert studio.run("query", "--type", "note")["total"] == was_appending
    if was_appending:
        assert_whole(studio, ["Interrupted"])
    else:
        assert log.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(("name", "number"), [("replace", 40), ("fsync", 2), ("fsync", 7)])
def test_a_killed_new_studio_can_be_repeated_or_is_usable(tmp_path, name, number):
    studio = StudioFolder(tmp_path / "new")

    def make():
        return execute("new_studio", studio.root, "--principal=ada")

    pid = in_child(lambda: die_at_call(number, name) or make())
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    again = make()
    assert again.code == 0 or "already holds a Studio" in again.err
    assert studio.create("note", "First")
    assert studio.findings() == []
