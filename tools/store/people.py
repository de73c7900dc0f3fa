"""Which of the Studio's people is at this machine."""

from collections.abc import Mapping
from pathlib import Path

from errors import Call, Fix, Refused
from host import files
from store.entry import Entry
from store.events import Actor
from store.journal import LOCAL, local_folder

_ANSWER = f"{LOCAL}/person"


def remember(root: Path, person: Actor) -> None:
    local_folder(root)
    files.replace_file(root / _ANSWER, person.uid.encode())


def at_this_machine(root: Path, people: Mapping[Actor, Entry | None]) -> Actor:
    """By what they answered here, or else by git's identity. Raises the question."""
    emails = {
        person: [email.casefold() for email in entry.texts("emails")] if entry else []
        for person, entry in people.items()
    }
    is_anonymous = not any(emails.values())
    if len(people) == 1 and is_anonymous:
        return next(iter(people))
    answer = (files.contents(root / _ANSWER) or b"").decode(errors="replace").strip()
    if answered := [person for person in people if person.uid == answer]:
        return answered[0]
    from host import git

    name, email = git.identity(root)
    found = [person for person in people if email.casefold() in emails[person]]
    found = found or [p for p in people if not emails[p] and _is_called(p, people[p], name)]
    if not found and (is_anonymous or (len(people) == 1 and not email)):
        found = [person for person in people if person.principal]
    if len(found) != 1:
        raise _question(found or list(people), email)
    return found[0]


def _is_called(person: Actor, entry: Entry | None, name: str) -> bool:
    """By the whole of git's name, or by its first word."""
    names = {each.casefold() for each in (person.name, *(entry.texts("aliases") if entry else ()))}
    return not names.isdisjoint([name.casefold(), *name.casefold().split()[:1]])


def _question(people: list[Actor], email: str) -> Refused:
    choices = " or ".join(person.name for person in people[:12])
    known = f"Git knows you as {email}, which" if email else "Git has no email for you, so it"
    colleague = ("NAME", "--kind", "human", "--principal", "--email", email or "EMAIL")
    add = Call("register_actor", *colleague, by_person=True)
    return Refused(
        f"Who are you? {known} does not say whether you are {choices}.",
        Fix(
            "Say so once with ",
            Call("register_actor", "NAME", "--me", by_person=True),
            ", or set TROPO_ACTOR. If you are new here, have a principal run ",
            add,
            ".",
        ),
    )
