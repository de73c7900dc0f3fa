"""Reading Word files as markdown, and patching them from it."""

import io
import random
import re
import shutil
import zipfile
from functools import cache

import pytest

from formats.word import house
from formats.word.errors import EditRefused, WordError
from formats.word.model import Atom, Cell, Document, Paragraph, Role, Row, Table
from formats.word.ooxml import W, every, text_of, value
from formats.word.package import Package
from formats.word.parse import parse
from formats.word.patch import patch
from formats.word.render import render
from word_samples import (
    PUBLIC,
    SITES,
    blocks,
    house_style,
    looks,
    markdown_of,
    paragraph,
    parts,
    patched,
    png,
    public_files,
    rejected,
    report,
    run,
    small,
    to_pdf,
)

TEXT = markdown_of(report())
REPAIRS = "Repairs should start within thirty days of approval.\n\n"
KEEPER = "> The keeper of Alder Weir reports no flooding this year.\n\n"
PUMP_ROW = "| Alder Weir pump | 0.0 m |\n"
NEW = """\
# Plan

Some **bold**, *italic*, `code` and a [link](https://example.org/a).[^1]

1. First
   - inner
2. Second

> Quoted

| **Item** | **Cost** |
| --- | --- |
| Sand | 12 |

[^1]: A note.
"""


def edit(*pairs):
    text = TEXT
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


@cache
def said(markdown):
    """What markdown says, whatever its list numbers and note labels."""
    document = parse(markdown)
    order = re.findall(r"\[\^(\w+)\](?!:)", markdown)
    body = parse(re.sub(r"\[\^\w+\](?!:)", "[^n]", markdown)).blocks
    return [block.shown for block in body], [document.notes[label].shown for label in order]


EDITS = {
    "word": ("two outfalls", "three outfalls"),
    "formatted word": ("broadly sound", "mostly sound"),
    "emphasis": ("**broadly sound**", "broadly sound", "two outfalls", "*two outfalls*"),
    "commented words": ("thirty days", "sixty days"),
    "inside a tracked insertion": ("barely adequate", "barely even adequate"),
    "beside a field": ("Table 1 below", "Table 1, further below"),
    "beside an equation": ("Discharge follows", "Flow obeys"),
    "content control": ("Lowland Drainage", "Upland Drainage"),
    "text box": ("culvert alone", "tunnel alone"),
    "link text": ("agency website", "agency pages"),
    "link address": ("example.org/guidance", "example.org/rules"),
    "new link": ("the depot", "[the depot](https://example.org/depot?a=1&b=2)"),
    "unlink": ("[agency website](https://example.org/guidance)", "agency website"),
    "words after an unlinked one": (
        "[agency website](https://example.org/guidance)",
        "agency website, too,",
    ),
    "end of the contents": ("Brook Lane\t4](#site1)", "Brook Lane\t4](#site1) (new)"),
    "after a link": ("guidance) and", "guidance)s and"),
    "note text": ("first of November", "first of December"),
    "new note": ("approval.", "approval.[^new]", "[^1]:", "[^new]: By the *board*.\n\n[^1]:"),
    "moved note": ("winter.[^1]", "winter.", "approval.", "approval.[^1]"),
    "deleted note": ("winter.[^1]", "winter."),
    "new blocks": ("# Appendix", NEW.replace("[^1]", "[^x]") + "\n# Appendix"),
    "first paragraph": ("# Flood defence", "Draft\n\n# Flood defence"),
    "deleted paragraph": (KEEPER, ""),
    "deleted heading": ("# Brook Lane\n\n", ""),
    "moved paragraph": (KEEPER, "", "# Appendix", KEEPER + "# Appendix"),
    "moved and edited": (KEEPER, "", "# Summary", KEEPER.replace("no ", "some ") + "# Summary"),
    "split": ("[^1] Silt has", "[^1]\n\nSilt has"),
    "joined": ("approval.\n\nThe budget", "approval. The budget"),
    "heading level": ("## The pump at Alder", "### The pump at Alder"),
    "item added": (
        "- Clear debris around asset 1\n",
        "- Rope off\n- Clear debris around asset 1\n",
    ),
    "item deleted": ("  - Photograph asset 2 afterwards\n", ""),
    "item nested": ("- Repaint the handrail of asset 1\n", "  - Repaint the handrail of asset 1\n"),
    "cell": ("7,200", "7,900"),
    "cell paragraphs": ("Fencing", "Fencing<p>Gates<br>and locks"),
    "cell emptied": ("| Fencing |", "| |"),
    "row added": ("| Total", "| Last | Seeding | 900 |\n| Total"),
    "row deleted": (PUMP_ROW, ""),
    "row moved": (PUMP_ROW, "", "| 4.4 m |\n", "| 4.4 m |\n" + PUMP_ROW),
    "picture deleted": ("![](media/image1.png)\n\n", ""),
    "picture repeated": ("# Appendix", "![Again](media/image1.png)\n\n# Appendix"),
}


