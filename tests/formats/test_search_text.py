"""Text is found as people type it, and shown as it was written."""

import shutil
import unicodedata

import pytest

from formats.search_text import folded

TYPED = {
    "שָׁלוֹם": "שלום",
    "كَتَبَ": "كتب",
    "أحمد": "احمد",
    "Αθήνα": "αθηνα",
    "οδός": "ΟΔΟΣ",
    "ёлка": "елка",
    "Łódź": "lodz",
    "Søren": "soren",
    "Straße": "strasse",
    "cœur": "coeur",
    "Işık": "isik",
    "Đà": "da",
    "ﬁnance": "finance",
    "co\xadoperate": "cooperate",
    unicodedata.normalize("NFD", "한국"): "한국",
    "東京": "東京",
}


def test_query_and_recall_find_the_plain_spelling_and_the_written_one(studio):
    for written in TYPED:
        studio.create("note", "Sample", body=f"Æ ﬁrst… {written}, Über.")
        studio.run("memory", "add", f"About {written}", by="builder")
    for written, typed in TYPED.items():
        for words in (typed, written):
            (hit,) = studio.run("query", words, "--type", "note")["entries"]
            assert hit["snippet"] == unicodedata.normalize("NFC", f"Æ ﬁrst… «{written}», Über.")
            assert studio.run("memory", "recall", words, by="builder")["total"] == 1


def test_an_excerpt_from_deep_in_a_text_is_as_written(studio):
    for filler in (100, 10_000):
        studio.create("note", "Long", body="Größe " * filler + "in Łódź " + "Maß " * 100)
    for hit in studio.run("query", "lodz", "--type", "note")["entries"]:
        assert "Größe in Łódź Maß" in hit["snippet"].replace("«", "").replace("»", "")


def test_marks_that_are_spelling_stay():
    for one, other in (("か", "が"), ("कल", "कुल"), ("Tropo™", "tropotm")):
        assert folded(one) != folded(other)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_pages_fold_every_character_alike_and_find_the_plain_spelling(studio):
    from playwright.sync_api import sync_playwright

    uid = studio.create("note", "Sample", body=" ".join(TYPED))
    every = map(chr, range(1, 0x20000))
    texts = [*TYPED, *(each for each in every if unicodedata.category(each)[0] != "C")]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto("file://" + studio.run("dashboard")["path"])
        theirs = page.evaluate(
            "(text) => text.split('\\n').map(folded).join('\\n')", "\n".join(texts)
        )
        page.evaluate(
            "(words) => { location.hash = `#/search/${words}`; }", " ".join(TYPED.values())
        )
        page.wait_for_selector("h1:has-text('Search for')")
        page.wait_for_selector(f"a[href*='{uid}']")
        browser.close()
    pairs = zip(texts, theirs.split("\n"), strict=True)
    assert [text for text, in_page in pairs if folded(text) != in_page] == []
