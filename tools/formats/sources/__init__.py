"""Readers of knowledge sources. Their parsers come with the `ingest` extra and load on use."""
