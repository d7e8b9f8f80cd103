"""Running perftest, and the temporary changes that a test needs."""
