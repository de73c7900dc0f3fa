"""How far an unattended run may take a task, and where it may write."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import WARNING, Check, Problem, Write
from rules.authority import principals
from rules.work import repo_places, worklog
from store.actors import COMMISSION
from store.entry import VAULT, Entry

NONE, LOCKED, GATED, OPEN = LEVELS = ("none", "locked", "gated", "open")  # strictest first

_FORM = 'Write it in quotes, like `autonomy: "gated · open: #docs #tests · locked: #release"`.'
_CLAUSE = r"(?i)(locked|gated|open)(?:\s*:\s*(#[^\s#,:]+(?:[\s,]+#[^\s#,:]+)*))?"


class Clause(NamedTuple):
    level: str
    tags: frozenset[str]  # none for the default


class Grant(NamedTuple):
    level: str
    reason: str  # it may be a `Fix`, which names what a person should run
    project: Entry | None = None
    repos: tuple[Path, ...] = ()  # the first is the primary; none means the vault only
    blocked: bool = False  # by a repo that is not on this machine
    awaits_vouching: bool = False  # for the tags that would widen it


def parse(line: str) -> list[Clause]:
    """Raises ValueError, with the cause, when any clause is malformed."""
    clauses = []
    for text in re.split("[·;]", line):
        if not (found := re.fullmatch(_CLAUSE, text.strip())):
            raise ValueError(f"{text.strip()!r} is neither a level nor `level: #tag`")
        tags = re.findall(r"#([^\s,]+)", found[2] or "")
        for tag in tags:
            if not _is_tag(tag):
                raise ValueError(f"{'#' + tag!r} is not a tag")
        clauses.append(Clause(found[1].lower(), frozenset(map(_folded, tags))))
    if sum(not clause.tags for clause in clauses) > 1:
        raise ValueError("it gives more than one default level")
    return clauses


def _is_tag(tag: str) -> bool:
    """With a stray or invisible character, a clause would restrict a tag that no task has."""
    is_plain = all(c in "_-+./" or unicodedata.category(c)[0] in "LMN" for c in tag)
    return is_plain and tag[-1] not in "./"


def _folded(tag: str) -> str:
    return unicodedata.normalize("NFC", tag.strip().casefold())


def level_for(clauses: list[Clause], tags: list[str], inherited: Sequence[str] = ()) -> str:
    """`inherited` tags only narrow, since anyone may put a task below another."""
    levels = _tagged_levels(clauses, tags) or [c.level for c in clauses if not c.tags] or [NONE]
    return min([*levels, *_tagged_levels(clauses, inherited)], key=LEVELS.index)


def _tagged_levels(clauses: list[Clause], tags: Sequence[str]) -> list[str]:
    has = {_folded(word) for tag in tags for word in re.split(r"(?:^|\s)#", tag)}
    return [clause.level for clause in clauses if clause.tags & has]


def clauses_of(studio: Studio, project: Entry) -> list[Clause]:
    """Raises ValueError when the line is closed."""
    stated = project.fields["autonomy"]
    typed = _as_typed(studio, project, "autonomy")
    if not isinstance(stated, str) or len(typed) > 1:
        raise ValueError("it is not one line of text")
    if typed and "#" in typed[0] and typed[0].lstrip()[:1] not in "\"'>|":
        raise ValueError("it has no quotes, so YAML would cut it off at the `#`")
    return parse(stated)


def _as_typed(studio: Studio, entry: Entry, name: str) -> list[str]:
    """The field's value before YAML has read it, for each time that the key is given."""
    from formats import frontmatter

    text = studio.text(entry)
    header = text[slice(*(frontmatter.split(text)[0] or (0, 0)))]
    return re.findall(rf"(?im)^[\"']?{name}[\"']?[ \t]*:[ \t]*(.*(?:\n[ \t-].*)*)", header)


def _loses_a_tag(studio: Studio, task: Entry) -> bool:
    unquoted = (re.sub(r"\".*?\"|'.*?'", "", typed) for typed in _as_typed(studio, task, "tags"))
    return any(re.search(r"(?:^|\s)#\w", text) for text in unquoted)


def _parents(studio: Studio, task: Entry) -> Iterator[tuple[str, Entry | None]]:
    """All on each way up, as far as the nearest project."""
    waiting = list(dict.fromkeys(task.texts("member_of")))
    for uid in waiting:  # which grows
        parent = studio.index.find(uid)
        yield uid, parent
        if parent and parent.type != "project":
            waiting += [above for above in parent.texts("member_of") if above not in waiting]


def _above(studio: Studio, task: Entry) -> list[Entry]:
    """Those between it and its projects."""
    return [parent for _, parent in _parents(studio, task) if parent and parent.type != "project"]


def projects_of(studio: Studio, task: Entry) -> list[Entry]:
    """A subtask has its parent's."""
    return [parent for _, parent in _parents(studio, task) if parent and parent.type == "project"]


def of_task(studio: Studio, task: Entry) -> Grant:
    for uid, parent in _parents(studio, task):
        if parent is None:  # and it may be the strictest
            validate = Call("validate", by_person=True)
            return Grant(NONE, Fix(f"its parent {uid} is missing or unreadable; see ", validate))
    grants = [_granted_by(studio, project, task) for project in projects_of(studio, task)]
    if not grants:
        return Grant(NONE, "it is in no project")
    strictest = min(grants, key=lambda grant: LEVELS.index(grant.level))
    return strictest._replace(repos=next((g.repos for g in grants if g.repos), ()))