def test_the_markdown_is_readable():
    for expected in (
        "# Summary\n\nThe defences are **broadly sound**, but two outfalls need urgent work",
        "The budget is barely adequate for this programme.",
        "- Clear debris around asset 1\n  - Photograph asset 1 afterwards\n- Repaint",
        "1. Isolate the supply at Alder Weir\n2. Test",
        "| Phase | Work | Cost |\n| --- | --- | --- |\n| First | Dredging | 41,000 |\n|  | Piling",
        "[agency website](https://example.org/guidance)",
        "{{word: equation Q=Av}}",
        "[^1]: Winter begins on the first of November.",
    ):
        assert expected in TEXT


def test_without_an_edit_the_file_is_the_same():
    assert patched(report(), TEXT) == report()


def test_another_spelling_of_the_same_markdown_is_no_edit():
    text = edit("**broadly sound**", "__broadly\nsound__", "# Summary", "<!-- x -->\n# Summary #")
    assert patched(report(), text.replace("\n- ", "\n* ").replace("\n", "\r\n")) == report()


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_arrives_and_the_rest_stays(name):
    text = edit(*EDITS[name])
    result = patched(report(), text)
    assert said(markdown_of(result)) == said(text)
    after = set(blocks(result))
    assert sum(block not in after for block in blocks(report())) <= 2
    tags = "commentReference", "fldChar", "sdt", "del", "txbxContent", "bookmarkStart"
    assert len(every(Package(result).body, *tags)) == len(every(Package(report()).body, *tags))


@pytest.mark.parametrize("name", EDITS)
def test_a_tracked_edit_can_be_accepted_or_rejected(name):
    text = edit(*EDITS[name])
    result = patched(report(), text, author="scribe")
    # Two paragraphs are read as two until the deletion of their break is accepted.
    assert said(markdown_of(result)) == said(TEXT if name == "joined" else text)
    undone = rejected(result, "scribe")
    assert markdown_of(undone) == TEXT
    assert looks(undone) == looks(report())
    ids = [each.get(W + "id") for each in every(Package(result).body, "ins", "del")]
    assert len(ids) == len(set(ids))


def test_untouched_words_keep_their_look_and_a_new_word_takes_that_of_the_old():
    result = patched(report(), edit("urgent", "prompt", "broadly", "largely"))
    before, after = looks(report()), looks(result)
    assert [look for _, look in after] == [look for _, look in before]
    assert "largely sound, but two outfalls need prompt" in "".join(text for text, _ in after)


@pytest.mark.parametrize("name", ["split", "joined"])
def test_split_and_joined_paragraphs_keep_the_look_of_their_words(name):
    before, after = (
        [each for each in looks(data) if each[0] != " "]
        for data in (report(), patched(report(), edit(*EDITS[name])))
    )
    assert after == before


def test_a_moved_paragraph_takes_its_comment_along():
    result = patched(report(), edit(REPAIRS, "", "# Appendix", REPAIRS + "# Appendix"))
    assert sorted(blocks(result)) == sorted(blocks(report())) != blocks(result)


def test_a_new_item_continues_its_list_and_a_new_list_does_not():
    text = edit("2. Test", "1. Warn the keeper\n1. Test", "# Appendix", "1. Anew\n\n# Appendix")
    result = markdown_of(patched(report(), text))
    assert "2. Warn the keeper\n3. Test the alarm" in result
    assert "\n1. Anew" in result


