"""From rates and counters to the verdict."""
