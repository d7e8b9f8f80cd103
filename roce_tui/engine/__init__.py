"""Reads devices, plans, applies and rolls back. The wizard and the commands both drive it."""