def test_text_after_the_contents_is_not_swallowed_by_them():
    body = Package(patched(report(), edit("# Summary", "Foreword\n\n# Summary"))).body
    assert "Foreword" in [text_of(each) for each in body]


def test_a_deleted_picture_leaves_the_file():
    assert "word/media/image1.png" in parts(report())
    assert "word/media/image1.png" not in parts(patched(report(), edit(*EDITS["picture deleted"])))


def test_tables_do_not_fuse_when_the_text_between_them_goes():
    data = patched(small(), "| a |\n|-|\n\nBetween\n\n| b |\n|-|\n")
    body = Package(patched(data, markdown_of(data).replace("Between", ""))).body
    assert [each.tag.removeprefix(W) for each in body] == ["tbl", "p", "tbl", "p", "sectPr"]


def test_a_tracked_change_of_address_replaces_the_words_whole():
    body = Package(patched(report(), edit(*EDITS["link address"]), author="scribe")).body
    own = [each for each in every(body, "ins", "del") if each.get(W + "author") == "scribe"]
    assert [text_of(each) for each in own] == ["agency website"] * 2


def test_a_replacement_that_reaches_into_a_comment_stays_in_order():
    text = edit("start within thirty days", "last-many days")
    assert said(markdown_of(patched(report(), text))) == said(text)


def test_columns_can_be_added_and_removed():
    data = patched(small(), "| a | b |\n|-|-|\n| 1 | 2 |\n")
    wider = patched(data, "| **a** | x | **b** |\n|-|-|-|\n| 1 | y | 2 |\n")
    assert markdown_of(wider).endswith("| 1 | y | 2 |\n")
    narrower = patched(wider, "| x | **b** |\n|-|-|\n| y | 2 |\n")
    assert markdown_of(narrower) == "| x | **b** |\n| --- | --- |\n| y | 2 |\n"
    assert len(every(Package(narrower).body, "gridCol")) == 2


def test_deleting_a_paragraph_keeps_the_section_that_it_ends():
    data = small(paragraph("One", properties="<w:sectPr/>"), paragraph("Two"))
    assert len(every(Package(patched(data, "Two")).body, "sectPr")) == 2


def test_an_edit_that_word_will_overwrite_is_warned_of():
    warnings = patch(Package(report()), edit("in Table 1", "in Schedule 1")).warnings
    assert len(warnings) == 1
    assert "field REF costs" in warnings[0]


@pytest.mark.parametrize(
    ("pairs", "named"),
    [
        ((REPAIRS, ""), "comment by Reviewer “Is that realistic?”"),
        (("within thirty days of", "on"), "comment by Reviewer"),
        (("barely adequate", "adequate"), "tracked change by Reviewer “barely adequate”"),
        (("in Table 1 below", "below"), "field REF costs"),
        (("for Lowland Drainage Board under", "under"), "content control “Client”"),
        (("X417", "X418"), "data-bound content control “Order”"),
        (("Never enter a culvert alone\n\n", ""), "text box “Never enter"),
        (("Keep gates locked.\n\n", ""), "text box “Never enter"),
        (("{{word: equation Q=Av}} ", ""), "equation"),
        (("| Total |  |", "| Total | all |"), "merged cell"),
        (("| First | Dredging | 41,000 |\n", ""), "merged across rows"),
    ],
)
def test_an_edit_that_would_destroy_something_is_refused_by_name(pairs, named):
    with pytest.raises(EditRefused, match=re.escape(named)):
        patched(report(), edit(*pairs))


def test_tracking_permits_deleting_commented_and_pending_text():
    result = patched(report(), edit(REPAIRS, "", "barely adequate", "adequate"), author="scribe")
    assert "barely" not in markdown_of(result)
    assert markdown_of(rejected(result, "scribe")) == TEXT


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        ("Text[^9]", "has no text"),
        ("| a |\n|-|\n| 1 | 2 |", "more cells than the header"),
        ("![x](nowhere.png)", "nowhere.png"),
        ("[x](javascript:alert(1))", "script"),
    ],
)
def test_markdown_that_would_lose_something_is_an_error(markdown, cause):
    with pytest.raises(WordError, match=cause):
        patched(small(), markdown)


