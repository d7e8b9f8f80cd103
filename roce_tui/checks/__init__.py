"""Read-only checks: from facts to findings."""
