"""Text is found as people type it, and shown as it was written."""

import unicodedata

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
