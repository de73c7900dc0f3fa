"""Acts that two or more callers share."""
