"""The time, in the one form that is stored."""

import time
from datetime import UTC, datetime, timedelta

_DRIFT = timedelta(hours=1)  # by which two machines may honestly disagree


def now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def today() -> str:
    """The local date: what the person at this machine calls today."""
    return now().astimezone().date().isoformat()


def timestamp(moment: datetime | None = None) -> str:
    """RFC 3339 in UTC at a fixed width, so that comparing the text compares the times."""
    return (moment or now()).astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def horizon() -> str:
    """A timestamp after this one was made by a wrong clock, and is nothing to count from."""
    return timestamp(now() + _DRIFT)
