"""A picture as an address that holds it, for pages that fetch nothing."""

from base64 import b64encode
from pathlib import PurePosixPath

LARGEST = 2 * 2**20
# Inside an <img>, an SVG runs no script and loads nothing.
_MEDIA = {
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}


def is_picture(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _MEDIA


def address(path: str, content: bytes) -> str | None:
    """None for one that is empty or too large."""
    if not 0 < len(content) <= LARGEST:
        return None
    media = _MEDIA[PurePosixPath(path).suffix.lower()]
    return f"data:{media};base64,{b64encode(content).decode()}"
