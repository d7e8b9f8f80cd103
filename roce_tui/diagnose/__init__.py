"""Findings from pasted terminal output."""
