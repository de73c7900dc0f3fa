"""Text as a full-text index takes it."""

import re

WORD_BREAK = "\u200b"

_UNSPACED_SCRIPT = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]"


def searchable(text: str) -> str:
    """Scripts written without spaces are indexed a character at a time and found as phrases."""
    return (
        text
        if text.isascii()
        else re.sub(_UNSPACED_SCRIPT, rf"{WORD_BREAK}\g<0>{WORD_BREAK}", text)
    )
