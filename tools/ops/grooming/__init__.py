"""The ways in which `groom` changes many entries at once, and takes that back."""
