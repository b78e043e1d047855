"""Write a plugin once; compile it for every AI coding client. The Python API is `portkit.api`."""

__version__ = "0.2.0"
VERSION_LINE = f"portkit {__version__}"
