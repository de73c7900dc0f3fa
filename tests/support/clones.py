"""A Studio in git, with a remote on disk."""

from harness import StudioFolder, git


def committed(studio):
    git(studio.root, "init", "-qb", "main")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Start")
    return studio


def publish(folder, home):
    """Returns the remote."""
    git(home, "init", "-q", "--bare", "-b", "main", "hub")
    git(folder, "remote", "add", "origin", home / "hub")
    git(folder, "push", "-qu", "origin", "main")
    return home / "hub"


def pair(studio, home):
    publish(committed(studio).root, home)
    git(home, "clone", "-q", "hub", "second")
    return studio, StudioFolder(home / "second")


def finish(studio, title="Work"):
    """A task that is done on a receipt."""
    task = studio.create("task", title, checks="true")
    studio.run("transition", task, "active", by="builder")
    studio.run("transition", task, "review", by="builder")
    studio.run("accept", task)
    return task
