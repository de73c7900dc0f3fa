"""Text as every search takes it: without the accents, points and case that people do not type.

`kernel/dashboard/search.js` folds by the same rules, and a test compares the two.
"""

import re
from bisect import bisect_right
from itertools import accumulate

WORD_BREAK = "\u200b"
HIT, HIT_END, CUT = "\x01", "\x02", "\x03"  # the marks in an excerpt

_UNSPACED_SCRIPT = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]"
# The soft hyphen, accents, Hebrew points and Arabic vowels. In other scripts a mark is spelling.
_UNTYPED = (
    "[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed]"
)
# Letters that Unicode does not take apart: Latin, the Greek final sigma, Arabic and Persian.
_TYPED_AS = {
    **{"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ŧ": "t", "\u0131": "i"},
    **{"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "\u03c2": "\u03c3"},
    **{"\u0671": "\u0627", "\u0629": "\u0647", "\u06a9": "\u0643"},
    **{"\u0649": "\u064a", "\u06cc": "\u064a"},
}


class _Foldings(dict[int, str]):
    """What each character becomes, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        from unicodedata import normalize

        text = chr(code)
        if not text.isascii():
            if text.isalnum():  # a sign such as ™ must not become part of the word before it
                text = normalize("NFKD", text).lower()
            text = "".join(_TYPED_AS.get(each, each) for each in re.sub(_UNTYPED, "", text))
            text = normalize("NFC", text)
            text = re.sub(_UNSPACED_SCRIPT, rf"{WORD_BREAK}\g<0>{WORD_BREAK}", text)
        self[code] = text
        return text


_FOLDINGS = _Foldings()


def folded(text: str) -> str:
    return searchable(text).lower()


def searchable(text: str) -> str:
    """Folded, but for the case of ASCII letters, which an index ignores by itself.

    Scripts written without spaces are indexed a character at a time and found as phrases.
    """
    if text.isascii():
        return text
    return re.sub(r"[^\0-\x7f]+", lambda run: run[0].translate(_FOLDINGS), _composed(text))


def excerpt_as_written(excerpt: str, written: str | None) -> str:
    """An excerpt of folded text, for people. `written` is the whole text, if folding changed it."""
    parts = re.split(f"([{HIT}{HIT_END}{CUT}])", excerpt.replace(WORD_BREAK, ""))
    folded = searchable(written or "").replace(WORD_BREAK, "")
    if written and (place := folded.find("".join(parts[::2]))) >= 0:
        written = _composed(written)
        widths = {each: len(_FOLDINGS[ord(each)].replace(WORD_BREAK, "")) for each in set(written)}
        ends = list(accumulate(map(widths.__getitem__, written)))
        for number in range(0, len(parts), 2):
            start, place = place, place + len(parts[number])
            parts[number] = written[bisect_right(ends, start) : bisect_right(ends, place)]
    shown = str.maketrans({HIT: "«", HIT_END: "»", CUT: "…", WORD_BREAK: ""})
    return " ".join("".join(parts).translate(shown).split())


def _composed(text: str) -> str:
    from unicodedata import normalize

    return normalize("NFC", text)
