"""Importing a cabling sheet."""
