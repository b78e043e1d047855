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

directory = os.path.dirname(os.path.abspath(__file__))
config_directory, package = os.path.split(directory)
sys.path.insert(0, directory)
importer = __import__("bytecode").ArchiveImporter(directory, ".".join(sys.argv[1:3]))
del sys.path[0]
sys.meta_path.insert(0, importer)
__import__(package + ".main").main.main(config_directory, *sys.argv[1:])
importer.save_archive()
os._exit(0)  # Interpreter shutdown takes milliseconds, and there is nothing to clean up.
