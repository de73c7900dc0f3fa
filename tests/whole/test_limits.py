"""Input at and beyond each stated limit is handled within a cap on memory and processor time."""

import json
import resource
import sys
import zipfile

import pytest

from formats.frontmatter import MAX_ENTRY_BYTES, MAX_FRONTMATTER_CHARACTERS
from harness import LOG

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS"),
]

MEMORY_BYTES, PROCESSOR_SECONDS = 512 * 2**20, 20
HEAD = '---\nuid: "00123456"\ntype: note\ntitle: Big\nstatus: new\n'
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
ROOM = MAX_FRONTMATTER_CHARACTERS - 200


def capped(studio, *call, code=0, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    done = studio.spawn(*call, "--json", preexec_fn=cap, **options)
    assert done.returncode == code, (done.stdout[:300], done.stderr[-900:])
    return json.loads(done.stdout)


def sparse(path, size):
    with open(path, "ab") as file:
        file.truncate(size)
    return path


def test_an_entry_of_the_largest_size_is_found_edited_and_checked(studio):
    line = "Plain words, and a [link](https://example.invalid/page) now and then.\n"
    studio.write(studio.file("00123456"), f"{HEAD}---\n{line * (MAX_ENTRY_BYTES // len(line) - 3)}")
    (found,) = capped(studio, "query", "plain", "--type=note")["entries"]
    assert "Plain words" in found["snippet"]
    capped(studio, "edit", "00123456", "--set=description=Large")
    assert capped(studio, "validate")["errors"] == 0
    refusal = capped(studio, "edit", "00123456", "--append", "x" * 500, code=2)
    assert "8 MiB" in refusal["error"]["message"]


def test_bodies_that_invite_backtracking_are_checked(studio):
    starts = ("<!-- nav-block:start -->\n", "<<<<<<< a\n=======\n", "[[", "](", "`", "# ", " ", "@")
    for start in starts:
        studio.hand_entry("type: note\ntitle: Odd\nstatus: new", start * (2**20 // len(start)))
    assert capped(studio, "validate")["errors"] == 0


def test_frontmatter_beyond_its_limits_is_named(studio):
    causes = {
        ALIASES: "aliases",
        f"a: {'[' * (ROOM // 2)}{']' * (ROOM // 2)}\n": "nest",
        f"a:\n{'- ' * (ROOM // 2)}x\n": "nest",
        "a: b: c\n" * (ROOM // 8): "not valid YAML",
        f"a: {'x' * (ROOM + 200)}\n": "256 KiB",
    }
    paths = {f"vault/files/{n}.md": pair for n, pair in enumerate(causes.items())}
    for path, (text, _) in paths.items():
        studio.write(path, f"{HEAD}{text}---\n")
    sparse(studio.root / "vault/files/huge.md", 2**31)
    found = {file["path"]: file["message"] for file in capped(studio, "query")["unreadable"]}
    assert "8 MiB" in found["vault/files/huge.md"]
    assert all(cause in found[path] for path, (_, cause) in paths.items()), found


def test_an_event_may_reach_its_limit_and_a_far_longer_line_is_skipped(studio):
    send = ("emit_event", "tropo.message.sent", "--to=builder", "--body=-")
    capped(studio, *send, input="x" * (2**20 - 1000))
    assert "1 MiB" in capped(studio, *send, input="x" * 2**20, code=2)["error"]["message"]
    with open(studio.root / LOG, "a") as log:
        log.write("[" * 2**19 + "\n" + "x" * 2**25 + "\n")
    assert len(capped(studio, "verify_log", code=1)["problems"]) == 2


def test_imports_beyond_their_limits_are_refused(studio, tmp_path):
    for name, member in (("bomb.docx", "word/document.xml"), ("notion.zip", "Page.md")):
        with (
            zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(member, "w") as file,
        ):
            for _ in range(MEMORY_BYTES // 2**22):
                file.write(bytes(2**22))
    assert (
        "unpack"
        in capped(studio, "import_docx", tmp_path / "bomb.docx", code=2)["error"]["message"]
    )
    assert (
        "Page.md" in capped(studio, "ingest", tmp_path / "notion.zip", code=2)["error"]["message"]
    )
    huge = sparse(tmp_path / "huge.docx", 2**31)
    assert "300 MiB" in capped(studio, "import_docx", huge, code=2)["error"]["message"]
    (tmp_path / "notes").mkdir()
    sparse(tmp_path / "notes/huge.md", 2**31)
    studio.write(tmp_path / "notes/small.md", "# Small\n")
    for tool in ("import_work", "ingest"):
        assert len(capped(studio, tool, tmp_path / "notes")["skipped"]) == 1
    answers = sparse(tmp_path / "answers.yaml", 2**31)
    assert "8 MiB" in capped(studio, "bootstrap", "--answers", answers, code=2)["error"]["message"]


def test_a_line_larger_than_memory_is_skipped_and_later_events_are_read(studio):
    sparse(studio.root / LOG, MEMORY_BYTES + 2**20)
    capped(studio, "emit_event", "tropo.message.sent", "--to=builder", "--body=Still here")
    found = capped(studio, "check_messages", by="builder")
    assert found["damage_total"] == 1
    assert found["unread"][0]["body"] == "Still here"
    (studio.root / LOG).write_bytes(b"")
