"""What several of the dashboard's pages are made from, worked out once."""

from collections.abc import Callable

from common.studio import Studio
from errors import Call
from formats import safe_html
from rules.proof import standing
from store.entry import Entry
from views.findings import Finding, all_findings, reworded
from views.navigation import Map


class Snapshot:
    """The front end says how it words a call, and where its pages find the Studio's files."""

    def __init__(
        self, studio: Studio, wording: Callable[[str | Call], str], studio_address: str
    ) -> None:
        self.studio, self.wording, self.studio_address = studio, wording, studio_address
        self.graph = Map(studio)
        self.proofs = standing.proofs(studio, self.graph.in_vault())
        self.findings = reworded(all_findings(studio), wording)
        self.findings_by_path: dict[str, list[Finding]] = {}
        for finding in self.findings:
            self.findings_by_path.setdefault(finding["path"], []).append(finding)

    def html(self, entry: Entry, markdown: str) -> str:
        """Some of an entry's text, made safe, with links that lead where they did in its file."""
        return safe_html.from_markdown(markdown, entry.path.rpartition("/")[0], self.studio_address)
