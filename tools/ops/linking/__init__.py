"""Link a repository that exists to a Studio outside it."""
