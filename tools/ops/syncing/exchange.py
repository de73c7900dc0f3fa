"""One sync: put back lost events, commit, merge what others have pushed, and push."""

from collections import Counter
from collections.abc import Iterable

from common.studio import Studio
from errors import Refused
from host import merge_driver, remotes
from host.files import contents
from ops import restoring
from ops.syncing import committing, pushing
from ops.syncing.belongings import Belongings
from ops.syncing.repository import Repository, failed, unstaged
from rules.authority import damage, losses
from rules.vault.entry_files import conflict_line


class Exchange:
    """`run` fills in what happened. The network is used outside the lock."""

    push_attempts = 3  # someone else may push between our fetch and our push

    def __init__(
        self, studio: Studio, message: str, allow_credentials: bool, is_attended: bool = True
    ) -> None:
        self.studio, self.message, self.allow_credentials = studio, message, allow_credentials
        self.repo = repo = Repository(studio, is_attended)
        self.own = Belongings(studio, repo)
        self.branch = repo.ask("symbolic-ref", "--short", "HEAD")
        if not self.branch:
            fix = "Finish the rebase, or `git switch` to a branch."
            raise Refused("Git is not on a branch.", fix)
        self.remote = repo.remote()
        self.is_tracking = bool(repo.ask("config", f"branch.{self.branch}.remote"))
        self.target = repo.ask("config", f"branch.{self.branch}.merge")
        self.target = self.target or f"refs/heads/{self.branch}"
        self.tracking = f"refs/remotes/{self.remote}/{self.target.removeprefix('refs/heads/')}"
        self.backups = f"{self.branch}-unmerged-"  # then the start of the commit's id
        self.committed = self.pushed = False
        self.restored: Counter[str] = Counter()  # by cause
        self.conflicts: list[str] = []
        self.left_out: list[str] = []
        self.deleted: list[str] = []
        self.unpushed: list[str] = []

    def run(self) -> None:
        merge_driver.install(self.studio.root)
        with self.studio.locked():
            self._note_conflicts(filter(self._has_markers, self.repo.unmerged()))
            if self.conflicts:
                return
            self._restore(self._lost())
            self._commit()
        if self.remote:
            self._merge_and_push()
        if self.pushed:
            self._drop_backups()

    def back_up(self) -> str | None:
        """The branch that now holds this side. The merge may wait for days; a backup should not."""
        if not self.remote or pushing.unpushed_code(self.own, self.remote):
            return None
        self._require_no_credentials("HEAD")
        aside = self.backups + self.repo.ask("rev-parse", "--short", "HEAD")
        pushed = self.repo.attempt("push", "--", self.remote, f"HEAD:refs/heads/{aside}")
        if not pushed.ok:
            return None
        # A clone that follows one branch would keep no note of it.
        self.repo.attempt("update-ref", f"refs/remotes/{self.remote}/{aside}", "HEAD")
        return aside

    def _drop_backups(self) -> None:
        """Those that are as `back_up` left them, and all of which the remote's branch now holds."""
        repo, known = self.repo, f"refs/remotes/{self.remote}/"
        listing = ("for-each-ref", "--format=%(refname) %(objectname)", f"--merged={self.tracking}")
        for line in repo.ask(*listing, f"{known}{self.backups}*").splitlines():
            ref, commit = line.split(" ")
            if commit.startswith(ref.removeprefix(known + self.backups)):
                branch = f"refs/heads/{ref.removeprefix(known)}"
                lease = f"--force-with-lease={branch}:{commit}"
                repo.attempt("push", lease, "--", self.remote, f":{branch}")
                # Another clone may have been first. If it is still there, a fetch brings it back.
                repo.attempt("update-ref", "-d", ref)

    def _has_markers(self, path: str) -> bool:
        return bool(conflict_line((contents(self.repo.top / path) or b"").decode(errors="replace")))

    def _note_conflicts(self, paths: Iterable[str]) -> None:
        self.conflicts = [path.removeprefix(self.repo.prefix) for path in paths]

    def _lost(self) -> list[losses.Lost]:
        return losses.anywhere(self.studio)

    def _fetch(self) -> str:
        """The remote's tip. Empty if it lacks the branch."""
        with remotes.fetching_alone(self.repo.top):
            self.repo.do("fetch", "--", self.remote)
        return self.repo.commit_named(self.tracking)

    def _restore(self, found: list[losses.Lost]) -> None:
        """A line that was edited is for a person to judge, and `validate` reports it."""
        edited = damage.claimed_digests(self.studio)
        wanted = (lost for lost in found if lost.event["digest"] not in edited)
        self.restored.update(lost.cause for lost in restoring.put_back(self.studio, wanted))

    def _commit(self) -> None:
        done = committing.commit_own(self.own, self.message, self.allow_credentials)
        self.committed |= done.happened
        self.left_out = done.left_out
        self.deleted += done.deleted

    def _merge_and_push(self) -> None:
        repo = self.repo
        for _ in range(self.push_attempts):
            if theirs := self._fetch():
                self._merge(theirs)
            self.unpushed = pushing.unpushed_code(self.own, self.remote, theirs)
            if self.conflicts or (self.unpushed and not theirs):
                return
            commit = repo.commit_named("HEAD")
            if self.unpushed:
                commit = pushing.studio_alone(self.own, theirs, self.message)
            if commit == theirs and self.is_tracking:
                self.pushed = True
                return
            self._require_no_credentials(commit)
            pushed = repo.attempt("push", "--", self.remote, f"{commit}:{self.target}")
            if pushed.ok:
                self.pushed = True
                pushing.note_as_merged(repo, commit)
                if not self.is_tracking:
                    repo.attempt("branch", f"--set-upstream-to={self.tracking}")
                return
        raise failed("push", pushed)

    def _merge(self, theirs: str) -> None:
        repo = self.repo
        with self.studio.locked():
            self._commit()
            ours = repo.commit_named("HEAD")
            if not repo.attempt("merge-base", "--is-ancestor", theirs, ours).ok:
                with unstaged(repo):
                    self._take_in(theirs)
            if not self.conflicts:
                self._restore(losses.within(self.studio, f"{ours}...{theirs}"))
                self._restore(self._lost())
                self._commit()

    def _take_in(self, theirs: str) -> None:
        merged = self.repo.attempt("merge", "--no-edit", "--ff", theirs)
        self.studio.refresh()
        self.own = Belongings(self.studio, self.repo)  # others may have added agents or projects
        if merged.ok:
            return
        unmerged = self.repo.unmerged()
        if not unmerged:
            raise failed("merge", merged)
        if code := [path for path in unmerged if not self.own.owns(path)]:
            self.repo.do("merge", "--abort")
            raise Refused(
                f"Both sides changed {', '.join(code[:5])}, which is not the Studio's.",
                "The Studio is committed. Settle that with `git pull`, and sync again.",
            )
        self._note_conflicts(unmerged)

    def _require_no_credentials(self, commit: str) -> None:
        if not self.allow_credentials:
            committing.require_no_credentials(self.repo, commit, self.remote)
