"""What several of the dashboard's pages are made from, worked out once."""

from collections.abc import Callable
from functools import cached_property

from common.studio import Studio
from errors import Call
from formats import safe_html
from rules.proof import standing
from store.entry import Entry
from views.findings import Finding, all_findings
from views.navigation import Map


class Snapshot:
    """The front end says how it words a call, and where its pages find the Studio's files.

    Making one costs nothing. Each of its properties reads the whole vault, when first asked for.
    """

    def __init__(
        self, studio: Studio, wording: Callable[[str | Call], str], studio_address: str
    ) -> None:
        self.studio, self.wording, self.studio_address = studio, wording, studio_address

    @cached_property
    def graph(self) -> Map:
        return Map(self.studio)

    @cached_property
    def proofs(self) -> dict[str, standing.Proof]:
        return standing.proofs(self.studio, self.graph.in_vault())

    @cached_property
    def findings(self) -> list[Finding]:
        return all_findings(self.studio)

    @cached_property
    def findings_by_path(self) -> dict[str, list[Finding]]:
        found: dict[str, list[Finding]] = {}
        for finding in self.findings:
            found.setdefault(finding["path"], []).append(finding)
        return found

    def html(self, entry: Entry, markdown: str) -> str:
        """Some of an entry's text, made safe, with links that lead where they did in its file."""
        return safe_html.from_markdown(markdown, entry.path.rpartition("/")[0], self.studio_address)
