"""Tasks: who holds them, which are ready, and how far a run may take them."""
