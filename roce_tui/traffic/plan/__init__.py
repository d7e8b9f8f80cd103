"""Which ports send to which, and in what order."""
