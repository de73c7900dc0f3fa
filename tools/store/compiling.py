"""Turn the capsule files of a Studio into its types."""

from collections.abc import Mapping
from typing import Any

from errors import BadInput
from store.amendments import amend
from store.capsules import APPROVED, Capsule, build, defined_type


def compile_all(
    sources: Mapping[str, tuple[dict[str, Any], str]],
) -> tuple[dict[str, Capsule], dict[str, BadInput]]:
    """Capsules by type, and what is wrong by path, from (frontmatter, body) by path.

    The first file to define a type keeps it: the kernel's, else the first approved copy, else the
    Studio's own. Further approved copies amend it, and any other file is ignored.
    """

    capsules: dict[str, Capsule] = {}
    problems: dict[str, BadInput] = {}
    waiting: dict[str, str] = {}
    amendments: dict[str, list[str]] = {}
    for path in sorted(sources, key=lambda p: (not p.startswith((".tropo/", APPROVED)), p)):
        name = defined_type(path, sources[path][0])
        if waiting.setdefault(name, path) != path and path.startswith(APPROVED):
            amendments.setdefault(name, []).append(path)

    def parent_of(name: str) -> str:
        return str(sources[waiting[name]][0].get("extends") or "core")

    while ready := [name for name in waiting if name == "core" or parent_of(name) in capsules]:
        for name in ready:
            parent = capsules.get(parent_of(name))
            path = waiting.pop(name)
            definition, body = sources[path]
            try:
                capsules[name] = build(path, {**definition, "defines": name}, body, parent)
                for path in amendments.get(name, ()):
                    capsules[name], faults = amend(capsules[name], *sources[path])
                    if faults:
                        message = f"the amendment no longer applies: {'; '.join(faults)}"
                        problems[path] = BadInput(message, "Delete it, and approve a mended one.")
            except BadInput as error:
                problems[path] = error
    for name, path in waiting.items():
        message = f"it extends `{parent_of(name)}`, which no usable capsule defines"
        problems[path] = BadInput(message, "Correct `extends`, or mend that capsule.")
    return capsules, problems
