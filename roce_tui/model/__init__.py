"""The data that every part shares: facts, commands and settings. It does no I/O."""
