"""The installed package: the kernel as data, and the `tropo` command."""
