"""The names that sync programs give to the losing side when two devices changed one file."""

import re

_ENDING = r"(?P<ending>\.[^./ ]+)?"
_NAMED = (
    r"(?P<stem>.+?)(?:"
    r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?"  # Syncthing
    r"| \([^/]*(?i:conflicted copy|case conflict|SFConflict)[^/]*\)"  # Dropbox, Nextcloud, Seafile
    r"|_conflict-\d{8}-\d{6}"  # ownCloud
    rf")+{_ENDING}"
)
# iCloud and Google Drive add a number and OneDrive a computer's name. People name files so too,
# so this counts only for files whose names the Studio chooses.
_NUMBERED = (
    r"(?P<stem>STUDIO|TODO|INBOX|AGENTS|vault/files/[0-9a-f]{8}|vault/events/00-events"
    r"|vault/capsules/.+\.capsule|\.tropo/.+?"
    r"|agents/.+/(?:charter|soul|boot|[\w-]*memory[\w-]*|[\w-]+(?=[^/]*\.jsonl$)))"
    r"(?: (?:[2-9]|[1-9]\d)| ?\(\d{1,2}\)|-(?:DESKTOP|LAPTOP)-[A-Z0-9]+)"
    r"(?P<ending>\.(?:md|jsonl|json|py))"
)


def is_named_conflict(path: str) -> bool:
    """Whether the name says so outright."""
    return "onflict" in path and bool(re.fullmatch(_NAMED, path))


def original_of(path: str) -> str | None:
    """The file of which this may be a conflict copy. Both are from the Studio's root."""
    if is_named_conflict(path):
        found = re.fullmatch(_NAMED, path)
    elif " " in path or "(" in path or "TOP-" in path:
        found = re.fullmatch(_NUMBERED, path)
    else:
        return None
    return found["stem"] + (found["ending"] or "") if found else None
