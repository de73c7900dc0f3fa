"""Choose what to push, so that commits to a project's code stay on this machine."""

from ops.syncing.belongings import Belongings
from ops.syncing.repository import Repository


def unpushed_code(own: Belongings, remote: str, theirs: str = "") -> list[str]:
    """Files that are not the Studio's, and that a push onto `theirs` or a new branch would change.

    That a commit is on another branch of the remote is no leave to put it on this one.
    """
    changed = own.repo.listed(
        *("log", "--format=", "--name-only", "--no-relative", "--no-renames", "--cc"),
        *("HEAD", "--not", theirs or f"--remotes={remote}"),
    )
    return sorted(path for path in {path.lstrip("\n") for path in changed} if not own.owns(path))


def studio_alone(own: Belongings, theirs: str, message: str) -> str:
    """A commit on top of `theirs` with the Studio's files as HEAD has them, and nothing else."""
    repo = own.repo
    listed = repo.listed("diff-tree", "-r", "--no-renames", theirs, "HEAD")
    if not any(map(own.owns, listed[1::2])):
        return theirs
    with repo.index_aside(theirs, listed, own.owns) as aside:
        tree = repo.do("write-tree", environment=aside)
    return _commit_tree(repo, tree, message, theirs)


def note_as_merged(repo: Repository, pushed: str) -> None:
    """The branch holds all that is in it, and the next merge must start from there."""
    if not repo.attempt("merge-base", "--is-ancestor", pushed, "HEAD").ok:
        head = repo.commit_named("HEAD")
        merge = _commit_tree(repo, f"{head}^{{tree}}", "Merge the Studio as pushed", head, pushed)
        repo.do("update-ref", "-m", "sync", "HEAD", merge, head)


def _commit_tree(repo: Repository, tree: str, message: str, *parents: str) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    if repo.ask("config", "--type=bool", "commit.gpgsign") == "true":
        options.append("-S")  # plumbing ignores the setting
    return repo.do("commit-tree", *options, "-m", message, tree)