def _granted_by(studio: Studio, project: Entry, task: Entry) -> Grant:
    def closed(reason: str, blocked: bool = False) -> Grant:
        return Grant(NONE, reason, project, (), blocked)

    if project.area != VAULT or project.fields.get("autonomy") is None:
        return closed(f"{project.label} has no `autonomy` line")
    try:
        clauses = clauses_of(studio, project)
    except ValueError as cause:
        return closed(f"the `autonomy` line of {project.label} is closed: {cause}. {_FORM}")
    above = _above(studio, task)
    for each in (task, *above):
        if any(clause.tags for clause in clauses) and _loses_a_tag(studio, each):
            whose = "its `tags`" if each is task else f"the `tags` of {each.label}"
            return closed(f"YAML cuts {whose} off at a `#`. Write them without it")
    inherited = [tag for parent in above for tag in parent.texts("tags")]
    level = level_for(clauses, task.texts("tags"), inherited)
    inherited += (tag for parent in above for tag in _vouched_tags(studio, parent))
    vouched = level_for(clauses, _vouched_tags(studio, task), inherited)
    for name in ("autonomy", "repo"):
        if not principals.is_authorised(studio, project, name):
            why = f"no principal recorded the `{name}` of {project.label}."
            adopt = Call("adopt", project.uid, by_person=True)
            return closed(Fix(why, " If it is theirs, they run ", adopt))
    repos = repos_of(studio, project)
    for repo in repos:
        if not os.path.isdir(repo):
            return closed(
                f"{project.label} is blocked: {repo} is not on this machine", blocked=True
            )
    if LEVELS.index(vouched) < LEVELS.index(level):
        adopt = Call("adopt", _retagged(studio, task)[0].uid, by_person=True)
        why = Fix(f"only tags that a principal set can widen the grant of {project.label}: ", adopt)
        return Grant(vouched, why, project, repos, awaits_vouching=True)
    verb = "grants" if level != NONE else "has no clause for its tags in"
    return Grant(level, f"{project.label} {verb} `{project.text('autonomy')}`", project, repos)


def _vouched_tags(studio: Studio, task: Entry) -> list[str]:
    """As a principal last set or adopted them. Anyone else's can narrow a grant, never widen it."""
    for value, event in reversed(principals.settings_of(studio, task.uid, "tags")):
        actor = studio.actors.by_uid(event["actor"])
        if actor and actor.principal and event["type"] != worklog.IMPORTED:
            return task._replace(fields={"tags": value}).texts("tags")
    return []


def _retagged(studio: Studio, task: Entry) -> list[Entry]:
    """Of it and those above it, each whose tags are not as a principal left them."""
    lineage = (task, *_above(studio, task))
    return [each for each in lineage if each.texts("tags") != _vouched_tags(studio, each)]


def awaiting_vouching(studio: Studio) -> Iterator[Entry]:
    """Those whose tags would give an open task a wider grant, if a principal had set them."""
    found: dict[str, Entry] = {}
    if any("#" in project.text("autonomy") for project in studio.index.entries("project")):
        for task in worklog.in_status(studio, "new", "accepted", *worklog.HELD):
            if (retagged := _retagged(studio, task)) and of_task(studio, task).awaits_vouching:
                found |= {each.uid: each for each in retagged}
    return iter(found.values())


def repos_of(studio: Studio, project: Entry) -> tuple[Path, ...]:
    """Each once, however it is spelt."""
    found: dict[str, Path] = {}
    for name in filter(None, project.texts("repo")):
        path = repo_places.folder(studio, name)
        found.setdefault(os.path.realpath(path) if os.path.isdir(path) else name, path)
    return tuple(found.values())


def name_of_repo(studio: Studio, task: Entry, path: Path) -> str:
    """As its project spells it, which every machine can look up."""
    names = (name for project in projects_of(studio, task) for name in project.texts("repo"))
    return next(name for name in names if repo_places.folder(studio, name) == path)


def no_self_promotion(studio: Studio, write: Write) -> Iterator[Objection]:
    """A task's tags and projects choose its grant."""
    actor, task = write.actor, write.before
    if task is None or actor.kind != COMMISSION:
        return
    for name in filter(write.changes, ("tags", "member_of")):
        if worklog.story(studio, task).workers & {actor.uid, actor.registered_by}:
            message = f"{actor.name} may not change the `{name}` of its own task."
            yield Objection(message, "Say in your response what should change.")


def sound_line(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.after.type == "project" and write.changes("autonomy") and write.after.text("autonomy"):
        try:
            parse(write.after.text("autonomy"))
        except ValueError as cause:
            yield Objection(f"That `autonomy` would never be in force: {cause}.", _FORM)


def closed_lines(studio: Studio) -> Iterator[Problem]:
    for project in studio.index.entries("project"):
        if project.fields.get("autonomy") is None:
            continue
        try:
            clauses_of(studio, project)
        except ValueError as cause:
            yield Problem(project.path, f"this grants nothing, as {cause}", _FORM, "autonomy")


GUARDS = [no_self_promotion, sound_line]
CHECKS = [Check("grant.malformed", WARNING, "An autonomy line is closed", closed_lines)]
