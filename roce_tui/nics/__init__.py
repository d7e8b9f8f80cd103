"""Network adapters, with one driver for each family."""
