"""Usage: __main__.py TARGET EVENT [CHUNK_INDEX], with the client's payload on standard input.

This file alone is compiled on every call, so it holds only what must run before cached bytecode can be loaded.
"""

import gc
import sys

gc.disable()

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("portkit: the hook bridge needs Python 3.9 or later")


def defer_os_import() -> None:
    """Start `os` with only `posix`, `path` and `environ`, and run its source at the first use of any other name.

    That source takes a tenth of a call, mostly for the base classes of `environ`. Here that is a plain `dict`, so a
    change reaches only a child process that is given it.
    """
    import posix

    def load_attribute(name: str) -> object:
        spec = next(filter(None, (finder.find_spec("os", None) for finder in sys.meta_path)))
        namespace = {"__name__": "os"}
        exec(spec.loader.get_code("os"), namespace)  # type: ignore[union-attr]
        vars(module).update(namespace | vars(module))
        vars(module).pop("__getattr__", None)
        return getattr(module, name)

    codec = sys.getfilesystemencoding(), "surrogateescape"
    environ = {key.decode(*codec): value.decode(*codec) for key, value in posix.environ.items()}
    module = sys.modules["os"] = type(sys)("os")
    vars(module).update(vars(posix), __name__="os", __spec__=None, __getattr__=load_attribute)
    vars(module).update(name="posix", sep="/", environ=environ)
    vars(module)["path"] = sys.modules["os.path"] = __import__("posixpath")


if sys.platform != "win32" and "os" not in sys.modules:
    defer_os_import()

import os  # noqa: E402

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
