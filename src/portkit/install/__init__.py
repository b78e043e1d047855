"""Install plugins into a project or a home directory and uninstall them, changing only what portkit manages.

`state` reads the manifest, the locks and the receipts. `operations` edits the manifest's entries, `sync` plans the
changes that match them, and `runner` asks for `consent` and executes.
"""
