"""Shared code of the crew plugin's hooks and server. Standard library only, Python 3.9 or later."""
