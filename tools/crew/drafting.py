"""Have the planner read a project's repositories and draft a plan."""

from common.studio import Studio
from crew import roles
from crew.live import Listener
from crew.roles import RoleRun
from errors import refuse_if
from rules.proof import deliverables
from rules.work import grants, plans, worklog
from store.entry import VAULT, Entry


def draft(
    studio: Studio, project: Entry, idea: str, listener: Listener | None = None
) -> tuple[RoleRun, list[Entry]]:
    """The run, and the plans that it handed in and did not withdraw."""
    within = project._replace(fields={"member_of": [project.uid]})  # as its tasks will be
    refuse_if(deliverables.typed_repos(studio, within))
    holder = deliverables.repo_holder(studio, within)
    repos = grants.repos_of(studio, holder) if holder else ()
    parts = [idea.strip(), f"Plan that for the project {project.label}."]
    if repos:
        parts.append(
            "You start in a throwaway copy of its repository's last commit, if there is one. Any"
            " others are beside it. The originals, which you must not change, are:"
            f" {', '.join(map(str, repos))}."
        )
    else:
        parts.append("It has no repository: its work is done in the vault.")
    if usual := plans.usual_checks(studio, project):
        parts.append(f"Its tests run with: {' && '.join(usual)}")
    ran = roles.run_role(studio, plans.PLANNER, "\n\n".join(parts), repos, listener)
    created = studio.log.matching(type=worklog.CREATED, actor=ran["name"].rpartition("-")[2])
    entries = filter(None, (studio.index.find(event.get("subject", "")) for event in created))
    return ran, [entry for entry in entries if entry.type == plans.PLAN and entry.area == VAULT]
