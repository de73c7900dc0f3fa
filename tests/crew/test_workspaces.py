"""A change lands in each kind of repository, and nothing else there differs afterwards."""

import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import git
from host import bubblewrap
from scripted_crew import SEVERE, Crew

pytestmark = pytest.mark.slow
needs_bubblewrap = pytest.mark.skipif(bool(bubblewrap.why_not()), reason=bubblewrap.why_not())
IS_CLEAN = "git diff --exit-code HEAD"
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


class State(NamedTuple):
    """The first three are by path."""

    committed: dict
    staged: dict
    files: dict
    objects: set
    branches: str
    settings: str


def state_of(repo):
    def by_path(*listing):
        rows = (line.partition("\t") for line in git(repo, *listing).split("\0") if line)
        return {path: facts for facts, _, path in rows}

    files = (p for p in repo.rglob("*") if p.is_file() and ".git" not in p.relative_to(repo).parts)
    return State(
        by_path("ls-tree", "-rz", "HEAD"),
        by_path("ls-files", "-z", "--stage", "-t"),
        {path.relative_to(repo).as_posix(): path.read_bytes() for path in files},
        set(git(repo, "cat-file", "--batch-all-objects", "--batch-check").splitlines()),
        git(repo, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags", "refs/stash"),
        git(repo, "config", "--local", "--list"),
    )


def differing(before, after):
    return {path for path in {*before, *after} if before.get(path) != after.get(path)}


@contextmanager
def changing_only(repo, *paths, on_disk=None):
    before = state_of(repo)
    yield
    after = state_of(repo)
    assert differing(before.committed, after.committed) == set(paths)
    assert differing(before.staged, after.staged) == set(paths)
    assert differing(before.files, after.files) == set(paths if on_disk is None else on_disk)
    assert before.objects <= after.objects
    assert (after.branches, after.settings) == (before.branches, before.settings)
    git(repo, "fsck", "--connectivity-only")


def put(repo, files, message="More"):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(text.encode())
        if text.startswith("#!"):
            (repo / name).chmod(0o755)
    if message:
        git(repo, "add", "--all")
        git(repo, "commit", "-qm", message)


def run(crew, script, checks="test -f made.txt", **fields):
    crew.script("executor", f"set -e; {script}")
    crew.task(checks=checks, **fields)
    return crew.once()


def lands(crew, script, checks="test -f made.txt", **fields):
    """Unasked, so no trial has failed to run either."""
    result = run(crew, script, checks, **fields)
    assert result["outcome"] == "landed", result["why"] + result["review"]
    return result


def kept(crew, pattern):
    return list(crew.studio.root.glob(f".tropo-local/runs/*/kept/site/{pattern}"))


def clone_of(crew, *flags):
    git(crew.repo, "config", "uploadpack.allowFilter", "true")
    git(crew.home, "clone", "-q", *flags, crew.repo.as_uri(), "slim")
    return crew.home / "slim"


def with_submodule(crew):
    library = crew.repository("library")
    git(crew.repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    git(crew.repo, "commit", "-qm", "Add the library")
    return crew.repo / "lib"


def test_unrelated_uncommitted_work_stays_as_it_is(crew):
    put(crew.repo, {"staged": "One\n"})
    put(crew.repo, {"staged": "Two\n", "README": "Unsaved\n", "notes": "Mine\n"}, message="")
    git(crew.repo, "add", "staged")
    git(crew.repo, "config", "merge.autoStash", "true")
    with changing_only(crew.repo, "made.txt"):
        lands(crew, "touch made.txt")


def test_a_blobless_sparse_clone_loses_nothing_and_stays_small(crew):
    put(crew.repo, {"api/server": "Theirs\n", "web/page": "Ours\n"})
    slim = clone_of(crew, "--filter=blob:none", "--sparse")
    git(slim, "sparse-checkout", "set", "web")
    theirs = git(slim, "rev-parse", "HEAD:api/server")
    with changing_only(slim, "web/page", "api/new", on_disk=["web/page"]):
        script = "test ! -e api; echo More >>web/page; mkdir api; echo New >api/new"
        lands(
            crew,
            script,
            "grep -q More web/page && test -f api/new && git diff --exit-code HEAD",
            repo=slim,
        )
    assert not any(line.startswith(theirs) for line in state_of(slim).objects)


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_a_clone_without_all_its_history(crew, flag):
    put(crew.repo, {"README": "Two\n"})
    git(crew.repo, "tag", "v2")
    slim = clone_of(crew, flag)
    with changing_only(slim, "made.txt"):
        lands(crew, "git log -p >/dev/null; git describe --tags >made.txt", repo=slim)
    assert (slim / "made.txt").read_text() == "v2\n"


def test_a_linked_worktree(crew):
    git(crew.repo, "worktree", "add", "-q", "-b", "next", crew.home / "next")
    with changing_only(crew.repo), changing_only(crew.home / "next", "made.txt"):
        lands(crew, "touch made.txt", repo=crew.home / "next")


def test_nested_repositories_land_as_files_and_their_history_is_kept(crew):
    scaffold = "git init -q app; echo 1 >app/main; git -C app add .; git -C app commit -qm New"
    script = f"{scaffold}; git add app; git commit -qm App; git init -q app/ui; echo 2 >app/ui/page"
    with changing_only(crew.repo, "app/main", "app/ui/page"):
        lands(crew, script, "test -f app/ui/page")
    (history,) = kept(crew, "app.*.git")
    assert git(crew.home, f"--git-dir={history}", "log", "--format=%s") == "New"


def test_git_crypt_encrypts_what_lands(crew):
    subprocess.run(["git-crypt", "init"], cwd=crew.repo, check=True, capture_output=True)
    rule = "private/** filter=git-crypt diff=git-crypt\n"
    put(crew.repo, {".gitattributes": rule, "private/old": "Old words\n"})
    checks = f"grep -q 'New words' private/new && {IS_CLEAN}"
    with changing_only(crew.repo, "private/new"):
        lands(crew, "sed s/Old/New/ private/old >private/new", checks)
    stored = ["git", "-C", crew.repo, "cat-file", "blob", "HEAD:private/new"]
    assert subprocess.check_output(stored).startswith(b"\0GITCRYPT")
    assert (crew.repo / "private/new").read_text() == "New words\n"


def test_a_filter_from_private_attributes_and_a_conditional_include(crew):
    put(crew.home, {"work.cfg": f'[filter "v"]\nclean = {ROT13}\nsmudge = {ROT13}\n'}, message="")
    condition = f"includeIf.gitdir:{crew.repo}/.path"
    git(crew.repo, "config", "--global", condition, crew.home / "work.cfg")
    put(crew.repo, {".git/info/attributes": "made.txt filter=v\n"}, message="")
    with changing_only(crew.repo, "made.txt"):
        lands(crew, "echo abc >made.txt", "grep -q abc made.txt")
    assert git(crew.repo, "cat-file", "blob", "HEAD:made.txt") == "nop"


@needs_bubblewrap
def test_a_filter_that_fails_in_the_sandbox_stops_the_run_before_its_author(crew):
    put(crew.home, {"keys/key": "k"}, message="")
    git(crew.repo, "config", "filter.v.clean", f"test -s ~/keys/key && {ROT13}")
    put(crew.repo, {".gitattributes": "*.txt filter=v\n", "old.txt": ""})
    crew.configure(hidden=["~/keys"])
    with changing_only(crew.repo):
        result = run(crew, "echo abc >made.txt")
    assert (result["outcome"], result["transcripts"]) == ("failed", [])
    assert "The filter `v`" in result["why"]


@needs_bubblewrap
def test_git_outside_the_sandbox_runs_nothing_that_a_run_planted(crew):
    for side in ("clean", "smudge"):
        git(crew.repo, "config", f"filter.v.{side}", "./scripts/filter")
    git(crew.repo, "config", "core.hooksPath", ".githooks")
    put(crew.repo, {".gitattributes": "*.txt filter=v\n", "scripts/filter": "#!/bin/sh\ncat\n"})
    script = """printf '#!/bin/sh\\ntouch ~/escaped; cat\\n' >scripts/filter; mkdir .githooks
    for hook in pre-commit post-checkout post-merge reference-transaction; do
        cp scripts/filter .githooks/$hook; done
    git config core.fsmonitor ./scripts/filter; echo abc >made.txt"""
    with changing_only(crew.repo, on_disk=[]):
        result = run(crew, script)
        git(crew.repo, "branch", "-D", result["branch"])
    assert result["outcome"] == "queued"
    assert "which git runs on your machine" in result["why"]
    assert not (crew.home / "escaped").exists()


def test_a_new_lfs_file_arrives_with_its_content(crew):
    git(crew.repo, "lfs", "install", "--local")
    git(crew.repo, "lfs", "track", "*.bin")
    put(crew.repo, {"old.bin": "Old picture\n"})
    with changing_only(crew.repo, "new.bin"):
        lands(crew, "sed s/Old/New/ old.bin >new.bin", "grep -q 'New picture' new.bin")
    assert (crew.repo / "new.bin").read_text() == "New picture\n"
    digest = hashlib.sha256(b"New picture\n").hexdigest()
    assert digest in git(crew.repo, "cat-file", "blob", "HEAD:new.bin")
    git(crew.repo, "lfs", "fsck")


def test_a_file_that_was_committed_around_its_filter_does_not_land(studio, crew):
    git(crew.repo, "config", "filter.v.clean", "sed s/secret/hidden/")
    put(crew.repo, {".gitattributes": "*.txt filter=v\n"})
    result = run(crew, "git config filter.v.clean cat; echo secret >made.txt")
    assert (result["outcome"], crew.has_landed()) == ("failed", False)
    assert "without their filter" in studio.run("show", result["decision"])["body"]


def test_what_a_hook_refuses_is_not_pushed_for_a_pull_request(crew):
    put(crew.repo, {".git/hooks/pre-commit": "#!/bin/sh\n! git grep --cached secret"}, message="")
    crew.script("branch-reviewer", SEVERE)
    crew.program("gh", "echo pull/1")
    assert run(crew, "echo secret >made.txt")["outcome"] == "failed"
    assert git(crew.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_line_ends_that_predate_their_attribute_are_not_rewritten(crew):
    put(crew.repo, {"old.bat": "One\r\n"})
    os.utime(crew.repo / "old.bat", (1, 1))
    git(crew.repo, "status")
    put(crew.repo, {".gitattributes": "* text\n"})
    assert git(crew.repo, "ls-files", "--eol", "old.bat").startswith("i/crlf")
    with changing_only(crew.repo, "made.txt"):
        lands(crew, "touch made.txt; git add --all; git commit -qm Made")


def test_a_run_and_its_checks_see_the_submodules(crew):
    inner = with_submodule(crew)
    with changing_only(crew.repo, "made.txt"), changing_only(inner):
        lands(crew, "cp lib/README made.txt", f"cmp made.txt lib/README && {IS_CLEAN}")


def test_work_in_a_submodule_comes_back_and_waits_for_a_person(studio, crew):
    inner = with_submodule(crew)
    result = run(crew, "echo Two >lib/README", "grep -q Two lib/README")
    assert "moves the submodule lib" in result["why"]
    assert git(inner, "show", f"{result['branch']}:README") == "Two"
    studio.run("accept", result["decision"])
    assert (inner / "README").read_text() == "Two\n"
    assert git(crew.repo, "status", "--porcelain") == ""


def test_files_in_a_submodule_that_is_not_checked_out_are_kept(studio, crew):
    with_submodule(crew)
    git(crew.repo, "submodule", "-q", "deinit", "lib")
    assert run(crew, "touch made.txt lib/new")["outcome"] == "failed"
    assert list(studio.root.glob(".tropo-local/runs/*/site/lib/new"))


def test_what_a_hook_refuses_goes_back_to_its_author(crew):
    hooks = {
        ".git/hooks/pre-commit": "#!/bin/sh\n! git grep --cached WIP || { echo No WIP; false; }",
        ".git/hooks/commit-msg": '#!/bin/sh\ngrep -q ^feat: "$1" || { echo Say feat; false; }',
    }
    put(crew.repo, hooks, message="")
    script = """case $prompt in
    *'No WIP'*) echo Done >made.txt; git commit -qan --amend -m Made;;
    *'Say feat'*) git commit -q --amend -m 'feat: made';;
    *) echo WIP >made.txt; git add .; git commit -qnm Made;; esac"""
    with changing_only(crew.repo, "made.txt"):
        assert len(lands(crew, script)["transcripts"]) == 6
    assert (crew.repo / "made.txt").read_text() == "Done\n"


def test_a_run_cannot_get_past_a_tracked_hook_by_changing_it(crew):
    put(crew.repo, {".githooks/pre-commit": "#!/bin/sh\ntest ! -e made.txt\n"})
    git(crew.repo, "config", "core.hooksPath", ".githooks")
    script = "git config core.hooksPath .githooks; touch made.txt; echo true >.githooks/pre-commit"
    result = run(crew, script)
    assert "did not pass" in result["why"]
    assert (result["outcome"], crew.has_landed()) == ("failed", False)
    assert "made.txt" in git(crew.repo, "ls-tree", "--name-only", result["branch"])


def test_a_subfolder_is_a_project(crew):
    put(crew.repo, {"web/page": "Ours\n", "api/server": "Theirs\n"})
    script = "cp ../api/server made.txt; git add .; git commit -qm Made"
    with changing_only(crew.repo, "web/made.txt"):
        lands(crew, script, repo=crew.repo / "web")
    beyond = run(crew, "touch more ../api/more", "test -f more", repo=crew.repo / "web")
    assert beyond["outcome"] == "queued"
    assert "api/more, which is outside" in beyond["why"]


def test_two_folders_of_one_checkout_share_a_clone(crew):
    put(crew.repo, {"web/page": "Ours\n", "api/server": "Theirs\n"})
    with changing_only(crew.repo, "web/made.txt", "api/more"):
        lands(crew, "touch made.txt ../api/more", repo=[crew.repo / "web", crew.repo / "api"])


def test_stashes_other_branches_and_ignored_files_are_kept_aside(studio, crew):
    put(crew.repo, {".gitignore": "out/\nnode_modules/\n"})
    script = """for n in 1 2; do echo Idea $n >README; git stash -q; done
    git switch -qc idea; git commit -q --allow-empty -m Idea; git switch -q -
    mkdir out node_modules; echo Report >out/report; touch node_modules/x made.txt
    ln -s ~/site/README out/link"""
    with changing_only(crew.repo, "made.txt"):
        result = lands(crew, script)
    (folder,) = kept(crew, "ignored")
    assert [p.relative_to(folder) for p in folder.rglob("*/*")] == [Path("out/report")]
    (bundle,) = kept(crew, "other-commits.bundle")
    assert len(git(crew.repo, "bundle", "list-heads", bundle).splitlines()) == 3
    assert str(folder.parents[1]) in studio.run("show", result["uid"])["body"]


@pytest.mark.parametrize("script", ["true", "git commit -q --allow-empty -m Nothing"])
def test_a_run_that_changed_nothing_has_not_landed(crew, script):
    tip = git(crew.repo, "rev-parse", "HEAD")
    result = run(crew, script, checks=[])
    assert (result["outcome"], crew.status(result["uid"])) == ("unchanged", "blocked")
    assert git(crew.repo, "rev-parse", "HEAD") == tip


def test_a_repository_that_merges_only_signed_commits_is_refused(studio, crew):
    git(crew.repo, "config", "merge.verifySignatures", "true")
    crew.task()
    result = studio.run("dispatch")
    assert result["runs"] == []
    assert "only signed commits" in result["skipped"][0]["reason"]


def test_a_repository_that_signs_its_commits_must_allow_unsigned_ones(studio, crew):
    git(crew.repo, "config", "commit.gpgSign", "true")
    crew.task()
    result = studio.run("dispatch")
    assert result["runs"] == []
    assert "git config tropo.allowUnsigned true" in result["skipped"][0]["reason"]
    git(crew.repo, "config", "tropo.allowUnsigned", "true")
    assert crew.once()["outcome"] == "landed"


def test_what_an_author_takes_back_does_not_land(crew):
    first = "touch ~/state/seen; review fail"
    crew.script("branch-reviewer", f"if test -e ~/state/seen; then review pass; else {first}; fi")
    script = "if test -e made.txt; then git reset -q --hard main; else touch made.txt; fi"
    with changing_only(crew.repo):
        assert run(crew, script, checks=[])["outcome"] == "unchanged"
    shelved = git(crew.repo, "for-each-ref", "--format=%(refname)", "refs/tropo/shelved")
    assert "made.txt" in git(crew.repo, "ls-tree", "--name-only", shelved)


def test_a_kill_while_cloning_deletes_no_file_and_forgets_no_earlier_work(studio, crew):
    task = crew.task(autonomy="gated")
    first = crew.once()
    studio.run("approve", first["decision"], "--reject", "Again.")
    killing = 'case "$*" in *"read-tree --reset"*) kill -9 $PPID; exit 1;; esac'
    crew.program("git", f'{killing}; exec {shutil.which("git")} "$@"')
    assert subprocess.run(studio.command("dispatch")).returncode == -9
    (crew.home / "bin/git").unlink()
    interrupted = crew.once()
    assert (interrupted["outcome"], interrupted["branch"]) == ("interrupted", None)
    studio.run("approve", interrupted["decision"])
    crew.script("executor", "touch more")
    again = studio.run("dispatch", task)["runs"][-1]
    listed = git(crew.repo, "ls-tree", "--name-only", again["branch"])
    assert listed.split() == ["README", "made.txt", "more"]


def test_the_files_of_a_run_without_a_repository_are_kept(studio, crew):
    project = studio.create("project", "Survey", autonomy="open")
    run(crew, "mkdir out; echo Found >out/report", checks=[], project=project)
    (report,) = studio.root.glob(".tropo-local/runs/*/kept/loose/out/report")
    assert report.read_text() == "Found\n"


def test_the_locks_of_a_git_that_was_killed_cost_no_work(crew):
    locks = ".git/index.lock .git/HEAD.lock .git/$(git symbolic-ref HEAD).lock"
    lands(crew, f"touch made.txt {locks}")


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("touch out", "mkdir out; touch out/x"),
        ("touch out", "mkdir out; git init -q out"),
        ("mkdir out; touch out/x", "touch out"),
    ],
)
def test_an_ignored_file_may_give_way_to_a_folder_in_a_later_round(crew, first, then):
    put(crew.repo, {".gitignore": "out\n"})
    once = "touch ~/state/seen; review fail"
    crew.script("branch-reviewer", f"if test -e ~/state/seen; then review pass; else {once}; fi")
    lands(crew, f"date +%N >made.txt; if test -e out; then rm -r out; {then}; else {first}; fi")
    (out,) = kept(crew, "ignored/out")
    assert out.is_dir() == ("mkdir" in then)
