"""Read an entry's text, as a migration does."""

from common import kernel_path  # noqa: F401
from formats.frontmatter import Document, decode, parse, split

__all__ = ["Document", "decode", "parse", "split"]
