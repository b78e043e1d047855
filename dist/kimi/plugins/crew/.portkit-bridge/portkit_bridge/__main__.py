"""Usage: __main__.py TARGET EVENT [CHUNK_INDEX], with the client's payload on standard input.

This file alone is compiled on every call, so it holds only what must run before cached bytecode can be loaded.
"""

import gc
import os
import sys

gc.disable()

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("portkit: the hook bridge needs Python 3.9 or later")

# A __pycache__ inside the plugin would invalidate a client's approval of it. See `storage.get_cache_directory`.
base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", "")
sys.pycache_prefix = (base if os.path.isabs(base) else os.path.expanduser("~/.cache")) + "/portkit/bytecode"

config_directory, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
sys.path.append(config_directory)
__import__(package + ".main").main.main(config_directory, *sys.argv[1:])
os._exit(0)  # Interpreter shutdown takes milliseconds, and there is nothing to clean up.
