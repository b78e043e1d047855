"""Parses arguments and prints reports. Command modules import the stages lazily, so `--help` is fast."""
