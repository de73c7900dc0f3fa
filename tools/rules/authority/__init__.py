"""Who is who, and what only a principal may do."""
