"""What `commit` records."""

from common import kernel_path  # noqa: F401
from store.events import Actor, Event, Logged

__all__ = ["Actor", "Event", "Logged"]
