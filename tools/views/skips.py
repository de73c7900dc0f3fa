"""What an import or an ingest left out, by reason."""

from collections.abc import Callable, Iterable
from typing import TypedDict

from formats.records import Skip
from ops.importing import ALREADY


class Skipped(TypedDict):
    source: str
    reason: str


def listed(skips: Iterable[Skip], wording: Callable[[str], str]) -> list[Skipped]:
    return [{"source": skip.source, "reason": wording(skip.reason)} for skip in skips]


def by_reason(skipped: list[Skipped], total: int) -> list[str]:
    groups: dict[str, list[str]] = {}
    for skip in skipped:
        reason = ALREADY if skip["reason"].startswith(ALREADY) else skip["reason"]
        groups.setdefault(reason, []).append(skip["source"])
    lines = [f"Skipped {total:,} (--json lists each):"] if total else []
    for reason, sources in list(groups.items())[:20]:
        more = f" and {len(sources) - 2:,} more" if len(sources) > 2 else ""
        lines.append(f"  {', '.join(sources[:2])}{more}: {reason}")
    return lines
