"""Snapshots of work, and the trials that are run on them."""
