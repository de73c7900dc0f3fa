"""A few numbers that say how well kept a Studio is."""

from typing import Any

from common.studio import Studio
from rules.vault import inboxes
from views import findings, knowledge


def metrics(studio: Studio) -> dict[str, Any]:
    report = findings.totals(findings.all_findings(studio))
    open_tasks = (
        "type = 'task' AND area = 'vault' AND state = 'active' AND meta_status IS NOT 'Done'"
    )
    pending = studio.index.database.value(f"SELECT count(*) FROM entries WHERE {open_tasks}")
    return {
        "errors": report["errors"],
        "warnings": report["warnings"],
        "pending": pending + len(inboxes.waiting(studio)),
        "coverage": knowledge.coverage(studio),
    }
