"""The hook bridge: runs hooks written for Claude Code in other clients.

This package is copied into plugins, where it runs without portkit, once for every hooked call. It uses only the
standard library of Python 3.9 and relative imports. To start quickly, it never imports `typing` or `dataclasses`, and
imports what only some calls need inside the function that needs it. For the same reason, `os` is deferred: see
`__main__.py`.

portkit itself also uses `shell_parser`, `globs` and `matching`, so that a build and a hook agree on their semantics.
"""
