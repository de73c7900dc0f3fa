"""Drivers, each of which reads one harness's output into the same typed updates."""
