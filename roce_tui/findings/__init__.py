"""What can be wrong with a site, and how each fault is told to the engineer."""
