"""A vault that the original Tropo wrote."""

import shutil

from harness import SHARED_DATA, needs_shared_data


def frontmatter(path):
    content = path.read_bytes()
    return content[: content.index(b"\n---\n")]


@needs_shared_data
def test_it_is_indexed_whole_and_left_as_it_was(studio):
    sources = sorted((SHARED_DATA / "tropo-1.88/vault/files").glob("*.md"))
    own = studio.run("query")["total"]
    for source in sources:
        shutil.copy(source, studio.root / "vault/files")

    rebuilt = studio.make("rebuild")

    assert rebuilt.returncode == 0, rebuilt.stdout + rebuilt.stderr
    assert len(rebuilt.stdout.splitlines()) <= 40
    assert "graph.dangling" in rebuilt.stdout
    assert studio.run("query", "--where", "area=vault")["total"] - own == len(sources) == 233
    assert all(frontmatter(source) == frontmatter(studio.file(source.stem)) for source in sources)
    assert "5f7a9d83" in [
        e["uid"] for e in studio.run("query", "capsule", "--limit", "15")["entries"]
    ]
    shown = studio.run("show", "5f7a9d83")
    assert (shown["title"], shown["meta_status"]) == ("How Capsules Work", "Done")
    assert shown["fields"]["capsule_version"] == "2.5"
