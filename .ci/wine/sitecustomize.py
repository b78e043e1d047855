"""Backports what portkit uses of Python 3.15 to the win-64 Python 3.14 of `.ci/test-wine`."""

import _winapi
import ast
import builtins
import re
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder, SourceFileLoader

_LAZY_IMPORT = re.compile(rb"(?m)^lazy ((?:import|from) [^(#\r\n]+(?:\([^)]*\))?)")


class frozendict(Mapping):
    def __init__(self, *args, **kwargs):
        self._items = dict(*args, **kwargs)

    @classmethod
    def fromkeys(cls, keys, value=None):
        return cls(dict.fromkeys(keys, value))

    def __getitem__(self, key):
        return self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)

    def __hash__(self):
        return hash(frozenset(self._items.items()))

    def __or__(self, other):
        return frozendict({**self, **other})

    def __ror__(self, other):
        return {**other, **self}

    def __repr__(self):
        return f"frozendict({self._items!r})"


class sentinel:
    def __init__(self, name):
        self.__name__ = name

    def __repr__(self):
        return self.__name__


class LazyBuiltins(dict):
    """The builtins of one module. A global name that is not bound yet is looked up here, which runs its import."""

    def __init__(self, module):
        super().__init__(vars(builtins), __defer_import__=self.defer_import)
        self._namespace = vars(module)
        self._statements = {}

    def defer_import(self, statements):
        self._namespace.setdefault("__getattr__", self.get_attribute)
        for name, statement in statements:
            self._statements.setdefault(name, []).append(statement)

    def get_attribute(self, name):
        if name not in self._statements:
            raise AttributeError(f"module {self._namespace['__name__']!r} has no attribute {name!r}")
        return self.__missing__(name)

    def __missing__(self, name):
        for statement in self._statements[name]:
            exec(statement, self._namespace)
        return self._namespace[name]


class LazyImportLoader(SourceFileLoader):
    def source_to_code(self, data, path, *args, **kwargs):
        replacement = rb"\1" if self.name == "portkit.__main__" else rewrite_import  # `-m` skips `exec_module`.
        return super().source_to_code(_LAZY_IMPORT.sub(replacement, data), path, *args, **kwargs)

    def exec_module(self, module):
        module.__builtins__ = LazyBuiltins(module)
        super().exec_module(module)


class LazyImportFinder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = super().find_spec(name, path, target) if name.partition(".")[0] == "portkit" else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = LazyImportLoader(name, spec.origin)
        return spec


def rewrite_import(match):
    """Return a call that defers each name of the matched statement, on the same number of lines."""
    [node] = ast.parse(match[1]).body
    statements = []
    for alias in list(node.names):
        node.names = [alias]
        statements.append((alias.asname or alias.name.partition(".")[0], ast.unparse(node)))
    return f"__defer_import__({statements!r})".encode() + b"\n" * match[1].count(b"\n")


builtins.frozendict, builtins.sentinel = frozendict, sentinel
sys.set_lazy_imports = lambda mode: None
sys.meta_path.insert(0, LazyImportFinder)

# Wine 8 aborts the process in either. The standard library has a fallback for each.
sys.modules["_wmi"] = None
del _winapi.CopyFile2
