"""Ask a repository's own hooks and filters about what would land, confined as the checks are.

An author may have skipped them, so they are asked again: the owner's copies, in a new clone.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from crew.attempts import Attempt
from crew.branches import Candidate
from host import copies, git
from host.git_settings import Settings
from ops import checks
from ops.checks import Outcome
from rules.proof import terms

_FILTERING_AGAIN = (
    "git --literal-pathspecs add --renormalize --sparse --pathspec-from-file=.git/filtered"
    " --pathspec-file-nul && git diff --cached --name-only --exit-code {commit}"
    " || ! echo These were committed without their filter. Rewrite those commits."
)


def refusals(attempt: Attempt, candidates: Sequence[Candidate]) -> list[Outcome]:
    hooks = [_hooks_of(candidate) for candidate in candidates]
    filtered = [_filtered(candidate) for candidate in candidates]
    if not any(hooks) and not any(filtered):
        return []
    studio, place, parent = attempt.studio, attempt.place, attempt.place.folder("hooks")
    agreed = terms.of_task(studio, attempt.current_task())
    wrapper = place.wrapper(attempt.branch.clones(parent, candidates))
    tops, folders = attempt.branch.tops(parent), attempt.branch.folders(parent)
    # All is prepared first. Once a hook has run, git may not run in any of these unconfined.
    commands = [_prepare(*each) for each in zip(candidates, hooks, filtered, tops, strict=True)]
    for candidate, folder in zip(candidates, folders, strict=True):
        live = candidate.repo.path.resolve()
        if any(hooks):
            copies.carry(live, copies.carried_paths(live, agreed.carry), folder)
    if any(hooks) and agreed.setup:  # if it fails, the trials say so
        checks.run_checks(studio, [agreed.setup], folders[0], wrapper=wrapper)
    outcomes = []
    for top, asked in zip(tops, commands, strict=True):
        outcomes += checks.run_checks(studio, asked, top, wrapper=wrapper)
    return [outcome for outcome in outcomes if checks.has_failed(outcome)]


def _hooks_of(candidate: Candidate) -> list[Path]:
    if candidate.commit == candidate.tip:
        return []
    folder = Settings(candidate.repo.top).hooks_folder()
    hooks = (folder / name for name in ("pre-commit", "commit-msg"))
    return [hook for hook in hooks if os.access(hook, os.X_OK)]


def _filtered(candidate: Candidate) -> list[str]:
    """The files that it writes and that the owner's checkout would put through a filter."""
    repo = candidate.repo
    changes = repo.trees.changes(candidate.tip, candidate.commit).items()
    paths = b"".join(os.fsencode(path) + b"\0" for path, (_, new) in changes if new and new.is_file)
    answer = git.run(repo.top, "check-attr", "-z", "--stdin", "filter", given=paths).stdout
    words, names = os.fsdecode(answer).split("\0"), Settings(repo.top).filter_names()
    return [path for path, name in zip(words[::3], words[2::3], strict=False) if name in names]


def _prepare(candidate: Candidate, hooks: list[Path], filtered: list[str], top: Path) -> list[str]:
    """Stage the whole change as if it were about to be committed. Returns the commands to run."""
    git.output(top, "update-ref", "HEAD", candidate.tip)
    trees, commands = candidate.repo.trees, []
    if filtered:
        (top / ".git/filtered").write_bytes(b"\0".join(map(os.fsencode, filtered)))
        commands.append(_FILTERING_AGAIN.format(commit=candidate.commit))
    for hook in hooks:
        if hook.name == "pre-commit":
            commands.append(shlex.quote(str(hook)))
            continue
        for commit in trees.commits(f"{candidate.tip}..{candidate.commit}"):
            message = f".git/message-of-{commit.id[:10]}"
            (top / message).write_bytes(trees.message(commit.id).encode())
            commands.append(shlex.join([str(hook), message]))
    return commands
