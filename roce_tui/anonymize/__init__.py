"""Text that a site can send: names, addresses and secrets are replaced."""
