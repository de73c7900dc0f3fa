"""File what needs judgment as tasks."""

import json
from collections.abc import Iterator, Sequence
from typing import TypedDict

from common.verbs import worded
from errors import TropoError
from formats.credentials import find_credentials
from ops.entries import create
from ops.grooming.batches import Grooming
from rules import ERROR, Check, FileCheck
from store.checked import Finding
from store.entry import VAULT, Entry, sha256
from store.queries import upkeep

LISTED_IN_TASK = 30


class Filed(TypedDict):
    check: str
    title: str
    findings: int
    uid: str | None  # None in a dry run


def file_tasks(
    job: Grooming, checks: Sequence[Check | FileCheck], all_found: list[Finding]
) -> Iterator[Filed]:
    """One task a check."""
    filed = upkeep.groom_tasks(job.studio.index)
    own_paths = {task.path for task in filed}
    for check in checks:
        found = [f for f in all_found if f["check"] == check.id and f["path"] not in own_paths]
        digest = sha256(json.dumps(sorted({f["path"] for f in found})).encode())[:12]
        if not found or any(_stands_for(task, check.id, digest) for task in filed):
            continue
        title, uid = f"Groom: {check.summary}", None
        if job.writer:
            fields = {
                "priority": "high" if found[0]["severity"] == ERROR else "low",
                "tags": ["groom"],
                "acceptance_criteria": [f"`validate --check {check.id}` finds nothing."],
                "groom_check": check.id,
                "groom_digest": digest,
            }
            try:
                uid = create(job.studio, job.writer, "task", title, fields, _brief(found)).uid
            except TropoError as error:
                job.skip(f"a task for {check.id}", error)
                continue
        yield {"check": check.id, "title": title, "findings": len(found), "uid": uid}


def _stands_for(task: Entry, check: str, digest: str) -> bool:
    """Whether it is open for this check, or was cancelled over the very same files."""
    if task.text("groom_check") != check or task.area != VAULT or task.status == "done":
        return False
    return task.meta_status != "Done" or task.text("groom_digest") == digest


def _brief(found: list[Finding]) -> str:
    check = found[0]["check"]
    lines = [
        f"This needs judgment, so `groom` left it. `validate --check {check}` lists it all.",
        "",
    ]
    if check != "hygiene.personal-name":
        lines += map(_quoted, found[:LISTED_IN_TASK])
    return "\n".join(lines)


def _quoted(finding: Finding) -> str:
    """Indented as code, and with no brackets, so that nothing quoted becomes a link."""
    place = f"{finding['path']}:{finding['line']}"
    line = f"{place}: {finding['message']}. {worded(finding['fix'])}"
    if any(find_credentials(line)):
        line = place
    return "    " + " ".join(line.split()).replace("[", "(").replace("]", ")")
