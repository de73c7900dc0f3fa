"""Put lost events back in the log."""

from collections.abc import Iterable

from common.studio import Studio
from rules.authority import damage
from rules.authority.losses import Lost
from store import journal


def put_back(studio: Studio, found: Iterable[Lost]) -> list[Lost]:
    """All but those that a principal has given up. Needs the lock, and no actor."""
    given_up = damage.given_up(studio)
    wanted = [lost for lost in found if lost.event["digest"] not in given_up]
    if wanted:
        journal.write_all(studio.root, [], b"".join(lost.text + b"\n" for lost in wanted))
        studio.refresh()
    return wanted
