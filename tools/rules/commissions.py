"""Short-lived specialists: who commissioned them, and in which role."""

from common.entry import Entry
from common.errors import BadInput
from common.studio import Studio


def role(studio: Studio, name: str) -> Entry:
    roles = studio.index.named("role")
    wanted = name.strip().lower().removeprefix("sa.").replace(" ", "-")
    found = next((entry for known, entry in roles.items() if known.lower() == wanted), None)
    if found is None:
        fix = f"Use one of {', '.join(roles)}, or write vault/roles/NAME.md."
        raise BadInput(f"There is no role named {name!r}.", fix)
    return found
