"""What a Studio keeps and derives: entries, capsules, the index, the log and the journal."""
