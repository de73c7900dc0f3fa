"""What it takes for work to be done."""
