"""Seeded fuzzers for the frontmatter editor and the log's readers, and what they have found."""

import json
import random

import pytest

from errors import BadInput
from formats.editing import with_body, with_fields, with_paragraph
from formats.frontmatter import as_read, parse
from harness import LOG
from samples import AWKWARD, STANZAS
from store.entry import sha256
from writers import THOROUGH, assert_index_equals_a_rebuilt_one

SEEDS = range(30 if THOROUGH else 1)
SYNTAX = (
    *"\n\r\t :-#&*!|>[]{},'\"?%@\\\0\x85\xa0\u2028\ufeff😀",
    *("\r\n", "\n  ", "\n- ", "\n? ", "\n: ", ": ", " #", "&a ", "*a", "!!str ", "!x ", "<<: *a\n"),
    *("\n---\n", "\n...\n", "--- ", "|+\n", ">2\n", "\\ud800", "\\U99999999", "%YAML 1.1\n", "[]"),
)
MORE_STANZAS = (
    *("{k}: &a one\n", "{k}: *a\n", "{k}: &a\n  - x\n", "{k}:\n  - *a\n  - y\n", "? {k}\n: v\n"),
    *("? {k}\n", '"{k}": v\n', "{k}:\n  - a: 1\n    b:\n  -\n", "{k}: [a,\n  b]\n", "{k}: !t v\n"),
    *("{k}: |+\n  kept\n\n", "{k}: &a [*a]\n", "{k}:\n  - - x\n", "{k}:\n  i: *a\n"),
)
VALUES = (None, [], ["one"], ["one", "two", "x"], ["a", "c"], {"k": ["v"]}, 7, True, *AWKWARD[::3])


def mangled(draw, text, pieces):
    for _ in range(draw.randint(0, 3)):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice(pieces) + text[at + draw.choice([0, 0, 1, 5]) :]
    return text


def assert_edit_is_exact_or_refused(text, key, value):
    try:
        before = parse(text)
        changed = with_fields(text, {key: value})
    except BadInput as refusal:
        assert refusal.message
        assert refusal.fix
        return
    after = parse(changed.encode().decode())
    key = next((k for k in (key, *before.fields) if k in before.fields and k.lower() == key), key)
    expected = {**before.fields, key: as_read(value)}
    assert after.fields == {k: v for k, v in expected.items() if k != key or value is not None}
    assert after.body == before.body
    if after.span:
        assert parse(with_body(changed, "---\na: b\n---")).fields == after.fields
        assert parse(with_paragraph(changed, "---\na: b")).fields == after.fields


@pytest.mark.parametrize("seed", SEEDS)
def test_the_editor_changes_one_field_or_refuses(seed):
    draw = random.Random(seed)
    for _ in range(4000):
        stanzas = draw.choices([*STANZAS, *MORE_STANZAS], k=draw.randint(1, 4))
        source = "".join(stanza.format(k=key) for stanza, key in zip(stanzas, "pqrs", strict=False))
        text = mangled(draw, f"---\n{source}---{draw.choice(['', chr(10) + 'Body'])}", SYNTAX)
        case = (text, draw.choice("pqrs"), draw.choice(VALUES))
        try:
            assert_edit_is_exact_or_refused(*case)
        except Exception as error:
            error.add_note(f"Keep this case: {case!r}")
            raise


def test_an_explicit_key_with_no_value_is_refused():
    with pytest.raises(BadInput, match="cannot be set safely"):
        with_fields("---\n? p\n---\n", {"p": "x"})


ODD_JSON = (
    None,
    True,
    0,
    -1,
    10**30,
    1.5,
    "",
    "x",
    "\ud800",
    "\0",
    [],
    [[]],
    [None],
    {},
    {"a": {}},
)
ODD_JSON += ("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", float("inf"))
READERS = (
    *(["query_events"], ["check_messages"], ["verify_log"], ["validate"]),
    ["emit_event", "tropo.custom.next"],
)


def sealed(event):
    """A line with a sound digest, as another program or a later version might write it."""
    text = json.dumps({k: v for k, v in event.items() if k != "digest"}, separators=(",", ":"))
    return f'{text[:-1]},"digest":"{sha256(text.encode())}"}}\n'.encode()


def with_odd_value(draw, value):
    if not (isinstance(value, dict | list) and value) or draw.random() < 0.15:
        return draw.choice(ODD_JSON)
    copy = value.copy()
    keys = [*copy, *["data"] * 9 * ("data" in copy)] if isinstance(copy, dict) else range(len(copy))
    key = draw.choice(keys)
    if draw.random() < 0.15:
        del copy[key]
    else:
        copy[key] = with_odd_value(draw, copy[key])
    return copy


def damaged(draw, lines):
    lines, at = list(lines), draw.randrange(len(lines))
    marks = (b"", b"\0", b"\xff", b"\r", b"\n", b'"', b"[" * 5000, b"\xef\xbb\xbf", b"\n=======\n")
    if draw.random() < 0.3:
        lines.insert(
            draw.randrange(len(lines)), lines[at] if draw.random() < 0.5 else lines.pop(at)
        )
        whole = mangled(draw, b"".join(lines), marks)
        return whole[: draw.choice([None, draw.randrange(len(whole))])]
    event = with_odd_value(draw, json.loads(lines[at]))
    lines[at] = sealed(event) if isinstance(event, dict) and event else b"%r\n" % event
    return b"".join(lines)


def assert_log_is_read(studio):
    for call in READERS:
        assert studio.text(*call).code in (0, 1, 2)
    crashed = [f["message"] for f in studio.findings() if "could not finish" in f["message"]]
    assert not crashed


@pytest.fixture
def lines(studio):
    uid = studio.create("task", "Order flour", checks="true")
    studio.run(
        "emit_event", "tropo.message.sent", "--to=ada", "--body=?", "--reply-required", by="builder"
    )
    studio.run("check_messages", "--ack")
    studio.run("edit", uid, "--set=priority=high")
    original = (studio.root / LOG).read_bytes()
    yield original.splitlines(True)
    studio.write(LOG, original)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_log_is_read_or_reported(studio, lines, seed):
    draw = random.Random(seed)
    for _ in range(25):
        studio.write(LOG, damaged(draw, lines))
        assert_log_is_read(studio)
    assert_index_equals_a_rebuilt_one(studio)


@pytest.mark.parametrize(
    "odd",
    [
        {"time": "0001-01-01T00:00:00+23:00"},
        {"data": {"name": float("inf")}},
        {"subject": "\ud800"},
        {"data": {"changes": [{"path": None}]}},
    ],
    ids=ascii,
)
def test_a_line_that_readers_would_choke_on_is_damage(studio, odd):
    *earlier, last = (studio.root / LOG).read_bytes().splitlines(True)
    studio.write(LOG, b"".join(earlier) + sealed(json.loads(last) | odd))
    assert studio.text("query_events").code == 0
    problems = studio.run("verify_log", code=1)["problems"]
    assert [p["line"] for p in problems if p["kind"] == "damaged"] == [len(earlier) + 1]


@pytest.mark.parametrize("name", ["\0", "../../outside"])
def test_a_logged_name_that_is_no_folder_s_registers_nobody(studio, name):
    *earlier, last = (studio.root / LOG).read_bytes().splitlines(True)
    event = json.loads(last)
    event["data"]["name"] = name
    studio.write(LOG, b"".join(earlier) + sealed(event))
    assert "not a registered" in studio.refused("memory", "add", "Hello", by=event["subject"])
    assert not [f for f in studio.findings() if "could not finish" in f["message"]]
