"""The updater of 0.1.0 imports this once it has replaced the kernel under itself."""

from common import kernel_path  # noqa: F401
from store.amendments import amend

__all__ = ["amend"]