def test_any_text_survives_being_written_as_markdown():
    chance = random.Random(7)
    bits = [*"ab 1.)*_`[]()<>!#|\\&;~-+=:^\t\n{}é", "&amp;", "<br>", "[^1]", "{{word: x}}", "<!--"]
    marks = [(), (), ("b",), ("i",), ("b", "i"), ("strike",), ("sup",), ("code",)]

    def some(role):
        atoms = []
        for _ in range(chance.randint(1, 4)):
            look = frozenset(chance.choice(marks))
            link = chance.choice(["", "", "", "https://x.org/a_(b)?c=1&amp;d|e", "#top"])
            text = "".join(chance.choices(bits, k=chance.randint(1, 4)))
            atoms += [Atom(each, "text", look, link) for each in text]
            if chance.random() < 0.1:
                atoms.append(chance.choice([Atom("1", "note"), Atom("a.png", "picture", alt="*")]))
        made = Paragraph(atoms, role)
        return made if made.atoms else some(role)

    for _ in range(200):
        roles = Role(), Role("heading", 2), Role("bullet"), Role("quote")
        table = Table([Row([Cell([some(Role()), some(Role())]), Cell([some(Role())])])])
        document = Document([*map(some, roles), table], {"1": Cell([some(Role())])})
        again = parse(text := render(document))
        assert [b.shown for b in again.blocks] == [b.shown for b in document.blocks], text
        assert again.notes["1"].shown == document.notes["1"].shown, text


@pytest.mark.parametrize("seed", range(2))
def test_many_edits_at_once_in_a_long_report(seed):
    source = report(SITES)
    original = markdown_of(source)
    chance = random.Random(seed)
    front, rest = original.split("# Alder Weir\n\n")
    pieces = rest.split("\n\n")
    notes = pieces.pop()
    for _ in range(12):
        piece = pieces.pop(chance.randrange(len(pieces)))
        word = chance.choice(re.findall(r"[A-Za-z]+", piece))
        for each in chance.choice([[], [piece], [piece.replace(word, "zinc")], [piece, "New."]]):
            pieces.insert(chance.randrange(len(pieces)), each)
    text = front + "\n\n".join([*pieces, notes])
    assert said(markdown_of(patched(source, text))) == said(text)
    tracked = patched(source, text, author="scribe")
    assert said(markdown_of(tracked)) == said(text)
    assert markdown_of(rejected(tracked, "scribe")) == original


def from_template(template, markdown):
    package = Package(template)
    place = house.open_up(package)
    house.fill(package, {"title": "Plans & <more>"}, body=True)
    patch(package, markdown, into=place, load_picture=lambda address: png())
    return package.save()


def dressed():
    package = Package(report())
    house.dress(package, Package(house_style()))
    house.fill(package, {"title": "Inspections"}, body=False)
    return package.save()


def test_a_new_document_is_built_inside_a_template():
    result = from_template(house_style("{{title}}", "{{content}}", "Small print"), NEW)
    body, note = NEW.split("[^1]: ")
    assert markdown_of(result) == f"Plans & \\<more>\n\n{body}Small print\n\n[^1]: {note}"
    assert b"House of Plans &amp; &lt;more&gt;" in parts(result)["word/header1.xml"]


def test_a_template_without_a_place_for_content_loses_its_sample_text():
    result = from_template(house_style("Sample"), "![Map](map.png)")
    assert markdown_of(result) == "![Map](media/picture.png)\n"


def test_a_word_file_takes_a_house_style_and_keeps_its_content():
    package = Package(dressed())
    assert markdown_of(dressed()) == TEXT
    assert every(package.body, "commentReference")
    assert b"DejaVu Sans" in package.parts["word/styles.xml"]
    assert {value(each, "pgMar", "left") for each in every(package.body, "sectPr")} == {"2551"}
    assert text_of(package.xml("word/header12.xml")) == " House of Inspections"
    assert package.parts[package.related("word/header12.xml", "image")] == png(60, 20)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
