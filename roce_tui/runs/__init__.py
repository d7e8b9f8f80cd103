"""Stored runs: their journals and transcripts."""
