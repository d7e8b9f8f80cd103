"""Handling of text that every part needs."""
