"""import_docx and export_docx, as a user runs them."""

import shutil
from pathlib import Path

import docx
import pytest

from formats.word.ooxml import W, every
from formats.word.package import WORD_TYPE, Package
from word_samples import (
    PUBLIC,
    house_style,
    markdown_of,
    parts,
    patched,
    png,
    report,
)

SOURCE = report(())


@pytest.fixture
def source(tmp_path):
    (file := tmp_path / "Flood report.docx").write_bytes(SOURCE)
    return file


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.docx"


@pytest.fixture
def copy(studio, source):
    return studio.run("import_docx", source)["working_copy"]


def change_in_word(source, old, new):
    data = source.read_bytes()
    source.write_bytes(patched(data, markdown_of(data).replace(old, new)))


def exported(studio, uid, out, *flags, by="ada"):
    studio.run("export_docx", uid, "--out", out, *flags, by=by)
    return markdown_of(out.read_bytes())


def test_import_makes_a_working_copy_and_a_sidecar(studio, source):
    result = studio.run("import_docx", source)
    shown = studio.run("show", result["working_copy"])
    assert "The defences are **broadly sound**" in shown["body"]
    assert shown["fields"]["derived_from"] == [result["artifact"]]
    picture = f"../attachments/{result['artifact']}/image1.png"
    assert picture in shown["body"]
    assert (studio.root / "vault/files" / picture).read_bytes() == png()
    assert "Is that realistic?" in studio.run("show", result["artifact"])["body"]
    assert source.read_bytes() == SOURCE
    assert studio.findings() == []
    assert studio.run("import_docx", source) == result | {"outcome": "unchanged"}


def test_export_without_and_with_an_edit(studio, source, copy, out):
    assert studio.run("export_docx", copy, "--out", out)["working_copy"] == copy
    assert out.read_bytes() == SOURCE
    studio.hand_edit(copy, "two outfalls", "three outfalls")
    assert "(1 edited, not tracked)" in studio.text("export_docx", copy, "--out", out).out
    assert markdown_of(out.read_bytes()) == markdown_of(SOURCE).replace("two out", "three out")
    assert source.read_bytes() == SOURCE
    assert len(studio.events("tropo.word.exported")) == 2


def test_tracked_changes_carry_the_agents_name(studio, copy, out):
    studio.run("edit", copy, "--append", "A last word.", by="builder")
    exported(studio, copy, out, "--track-changes", by="builder")
    insertions = every(Package(out.read_bytes()).body, "ins")
    assert {each.get(W + "author") for each in insertions} == {"Reviewer", "builder"}


def test_a_destructive_edit_is_refused_and_nothing_is_written(studio, copy, out):
    studio.hand_edit(copy, "Repairs should start within thirty days of approval.", "")
    assert "comment by Reviewer" in studio.refused("export_docx", copy, "--out", out)
    assert not out.exists()


def test_export_overwrites_neither_the_source_nor_a_file_from_elsewhere(studio, source, copy, out):
    assert "imported source" in studio.refused("export_docx", copy, "--out", source, "--force")
    exported(studio, copy, out)
    change_in_word(out, "urgent", "prompt")
    assert "--force" in studio.refused("export_docx", copy, "--out", out)
    assert "urgent" in exported(studio, copy, out, "--force")


@pytest.fixture
def drifted(studio, source, copy):
    studio.hand_edit(copy, "two outfalls", "three outfalls")
    assert studio.findings("word.drift") == []
    change_in_word(source, "the depot", "the office")
    return source.read_bytes()


def test_drift_is_reported_and_blocks_export(studio, source, copy, drifted, out):
    assert len(studio.findings("word.drift")) == 1
    for call in (("export_docx", copy, "--out", out), ("import_docx", source)):
        in_word, in_copy = studio.refused(*call).split("In the working copy:")
        assert "the office" in in_word
        assert "three outfalls" in in_copy
    assert not out.exists()


