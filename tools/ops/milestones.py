"""Record how far a run of a playbook has come."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from common.changes import appended
from common.commit import commit
from common.studio import Studio
from errors import BadInput, refuse_if
from host import clock
from rules.process import playbooks
from rules.process.playbooks import PlaybookRun
from store.entry import Entry
from store.events import Actor, Event
from store.journal import Change


class Step(NamedTuple):
    """A run as it will be, and what to commit for that."""

    run: PlaybookRun
    change: Change
    event: Event


def start_run(studio: Studio, actor: Actor, playbook: Entry, run_id: str) -> Step:
    facts = {"groups": playbooks.groups_of(playbook), "playbook_hash": playbook.hash}
    empty = PlaybookRun(run_id, playbooks.name_of(playbook), [])
    return _with_line(studio, actor, empty, playbooks.STARTED, facts)


def milestone(
    studio: Studio, actor: Actor, current: PlaybookRun, group: str, note: str = ""
) -> Step:
    """Refuses a group out of turn."""
    refuse_if(playbooks.may_begin(current, group))
    return _with_line(studio, actor, current, group, {"note": note} if note else {})


def reach(
    studio: Studio,
    actor: Actor,
    current: PlaybookRun,
    group: str,
    note: str = "",
    changes: Sequence[Change] = (),
) -> PlaybookRun:
    """Record a milestone, once, in one commit with what the group changed. Needs the lock."""
    reached, line, event = milestone(studio, actor, current, group, note)
    if group not in current.reached:
        commit(studio, [*changes, line], event)
        return reached
    if any(change.before != change.after for change in changes):
        commit(studio, changes, event)
    return current


def kernel_playbook(studio: Studio, name: str) -> Entry:
    """A tool carries out the kernel's groups, even where the Studio has reworded the playbook."""
    path = f".tropo/playbooks/{name}.playbook.md"
    if playbook := studio.peek_path(path):
        return playbook
    raise BadInput(f"{path} is missing or unreadable.", "Restore it: `git checkout -- .tropo`.")


def kernel_run(studio: Studio, actor: Actor, name: str, run_id: str) -> PlaybookRun:
    """The run with this id, started now if it has not been. Needs the lock."""
    if current := playbooks.read_run(studio, name, run_id):
        return current
    current, change, event = start_run(studio, actor, kernel_playbook(studio, name), run_id)
    commit(studio, [change], event)
    return current


def _with_line(
    studio: Studio, actor: Actor, current: PlaybookRun, name: str, facts: Mapping[str, Any]
) -> Step:
    line = {"milestone": name, "actor": actor.name, "time": clock.timestamp(), **facts}
    change = appended(studio, current.path, json.dumps(line, ensure_ascii=False))
    kind = "tropo.playbook.milestone" if current.lines else "tropo.playbook.started"
    data = {"run": current.id, "playbook": current.playbook, "milestone": name}
    return Step(
        current._replace(lines=[*current.lines, line]), change, Event(kind, actor, None, data)
    )
