"""What the author and the reviewer of a dispatched task are told."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

from common.studio import Studio
from formats.plain_text import within
from ops.checks import Outcome, ending, has_failed
from ops.proof.examining import Examination
from rules.agents import commissions, memories
from rules.proof import flags
from rules.work import feedback, grants, unattended
from store.entry import Entry

MAX_TASK = 50_000  # characters of a task in its author's query
MAX_FEEDBACK = 20_000  # characters of a review, or of all that was said on sending it back
MAX_DIFF = 300_000  # characters in a reviewer's prompt; it can read the rest with git

_FACTS = {"start": "It starts with", "tracker": "Its tracker, to read only, is"}


def task_text(studio: Studio, task: Entry, body: str) -> str:
    def listed(name: str) -> str:
        return "\n".join(f"- {line}" for line in task.texts(name)) or "- none are listed"

    return memories.read_text(studio, ".tropo/templates/dispatch-task.md").format(
        uid=task.uid,
        title=task.title,
        criteria=listed("acceptance_criteria"),
        checks=listed("checks"),
        body=body,
    )


def author_query(
    studio: Studio,
    task: Entry,
    body: str,
    folders: Sequence[Path],
    branch: str,
    findings: str,
    is_redo: bool,
) -> str:
    parts = [within(task_text(studio, task, body), MAX_TASK, f"`show {task.uid}` has them")]
    if folders:
        parts.append(f"Work in {', '.join(map(str, folders))}, on the branch {branch}.")
    else:
        parts.append("There is no repository. The result goes into the vault, through the tools.")
    projects = grants.projects_of(studio, task)
    for name, label in _FACTS.items():
        parts += [f"{label}: {p.text(name)}" for p in projects if p.text(name)]
    parts += _sent_back(studio, task)
    if is_redo and not findings:
        parts.append(
            "The earlier work is on your branch, unless it no longer merged. Go on from it."
        )
    if findings:
        parts.append(
            f"Your work so far is in place. Mend this:\n\n{within(findings, MAX_FEEDBACK)}"
        )
    return "\n\n".join(parts)


def review_prompt(
    studio: Studio, name: str, task: str, diff: str, checks: str, folders: Sequence[Path], out: Path
) -> str:
    if len(diff) > MAX_DIFF:
        diff = f"{diff[:MAX_DIFF]}\n[Cut here. Read the rest with git in the copy.]"
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", diff)))
    learned = memories.load(studio, memories.of_role(unattended.REVIEWER))
    return memories.read_text(studio, ".tropo/templates/dispatch-review.md").format(
        name=name,
        role=studio.body(commissions.role(studio, unattended.REVIEWER)),
        memory=memories.within_bounds(memories.endorsed(studio, learned)) or "Nothing yet.",
        task=within(task, MAX_TASK),
        checks=checks or "It lists no checks.",
        diff=f"{fence}\n{diff or 'Nothing was changed.'}\n{fence}",
        folders=", ".join(map(str, folders)),
        review=out,
    )


def checks_account(outcomes: Sequence[Outcome]) -> str:
    lines = []
    for outcome in outcomes:
        lines.append(f"- `{outcome['command']}`: {ending(outcome)}")
        if has_failed(outcome):
            lines += (f"      {line}" for line in outcome["tail"].splitlines())
    return "\n".join(lines)


def findings_account(studio: Studio, task: Entry, found: Examination) -> str:
    """What the owner will be shown besides the diff."""
    raised = found.raised
    ran = (
        f"- `{each['command']}`: {ending(each)}\n{indent(each['tail'], ' ' * 6)}"
        for each in found.outcomes
    )
    parts = ["\n".join(ran).rstrip() or "It lists no checks."]
    parts.append(
        "\n".join(["Flags:", *(f"- {flags.as_text(each)}" for each in raised)])
        if raised
        else "No flags."
    )
    return "\n\n".join([*parts, *_sent_back(studio, task)])


def _sent_back(studio: Studio, task: Entry) -> Iterator[str]:
    said = "\n\n".join(
        f"{each['by']} sent it back: {feedback.with_comments(each['reason'], each['comments'])}"
        for each in feedback.rejections(studio, task)
    )
    if said:
        yield within(said, MAX_FEEDBACK, f"`query_events --entry {task.uid} --json` has them")
