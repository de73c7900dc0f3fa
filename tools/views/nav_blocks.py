"""An entry's place in the graph, as lines of markdown."""

from collections.abc import Callable, Iterator
from functools import partial

from common.studio import Studio
from formats.markdown_text import escaped, link
from store.entry import Entry
from views.navigation import Map

NEIGHBOURS = 12


def for_entry_files(studio: Studio, graph: Map) -> Iterator[tuple[Entry, str]]:
    """The block that the `nav` setting puts in each entry's own file. It may be empty."""
    setting = studio.settings["nav"]
    for entry in graph.in_vault():
        link_to = partial(_link, entry.path.rpartition("/")[0])
        if setting == "full":
            yield entry, full(graph, entry, link_to)
        elif setting == "breadcrumb" and graph.parents[entry.uid]:
            # Without its own title, so that renaming an entry changes one line of it.
            yield entry, "> " + " › ".join(map(link_to, graph.path(entry)))
        else:
            yield entry, ""


def full(graph: Map, entry: Entry, link_to: Callable[[Entry], str]) -> str:
    children, citing, parents = (
        edges[entry.uid] for edges in (graph.children, graph.cited_by, graph.parents)
    )
    groups = {
        "Parents": (parents[:NEIGHBOURS], len(parents)),
        "Children": (children[:NEIGHBOURS], len(children)),
        "Siblings": graph.siblings(entry, NEIGHBOURS),
        "Cited by": (citing[:NEIGHBOURS], len(citing)),
    }
    trail = [*map(link_to, graph.path(entry)), escaped(entry.title)]
    lines = [f"- **Path:** {' › '.join(trail)}"]
    for label, (shown, total) in groups.items():
        items = list(map(link_to, shown))
        if total > len(shown):
            items.append(f"and {total - len(shown):,} more")
        if total:
            lines.append(f"- **{label}:** {', '.join(items)}")
    return "\n".join(lines)


def _link(folder: str, entry: Entry) -> str:
    return link(entry.title, entry.path, folder)
