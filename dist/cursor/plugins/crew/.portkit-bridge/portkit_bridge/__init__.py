"""The hook bridge: runs hooks written for Claude Code in other clients.

This package is copied into plugins, where it runs without portkit, once for every hooked call. So it uses only the
standard library of Python 3.9, imports its own modules relatively, and leaves `typing` and `dataclasses` unimported.
"""