@pytest.mark.parametrize("side", ["word", "studio", "both"])
def test_resolving_drift_keeps_the_other_side(studio, source, copy, drifted, out, side):
    kept = studio.run("import_docx", copy, "--take", side)["recycled"]
    text = exported(studio, copy, out)
    assert ("the office" in text, "three outfalls" in text) == (side != "studio", side != "word")
    loser = (studio.root / kept[-1]).read_bytes()
    assert loser == drifted if side == "studio" else b"three outfalls" in loser
    assert source.read_bytes() == drifted
    assert studio.findings() == []


def test_changes_to_the_same_paragraph_are_not_merged(studio, source, copy, drifted):
    change_in_word(source, "two outfalls", "four outfalls")
    assert "same paragraph" in studio.refused("import_docx", copy, "--take", "both")


def test_an_unedited_working_copy_follows_its_source(studio, source, copy):
    change_in_word(source, "the depot", "the office")
    assert studio.run("import_docx", source)["outcome"] == "took word"
    assert "the office" in studio.run("show", copy)["body"]


def test_a_source_that_moved_is_recognised(studio, source, copy, out):
    moved = source.rename(source.with_name("Moved.docx"))
    assert len(studio.findings("word.source-missing")) == 1
    assert exported(studio, copy, out) == markdown_of(SOURCE)
    assert studio.run("import_docx", moved)["working_copy"] == copy
    assert studio.findings() == []


def test_a_damaged_original_is_an_error(studio, copy, out):
    next(studio.root.glob("vault/attachments/*/original.docx")).write_bytes(house_style())
    assert len(studio.findings("word.original")) == 1
    assert "was changed" in studio.refused("export_docx", copy, "--out", out)


def test_the_import_folder_is_picked_up_and_a_bad_file_stops_no_other(studio):
    studio.write("import/broken.docx", SOURCE[:5000])
    studio.write("import/client/Report.DOCX", SOURCE)
    studio.write("import/client/~$port.docx", "lock")
    assert len(studio.findings("word.waiting")) == 2
    result = studio.run("import_docx", code=1)
    assert [each["source"] for each in result["files"]] == ["import/client/Report.DOCX"]
    assert "truncated" in result["skipped"][0]["reason"]
    (studio.root / "import/broken.docx").unlink()
    assert studio.findings() == []
    studio.run("recycle", result["files"][0]["working_copy"], "--reason", "Not needed")
    assert studio.run("import_docx")["files"] == []


def test_a_file_that_is_not_a_docx_is_refused(studio, tmp_path):
    old = studio.write(tmp_path / "old.doc", b"\xd0\xcf\x11\xe0" + bytes(600))
    assert "old binary .doc" in studio.refused("import_docx", old, code=2)
    assert "no file" in studio.refused("import_docx", tmp_path / "absent.docx", code=2)
    assert studio.events("tropo.word") == []


def test_a_dotx_is_a_template_and_macros_are_refused(studio, tmp_path, out):
    files = {}
    for suffix, kind in (("dotx", WORD_TYPE.format("template.main")), ("docm", "macroEnabled")):
        package = Package(house_style())
        package.set_content_type(package.main, kind)
        files[suffix] = studio.write(tmp_path / f"a.{suffix}", package.save())
    assert "macros" in studio.refused("import_docx", files["docm"], code=2)
    assert "--template" in studio.refused("import_docx", files["dotx"], code=2)
    studio.run("import_docx", files["dotx"], "--template", "letter")
    exported(studio, studio.create("note", "Hello", body=""), out, "--template", "letter")
    assert docx.Document(out).paragraphs[0].text == "Hello"


def test_any_entry_can_be_exported(studio):
    studio.write("vault/attachments/a map.png", png())
    note = studio.create(
        "note", "Site *visit*", body="- Boots\n\n![Map](../attachments/a%20map.png)"
    )
    written = Path(studio.run("export_docx", note)["path"])
    assert written == studio.root / "export/Site-visit.docx"
    assert markdown_of(written.read_bytes()).startswith("# Site \\*visit\\*\n\n- Boots\n\n![Map]")
    assert docx.Document(written).core_properties.author == "ada"


