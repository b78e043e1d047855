"""Runs a plugin in real clients against a scripted model, and reports what loaded, fired and was blocked."""
