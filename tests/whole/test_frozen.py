"""Studios that released versions made. Add an archive for each release, and never change one.

Each is the demo's Studio with its own kernel, plus a Word file, a recycled note and a signing key.
"""

import json
import subprocess
import tarfile

import pytest

from harness import REPO, StudioFolder

ARCHIVES = sorted(REPO.glob("tests/frozen/*.tar.xz"))


def owners_files(studio):
    files = (
        p for name in ("vault/files", "agents", "recycle") for p in studio.root.glob(f"{name}/**/*")
    )
    return {file: file.read_bytes() for file in files if file.is_file()}


def assert_whole(studio, level):
    assert studio.errors() == []
    assert studio.run("verify_log")["problems"] == []
    listed = studio.run("query", "--where", "area=vault", "--all", "--limit", "999")["entries"]
    assert {e["uid"] for e in listed} == {f.stem for f in studio.root.glob("vault/files/*.md")}
    columns = {column["name"]: column["cards"] for column in studio.run("board")["columns"]}
    assert [card["proof"]["state"] for card in columns["done"]] == ["verified"] * 6
    assert studio.run("keys")["level"] == level


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_it_opens_validates_updates_and_carries_on(archive, tmp_path):
    with tarfile.open(archive) as frozen:
        frozen.extractall(tmp_path, filter="data")
    studio = StudioFolder(tmp_path / "studio")
    before = owners_files(studio)
    assert_whole(studio, "signed, unchecked here")
    key = tmp_path / "key"  # the first one was not kept
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    studio.run("keys", "reset", "ada", "--key", key)

    studio.run("update_kernel", REPO, "--yes", "--key", key)

    assert_whole(studio, "signed")
    assert owners_files(studio) == before
    resumed = json.loads(studio.spawn("boot", "--resume", "--json", by="mason").stdout)
    assert resumed["generation"] == 3
    (copy,) = studio.run("query", "--type", "working-copy")["entries"]
    studio.run("export_docx", copy["uid"])
    assert studio.errors() == []


def test_there_is_one_to_test():
    assert ARCHIVES
