"""Named queries, a file a subject: all SQL that `Index` and `Log` have no method for.

Each takes the `Index` or the `Log` that it reads, or both, since asking a Studio for one is what
brings it up to date.
"""
