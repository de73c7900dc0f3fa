"""Commit the Studio, merge what others have pushed, push, and report what `validate` finds.

Findings never hold up a backup, and do not change the exit code. A conflict does: it exits with 1
and names the files. With no remote it only commits.

Example:
    sync
    sync --message "Before the offsite"

---
uid: "cbe8d175"
type: tool
hub: link
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix, Refused
from host import clock, git
from host.files import contents
from host.processes import Finished
from rules.vault.entry_files import conflict_line
from views import findings, reports

PUSH_ATTEMPTS = 3  # someone else may push between our fetch and our push


class Repository:
    """Git runs as if the person had typed it: with their hooks, identity and signing."""

    def __init__(self, studio: Studio) -> None:
        self.root = studio.root
        self.options = ["-c", "core.quotePath=false"]
        if not git.is_installed():
            raise BadInput(
                "git is not installed, and sync needs it.",
                "Install git, or back the Studio up by copying its folder.",
            )
        if not self.ask("rev-parse", "--git-dir"):
            raise BadInput("This Studio is not in a git repository.", "Run `git init` in it.")
        if not self.ask("var", "GIT_COMMITTER_IDENT"):
            self.options += ["-c", "user.name=Tropo Studio", "-c", "user.email=studio@localhost"]

    def attempt(self, *arguments: str) -> Finished:
        return git.run(self.root, *self.options, *arguments, as_user=True)

    def ask(self, *arguments: str) -> str:
        """Empty when the answer is no."""
        done = self.attempt(*arguments)
        return done.text.strip() if done.ok else ""

    def do(self, *arguments: str) -> None:
        done = self.attempt(*arguments)
        if not done.ok:
            raise _failed(arguments[0], done)

    def unmerged(self) -> list[str]:
        listed = self.ask("diff", "--name-only", "--relative", "-z", "--diff-filter=U")
        return [path for path in listed.split("\0") if path]


def declare(parser: Parser) -> None:
    parser.add_argument("--message", metavar="TEXT", help="the commit's message")


def run(studio: Studio, args: Arguments) -> Result:
    repo = Repository(studio)
    branch = repo.ask("symbolic-ref", "--short", "HEAD")
    if not branch:
        raise Refused("Git is not on a branch.", "Finish the rebase, or `git switch` to a branch.")
    remote = repo.ask("config", f"branch.{branch}.remote") or repo.ask("remote").partition("\n")[0]
    target = repo.ask("config", f"branch.{branch}.merge") or f"refs/heads/{branch}"
    message = args.message or f"Sync the Studio, {clock.today()}"
    with studio.locked():  # so that no write is caught half done
        conflicts = _unresolved(studio, repo)
        committed = not conflicts and _commit(repo, message)
    if remote and not conflicts:
        conflicts = _exchange(studio, repo, remote, target, message)
    studio.refresh()
    report = findings.report(findings.all_findings(studio), worded, limit=200)
    result = {**report, "committed": committed, "remote": remote or None, "conflicts": conflicts}
    result["pushed"] = bool(remote) and not conflicts
    if conflicts:
        # The merge may wait for days, and this machine's work should not wait with it.
        aside = f"{branch}-unmerged-{repo.ask('rev-parse', '--short', 'HEAD')}"
        saved = ""
        if remote and repo.attempt("push", remote, f"HEAD:refs/heads/{aside}").ok:
            saved = f" Your work is backed up on the branch {aside}."
        mend = "In each file keep what is right, delete the marker lines, and run "
        result |= failure(
            f"Both sides changed the same lines of {', '.join(conflicts)}.{saved}",
            Fix(mend, Call("sync", by_person=True), " again."),
        )
    return result


def _unresolved(studio: Studio, repo: Repository) -> list[str]:
    texts = {path: contents(studio.root / path) or b"" for path in repo.unmerged()}
    return [path for path, text in texts.items() if conflict_line(text.decode(errors="replace"))]


def _commit(repo: Repository, message: str) -> bool:
    repo.do("add", "--all", "--", ".")
    if repo.ask("rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        repo.do("commit", "--no-edit")
    elif not repo.attempt("diff", "--cached", "--quiet", "--", ".").ok:
        repo.do("commit", f"--message={message}", "--", ".")  # the repository may hold more than us
    else:
        return False
    return True


def _exchange(
    studio: Studio, repo: Repository, remote: str, target: str, message: str
) -> list[str]:
    """Returns the files in conflict. The network is used outside the lock."""
    theirs = f"refs/remotes/{remote}/{target.removeprefix('refs/heads/')}"
    for _ in range(PUSH_ATTEMPTS):
        repo.do("fetch", "--", remote)
        if repo.ask("rev-parse", "--verify", "--quiet", theirs):
            with studio.locked():
                _commit(repo, message)
                merged = repo.attempt("merge", "--no-edit", "--ff", theirs)
                if not merged.ok:
                    if conflicts := repo.unmerged():
                        return conflicts
                    raise _failed("merge", merged)
        pushed = repo.attempt("push", "--set-upstream", "--", remote, f"HEAD:{target}")
        if pushed.ok:
            return []
    raise _failed("push", pushed)


def _failed(step: str, done: Finished) -> Refused:
    fix = "Nothing is lost. Mend that and sync again."
    return Refused(f"`git {step}` failed. {done.complaint}", fix)


def describe(result: Result) -> str:
    lines = ["Committed." if result["committed"] else "Nothing new to commit."]
    if result["pushed"]:
        lines.append(f"Merged with {result['remote']} and pushed.")
    elif not result["remote"]:
        advice = "There is no remote, so this is no backup yet: `git remote add origin URL`."
        lines.append(terminal.style(advice, "yellow"))
    return "\n".join([*lines, reports.describe_findings(result)])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
