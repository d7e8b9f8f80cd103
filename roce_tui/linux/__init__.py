"""The commands and parsers of Linux programs, one module for each."""
