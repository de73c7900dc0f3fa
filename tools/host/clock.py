"""The time, in the one form that is stored."""

import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

_DRIFT = timedelta(hours=1)  # by which two machines may honestly disagree


def now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def today() -> str:
    """The local date: what the person at this machine calls today."""
    return now().astimezone().date().isoformat()


def local_zone() -> tzinfo:
    from zoneinfo import ZoneInfo

    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(os.environ["TZ"].removeprefix(":"))
    with suppress(KeyError, ValueError, OSError):
        if sys.platform == "win32":
            from tzlocal import get_localzone

            return get_localzone()
        with open("/etc/localtime", "rb") as file:
            return ZoneInfo.from_file(file)
    return UTC


def timestamp(moment: datetime | None = None) -> str:
    """RFC 3339 in UTC at a fixed width, so that comparing the text compares the times."""
    return (moment or now()).astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def horizon() -> str:
    """A timestamp after this one was made by a wrong clock, and is nothing to count from."""
    return timestamp(now() + _DRIFT)
