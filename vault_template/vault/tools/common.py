"""Lets the scripts in this folder import the kernel's `common` package."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[2] / ".tropo/tools/common")]
