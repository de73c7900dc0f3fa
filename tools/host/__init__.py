"""The machine: files, locks, processes and other programs. No other layer knows the system."""
