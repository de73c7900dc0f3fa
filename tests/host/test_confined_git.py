"""Git in a clone that a run has had."""

from harness import git as run_git
from host import git


def test_a_hook_that_calls_us_does_not_redirect_it(home, monkeypatch):
    for name in ("clone", "other"):
        run_git(home, "init", "-q", home / name)
    monkeypatch.setenv("GIT_DIR", str(home / "other/.git"))
    asked = ("rev-parse", "--absolute-git-dir")
    done = git.run_confined(home / "clone", *asked, wrapper=["env"], environment={}, timeout=60)
    assert done.text.strip() == str((home / "clone/.git").resolve())