BAD_FILES = {
    "old binary .doc": lambda: OLE,
    "encrypted": lambda: OLE + "EncryptedPackage".encode("utf-16-le"),
    "truncated": lambda: report()[:9000],
    "empty": lambda: b"",
    "not a .docx": lambda: b"{\\rtf1 hello}",
    "not a Word document": lambda: zipped({"a.txt": "a"}),
    "zip bomb": lambda: zipped(parts(small()) | {"word/media/a.bin": bytes(30 * 2**20)}),
    "is damaged": lambda: zipped(parts(small()) | {"word/document.xml": "<a>"}),
    "DTD": lambda: zipped(parts(small()) | {"word/document.xml": "<!DOCTYPE a []><a/>"}),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(cause):
    with pytest.raises(WordError, match=cause):
        Package(BAD_FILES[cause]())


def test_hidden_text_is_not_shown_and_not_lost():
    data = small(paragraph("Seen ", run("unseen ", "<w:vanish/>"), "too"))
    assert markdown_of(data) == "Seen too\n"
    assert "unseen" in text_of(Package(patched(data, "Seen also")).body)


def one_word_edit(data):
    """Replace the last word outside addresses and tags; add one where there is none."""
    text = markdown_of(data)
    bare = re.sub(r"\]\(.*?\)|<\w+>|</\w+>|\[\^\w+\]", lambda found: " " * len(found[0]), text)
    found = list(re.finditer(r"[^\W_]+", bare))
    if not found:
        return text + "\nZebra\n"
    return text[: found[-1].start()] + "Zebra" + text[found[-1].end() :]


@public_files
def test_public_files_with_no_edit_and_with_one(path):
    data = path.read_bytes()
    assert patched(data, markdown_of(data)) == data
    text = one_word_edit(data)
    result = patched(data, text)
    assert said(markdown_of(result)) == said(text)
    before, after = parts(data), parts(result)
    assert list(before) == list(after)
    assert sum(before[name] != after[name] for name in before) == 1
    assert len(set(blocks(data)) - set(blocks(result))) <= 1
    assert looks(rejected(patched(data, text, author="scribe"), "scribe")) == looks(data)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_opens_the_results(tmp_path):
    results = {
        path.stem: patched(path.read_bytes(), one_word_edit(path.read_bytes())) for path in PUBLIC
    }
    names = ("new blocks", "row added", "link address", "split", "moved paragraph", "item added")
    text = edit(*(each for name in names for each in EDITS[name]), "urgent", "Zebra")
    results["report"] = patched(report(), text)
    results["tracked"] = patched(report(), text, author="scribe")
    results["new"] = from_template(house_style(), NEW + "\nZebra ![Map](map.png)")
    results["dressed"] = patched(dressed(), text)
    for name, data in results.items():
        (tmp_path / f"{name}.docx").write_bytes(data)
    texts = to_pdf(tmp_path)
    assert [name for name in results if "zebra" not in texts[name].lower()] == []


@pytest.mark.parametrize("changed", [(0,), (1,), (3,), (0, 3), (0, 2)], ids=str)
@pytest.mark.parametrize("preface", ["", "Draft\n\n"], ids=["alone", "with an insertion"])
def test_blocks_that_read_alike_keep_their_own_looks(changed, preface):
    def form(edited):
        texts = ["Sign there please" if n in edited else "Sign here please" for n in range(4)]
        sized = (run(text, f'<w:sz w:val="{20 + 2 * n}"/>') for n, text in enumerate(texts))
        return small(paragraph("Form"), *map(paragraph, sized))

    result = patched(form(()), preface + markdown_of(form(changed)))
    assert looks(result)[len(preface.strip()) :] == looks(form(changed))


def test_symbols_read_as_what_they_mean_and_stay_as_they_were():
    font = '<w:rFonts w:ascii="Symbol"/>'
    symbols = (("Symbol", "F06D"), ("Wingdings", "F0FC"), ("Webdings", "F021"))
    inserted = (f'<w:r><w:sym w:font="{name}" w:char="{code}"/></w:r>' for name, code in symbols)
    data = small(paragraph(run("Give 5 "), *inserted, run("\uf0b3", font), run(" g daily")))
    assert markdown_of(data).strip() == "Give 5 μ✓\ufffd≥ g daily"
    as_first_released = "Give 5 \uf06d\uf0fc\uf021\uf0b3 g daily"
    for text in (markdown_of(data), as_first_released):
        after = patched(data, text.replace("daily", "weekly"))
        assert markdown_of(after).strip() == "Give 5 μ✓\ufffd≥ g weekly"
        assert parts(after)["word/document.xml"].count(b"<w:sym ") == 3
