"""A collection lists entries once each. It owns none of them."""

from collections.abc import Iterator

from common.studio import Studio
from errors import Objection
from rules import WARNING, Check, Problem, Write
from store.entry import Entry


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
            fix = f"List the entry in it: `edit {uid} --add items=UID`."
            yield Objection(f"{parent.label} is a collection, which has no members.", fix)


def faulty_collections(studio: Studio) -> Iterator[Problem]:
    for collection in studio.index.entries("collection"):
        for fault in _faults(collection):
            yield Problem(collection.path, fault, "Remove that item.", "items")
    sql = """SELECT list.path, target FROM entries AS list JOIN edges ON edges.entry = list.id
        WHERE list.type = 'collection' AND list.area = 'vault' AND relation = 'items'
        AND (SELECT min(area = 'recycled') FROM entries WHERE uid = target)"""
    for path, uid in studio.index.database.rows(sql):
        fix = f"Remove that item, or run `recycle {uid} --restore`."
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
