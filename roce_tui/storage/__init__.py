"""Where roce-tui keeps its own files."""
