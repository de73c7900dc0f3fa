"""What the environment says of the session in which a command runs."""

import os

BY_LINK, SIGNING_LINK = "TROPO_BY_LINK", "signing"  # a variable, and one of its values

# Each is set by a harness for the commands that its model runs.
_HARNESS_MARKS = (
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "GEMINI_CLI",
    "OPENCODE",
    "CURSOR_AGENT",
    "TROPO_RUN",
)
TROPO_TYPED = "TROPO_TYPED"  # set by the `tropo` command


def harness_mark() -> str:
    """The variable that shows a harness, or empty outside one."""
    return next((name for name in _HARNESS_MARKS if os.environ.get(name)), "")


def came_through_tropo() -> bool:
    return bool(os.environ.get(TROPO_TYPED))


def actor_name() -> str:
    """Whose session it is, whatever `--as` says."""
    return os.environ.get("TROPO_ACTOR", "")


def is_by_link() -> bool:
    """Whether the app's server runs this for someone who has only a link to it."""
    return bool(os.environ.get(BY_LINK))


def may_sign() -> bool:
    return os.environ.get(BY_LINK, SIGNING_LINK) == SIGNING_LINK
