"""What people type, and how a fix is put to them."""

from common import kernel_path  # noqa: F401


def worded(fix: str) -> str:
    """The text of a fix, with each call that is a person's in the words that they would type."""
    return str(fix)
