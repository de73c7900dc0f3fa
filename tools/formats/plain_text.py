"""Anyone's text, made safe to show."""

import re
from typing import Any

_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def inert(value: Any) -> Any:
    """The same data with no character left that could drive a terminal."""
    if isinstance(value, str):
        is_plain = value.isprintable() or value.replace("\n", "").isprintable()
        return value if is_plain else re.sub(_CONTROL, "\ufffd", value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {inert(key): inert(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [inert(item) for item in value]
    return value


def within(text: str, most: int, rest: str = "") -> str:
    """Without its middle, if it is too long. `rest` says where the whole can be read."""
    if len(text) <= most:
        return text
    gap = f"{len(text) - most:,} characters left out{f'; {rest}' if rest else ''}"
    return f"{text[: most - most // 4]}\n[{gap}]\n{text[-(most // 4) :]}"
