"""Usage: __main__.py TARGET EVENT [PART], with the client's payload on standard input."""

import json  # noqa: F401  (loaded before the bytecode folder moves, so that Python's own bytecode serves)
import os
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("portkit: the hook bridge needs Python 3.9 or later")

folder, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
sys.path.append(folder)

# Compiling on every call is slow, and a __pycache__ inside the plugin would void a client's approval of it.
sys.dont_write_bytecode = True
sys.pycache_prefix = __import__(package + ".storage").storage.cache_folder("bytecode")
sys.dont_write_bytecode = False

__import__(package + ".main").main.main(folder, *sys.argv[1:])
os._exit(0)  # an orderly shutdown takes milliseconds, and has nothing to do
