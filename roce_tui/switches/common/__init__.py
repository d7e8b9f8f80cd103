"""What several switch drivers share."""
