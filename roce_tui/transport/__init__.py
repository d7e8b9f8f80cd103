"""Reaching devices: SSH, consoles, root shells and switch command lines."""
