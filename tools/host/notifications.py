"""Send a short text to wherever an Apprise URL leads."""

from collections.abc import Sequence
from typing import Any

from errors import BadInput


def without_secrets(target: str) -> str:
    """Raises BadInput for a URL that Apprise does not take."""
    from apprise import Apprise

    service: Any = Apprise.instantiate(target)
    if service is None:
        fix = "Give an Apprise URL, such as ntfy://TOPIC or mailto://USER:PASSWORD@HOST."
        raise BadInput("That is not a place to which notifications can be sent.", fix)
    return str(service.url(privacy=True)).partition("?")[0]


def send(targets: Sequence[str], title: str, body: str) -> bool:
    """Whether any of them took it. The text stays text, whatever markup a service reads."""
    from apprise import Apprise, NotifyFormat

    sent = (Apprise(to).notify(body, title, body_format=NotifyFormat.TEXT) for to in targets)
    return any(list(sent))
