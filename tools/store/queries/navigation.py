"""The links among entries, for pages that show where an entry stands."""

from store.entry import Entry
from store.index import Index


def vault_and_hubs(index: Index) -> list[Entry]:
    return index.select("area = 'vault' OR type = 'subsystem-hub'", order="title, uid")


def citations(index: Index) -> list[tuple[str, str]]:
    """The source and target of every link but membership, by the source's title."""
    sql = """SELECT DISTINCT source, target FROM edges JOIN entries ON id = entry
        WHERE relation NOT IN ('member_of', 'subsystem_hub') ORDER BY title, source"""
    return index.database.rows(sql)


def children(index: Index, uid: str, most: int) -> tuple[list[Entry], int]:
    """The first few by title, and how many there are. A hub has those that have no other parent."""
    no_parent = "entry NOT IN (SELECT entry FROM edges WHERE relation = 'member_of')"
    below = f"(relation = 'member_of' OR (relation = 'subsystem_hub' AND {no_parent}))"
    return _linking(index, uid, f"{below} AND source != target", most)


def citing(index: Index, uid: str, most: int) -> tuple[list[Entry], int]:
    return _linking(index, uid, "relation NOT IN ('member_of', 'subsystem_hub')", most)


def _linking(index: Index, uid: str, relation: str, most: int) -> tuple[list[Entry], int]:
    found = f"""FROM entries WHERE id IN (SELECT entry FROM edges WHERE target = ? AND {relation})
        AND +area != 'recycled' AND (+area = 'vault' OR +type = 'subsystem-hub')"""
    first = f"id IN (SELECT id {found} ORDER BY title, uid LIMIT ?)"
    total = index.database.value(f"SELECT count(*) {found}", [uid])
    return index.select(first, uid, most, order="title, uid"), int(total)


def links_from(index: Index, entry: Entry) -> list[tuple[str, str]]:
    """Each relation, with its target."""
    sql = "SELECT relation, target FROM edges JOIN entries ON id = entry WHERE path = ?"
    return index.database.rows(sql, [entry.path])


def links_to(index: Index, entry: Entry) -> list[tuple[str, str]]:
    """Each relation, with its source."""
    sql = "SELECT relation, source FROM edges WHERE target = ? ORDER BY relation, source"
    return index.database.rows(sql, [entry.uid])


def unlinked_knowledge(index: Index) -> list[Entry]:
    """What has no link to or from it, but with its source or its hub."""
    linked = "relation NOT IN ('source', 'subsystem_hub')"
    alone = f"""type IN ('knowledge', 'document', 'meeting', 'idea') AND area = 'vault'
        AND state = 'active' AND id NOT IN (SELECT entry FROM edges WHERE {linked})
        AND uid NOT IN (SELECT target FROM edges WHERE {linked})"""
    return index.select(alone, order="title, uid")
