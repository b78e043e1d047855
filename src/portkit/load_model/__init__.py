"""Predict what each client loads from a set of files. Nothing in this package accesses the disk for a prediction."""
