"""Unattended runs: starting them, watching them and landing their work."""
