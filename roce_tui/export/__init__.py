"""Files for other tools, made from a profile."""
