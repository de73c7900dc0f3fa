"""A collection lists entries once each. It owns none of them."""

from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import WARNING, Check, Problem, Write
from store.entry import Entry
from store.queries import edges


def _faults(collection: Entry) -> Iterator[str]:
    items = collection.texts("items")
    if collection.uid in items:
        yield "the collection lists itself"
    if len(set(items)) < len(items):
        yield "the collection lists an entry twice"


def stays_a_manifest(studio: Studio, write: Write) -> Iterator[Objection]:
    entry = write.after
    if entry.type == "collection" and write.changes("items"):
        for fault in _faults(entry):
            yield Objection(f"{fault.capitalize()}.", "List each other entry once.")
    had = write.before.texts("member_of") if write.before else []
    for uid in entry.texts("member_of"):
        if uid not in had and (parent := studio.index.find(uid)) and parent.type == "collection":
            fix = Fix("List the entry in it: ", Call("edit", uid, "--add", "items=UID"), ".")
            yield Objection(f"{parent.label} is a collection, which has no members.", fix)


def faulty_collections(studio: Studio) -> Iterator[Problem]:
    for collection in studio.index.entries("collection"):
        for fault in _faults(collection):
            yield Problem(collection.path, fault, "Remove that item.", "items")
    for path, _, _, uid in edges.to_recycled_items(studio.index):
        fix = Fix("Remove that item, or run ", Call("recycle", uid, "--restore"), ".")
        yield Problem(path, f"the collection lists {uid}, which is recycled", fix, "items")


GUARDS = [stays_a_manifest]
CHECKS = [
    Check(
        "collection.items",
        WARNING,
        "A collection lists itself, a recycled entry, or one entry twice",
        faulty_collections,
    )
]
