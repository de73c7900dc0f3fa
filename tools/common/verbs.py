"""How a fix is put to people. The verbs themselves are in formats/verbs/table.py."""

from common import kernel_path  # noqa: F401
from errors import Call, Fix


def worded(fix: str | Call) -> str:
    """The text of a fix, with each call that is a person's in the words that they would type.

    `Call("approve", uid, by_person=True)` is `make approve ID=uid`. A bare call has no backticks.
    """
    if isinstance(fix, Call):
        return _as_make_command(fix) if fix.by_person else str(fix)
    if isinstance(fix, Fix):
        return "".join(f"`{worded(p)}`" if isinstance(p, Call) else p for p in fix.parts)
    return fix


def _as_make_command(call: Call) -> str:
    """The tool's own command, if no verb does the same."""
    from formats.verbs.table import VERBS

    for verb in VERBS.values():
        if not verb.forms and verb.name == call.tool:
            return f"make {verb.name}"
        for form in verb.forms:
            values = form.values_of(call)
            if values is not None:
                names = [name for name in values if name in verb.variables]
                names.sort(key=lambda name: name != "ID")
                typed = (_assignment(name, values[name]) for name in names)
                return " ".join(["make", verb.name, *typed])
    return str(call)


def _assignment(name: str, value: str) -> str:
    if any(character in value for character in '"$`\\!\n'):
        from shlex import quote

        return f"{name}={quote(value)}"
    if name == "TEXT" or any(character in value for character in " \t'&|;<>()*?#"):
        return f'{name}="{value}"'
    return f"{name}={value}"
