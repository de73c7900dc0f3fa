"""Entries, their types and the links between them."""
