"""How a fix is put to people. The verbs themselves are in formats/verbs/table.py."""

from common import kernel_path  # noqa: F401
from errors import Call, Fix
from host import session


def worded(fix: str | Call) -> str:
    """The text of a fix, with each call that is a person's in the words that they would type.

    `Call("approve", uid, by_person=True)` is `make approve ID=uid`, or `tropo approve uid` for
    whoever typed `tropo`. A bare call has no backticks.
    """
    if isinstance(fix, Call):
        return _as_typed(fix) if fix.by_person else str(fix)
    if isinstance(fix, Fix):
        return "".join(f"`{worded(p)}`" if isinstance(p, Call) else p for p in fix.parts)
    return fix


def typed(name: str, **values: str) -> str:
    """A verb with these variables, as the person would type it."""
    from formats.verbs import options
    from formats.verbs.table import VERBS

    if session.came_through_tropo():
        return " ".join(["tropo", name, *map(_quoted, options.arguments(VERBS[name], values))])
    names = sorted(values, key=lambda variable: variable != "ID")
    assignments = (f"{each}={_quoted(values[each], each == 'TEXT')}" for each in names)
    return " ".join(["make", name, *assignments])


def _as_typed(call: Call) -> str:
    """The tool's own command, if no verb does the same."""
    from formats.verbs.table import VERBS

    for verb in VERBS.values():
        if not verb.forms and verb.name == call.tool:
            return typed(verb.name)
        ways = [values for form in verb.forms if (values := form.values_of(call)) is not None]
        if ways:
            shortest = min(ways, key=len)
            return typed(verb.name, **{n: v for n, v in shortest.items() if n in verb.variables})
    return f"tropo {call}" if session.came_through_tropo() else str(call)


def _quoted(value: str, always: bool = False) -> str:
    if any(character in value for character in '"$`\\!\n'):
        from shlex import quote

        return quote(value)
    if always or any(character in value for character in " \t'&|;<>()*?#"):
        return f'"{value}"'
    return value