def test_a_picture_from_outside_the_studio_is_refused(studio, tmp_path):
    outside = studio.write(tmp_path / "private.png", png())
    note = studio.create("note", "Visit", body=f"![]({outside})")
    assert "not a file in this Studio" in studio.refused("export_docx", note, code=2)


def test_a_house_style_serves_new_entries_and_working_copies(studio, copy, out, tmp_path):
    note = studio.create("note", "Visit", body="Wear boots.")
    assert "Registered: none" in studio.refused("export_docx", note, "--template", "House", code=2)
    for paragraphs in (("Old",), ("{{title}} by {{created_by}}", "{{content}}")):
        template = studio.write(tmp_path / "house.docx", house_style(*paragraphs))
        studio.run("import_docx", template, "--template", "House")
    assert len(list(studio.root.glob("recycle/*/*/template.docx"))) == 1
    assert exported(studio, note, out, "--template", "house") == "Visit by ada\n\nWear boots.\n"
    assert exported(studio, copy, out, "--template", "house") == markdown_of(SOURCE)
    assert any(b"House of Flood report" in part for part in parts(out.read_bytes()).values())
    assert studio.findings() == []


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_targets(studio, source, out):
    assert "No Word files" in studio.make("import-docx").stdout
    assert studio.make("import-docx", f"FILE={source}").returncode == 0
    copy = studio.run("query", "--type", "working-copy")["entries"][0]["uid"]
    assert "tracked" in studio.make("export-docx", f"ID={copy}", f"OUT={out}", "TRACK=yes").stdout
    assert out.read_bytes() == SOURCE


@pytest.mark.skipif(not PUBLIC, reason="no outside test data")
def test_the_public_files_come_back_unchanged(studio, out):
    files = studio.run("import_docx", PUBLIC[0].parent)["files"]
    assert len(files) == len(PUBLIC)
    for each in files:
        studio.run("export_docx", each["working_copy"], "--out", out)
        assert out.read_bytes() == Path(each["source"]).read_bytes()
    assert studio.findings() == []


def test_a_picture_on_the_web_becomes_a_link(studio, copy, out):
    chart, badge = "https://example.invalid/chart.png", "https://example.invalid/badge.svg"
    text = f"![Chart]({chart}) [![Built]({badge})](https://example.invalid/ci) `![x]({chart})`"
    expected = f"[Chart]({chart}) [Built](https://example.invalid/ci) `![x]({chart})`"
    studio.run("edit", copy, "--append", text)
    for uid in (studio.create("note", "Visit", body=text), copy):
        warnings = studio.run("export_docx", uid, "--out", out)["warnings"]
        assert len(warnings) == 2
        assert chart in warnings[0]
        assert badge in warnings[1]
        assert expected in markdown_of(out.read_bytes())


def test_take_needs_no_file_when_one_source_has_changed(studio, copy, source, tmp_path):
    assert "No Word file has changed" in studio.refused("import_docx", "--take=word", code=2)
    other = studio.write(tmp_path / "Other.docx", SOURCE)
    studio.run("import_docx", other)
    studio.hand_edit(copy, "broadly sound", "weak")
    for file in (source, other):
        change_in_word(file, "broadly sound", "strong")
    assert copy in studio.refused("import_docx", "--take=word", code=2)
    other.write_bytes(SOURCE)
    assert studio.make("import-docx", "TAKE=word").returncode == 0
    assert "**strong**" in studio.run("show", copy)["body"]


def test_an_export_that_its_entry_has_left_behind_is_reported(studio):
    uid = studio.create("document", "Terms", body="Pay $50.")
    studio.run("export_docx", uid)
    studio.run("edit", uid, "--set", "tags=legal")
    assert studio.findings("word.export-behind") == []
    studio.hand_edit(uid, "$50", "€50")
    assert "export/Terms.docx" in studio.findings("word.export-behind")[0]["message"]
    studio.run("export_docx", uid)
    assert studio.findings("word.export-behind") == []
