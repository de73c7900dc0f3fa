"""Change an entry's text and no other byte of it, as a migration does."""

from common import kernel_path  # noqa: F401
from formats.editing import compose, with_body, with_fields, with_paragraph

__all__ = ["compose", "with_body", "with_fields", "with_paragraph"]
