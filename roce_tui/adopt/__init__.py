"""From what the devices have now to a profile that asks for just that."""
