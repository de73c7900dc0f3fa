"""Readers of other work trackers. Each has `locate(path)` and `read(root, mapping)`."""

from formats.trackers import backlog, beads, notes, org_os, tropo

# In the order tried: any folder would pass for a folder of notes.
READERS = {
    "tropo": tropo,
    "org-os": org_os,
    "backlog-md": backlog,
    "beads": beads,
    "markdown": notes,
}
