"""The failures that a tool reports on purpose, and the fixes that go with them."""

from common import kernel_path  # noqa: F401
from errors import BadInput, Call, Fix, Objection, Refused, TropoError, refuse_if

__all__ = ["BadInput", "Call", "Fix", "Objection", "Refused", "TropoError", "refuse_if"]
