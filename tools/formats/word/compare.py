"""Compare two versions of a document's markdown."""

from difflib import unified_diff


def differences(before: str, after: str) -> list[str]:
    """The lines removed (-) and added (+)."""
    old, new = ([line for line in text.split("\n") if line] for text in (before, after))
    lines = list(unified_diff(old, new, n=0, lineterm=""))[2:]
    return [f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@")]
