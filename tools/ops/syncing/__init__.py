"""Keep a Studio in git: what to commit, and how to exchange it with a remote."""
