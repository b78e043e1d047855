"""The directories in the user's home that the bridge writes to."""

import os


def get_cache_directory(name: str) -> str:
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "portkit", name)


def get_data_directory(plugin: str) -> str:
    return os.path.join(os.path.expanduser("~"), ".portkit", "data", plugin)
