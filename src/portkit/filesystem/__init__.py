"""Reads the actual state, plans changes and applies them. No other package writes to a user's files."""
