"""What an agent needs in order to start a task: which one, where the code is, how to hand it in."""

from collections.abc import Iterator
from typing import TypedDict

from common.studio import Studio
from formats.plain_text import within
from ops import here
from rules.proof import deliverables, terms
from rules.work import claims, feedback, worklog
from rules.work.ready_work import candidates, ready
from store.entry import Entry
from store.events import Actor

LONGEST_BODY = 3000
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "CONTRIBUTING.md")


class Assignment(TypedDict):
    uid: str
    title: str
    body: str
    acceptance_criteria: list[str]
    checks: list[str]
    sent_back: list[str]
    setup: str
    folder: str
    worktree: str | None
    branch: str | None
    lease_expires: str | None


def in_hand(studio: Studio, agent: Actor) -> Entry | None:
    held = (task for task in claims.held_by(studio, agent) if task.status == "active")
    return next((task for task in held if here.is_for_here(studio, task)), None)


def next_for(studio: Studio, agent: Actor) -> Entry | None:
    tasks = ready(studio, candidates(studio, agent))
    return next((task for task in tasks if here.is_for_here(studio, task)), None)


def of_task(studio: Studio, task: Entry) -> Assignment:
    mark, held = worklog.story(studio, task).mark, claims.hold(studio, task)
    first = next(iter(mark["snapshots"]), None) if mark else None
    body = studio.body(task)
    if all(line.startswith("#") for line in body.splitlines() if line.strip()):
        body = ""  # the headings of its template
    elif len(body) > LONGEST_BODY:
        body = f"{body[:LONGEST_BODY]}… (`show {task.uid}` has the rest)"
    return {
        "uid": task.uid,
        "title": task.title,
        "body": body,
        "acceptance_criteria": task.texts("acceptance_criteria"),
        "checks": task.texts("checks"),
        "sent_back": [
            feedback.with_comments(each["reason"], each["comments"])
            for each in feedback.rejections(studio, task)
        ],
        "setup": terms.of_task(studio, task).setup,
        "folder": str(deliverables.folder_of(studio, task).resolve()),
        "worktree": (first["worktree"] or None) if first else None,
        "branch": (first["branch"] or None) if first else None,
        "lease_expires": held.expires if held else None,
    }


def terms_of(task: Assignment) -> Iterator[str]:
    def listed(label: str, items: list[str]) -> list[str]:
        text = "\n".join(f"  {label}: {item}" for item in items)
        return within(text, LONGEST_BODY, f"`show {task['uid']}` has them").splitlines()

    yield from listed("Done when", task["acceptance_criteria"])
    yield from listed("Check", task["checks"])
    if task["checks"] and task["setup"]:
        yield f"  The checks run in a clean copy, after: {task['setup']}"
    yield from listed("Sent back", task["sent_back"])
    if task["worktree"]:
        yield f"Work in {task['worktree']}, on the branch {task['branch']}."
    else:
        yield f"Work in {task['folder']}."


def place(studio: Studio, task: Entry | None) -> list[str]:
    """The project that the agent stands in, or its task's, or the only one with a repository."""
    project = here.project(studio) or (task and deliverables.repo_holder(studio, task))
    if not (project or task):
        coded = [each for each in studio.index.entries("project") if each.texts("repo")]
        project = coded[0] if len(coded) == 1 else None
    if not (project and project.texts("repo")):
        return []
    folder = terms.folder_named(studio, project.texts("repo")[0])
    folder = here.other_checkout(folder) or folder
    lines = [f"Project: {project.label}. Its code is in {folder}."]
    if own := [str(folder / name) for name in INSTRUCTIONS if (folder / name).is_file()]:
        lines.append(f"Follow the repository's own instructions: {', '.join(own)}")
    return lines
