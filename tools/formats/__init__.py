"""Readers and writers of other programs' formats. Nothing here knows of a Studio."""
