"""A driver runs one client offline. It is optional: a module in this package with the name of an adapter."""

from importlib import import_module
from importlib.util import find_spec
from typing import cast

from portkit.resources import list_builtin_target_names
from portkit.verify.drivers.base import Driver

DRIVERS: dict[str, Driver] = {
    target: cast(Driver, import_module(f"{__name__}.{target}"))
    for target in list_builtin_target_names()
    if find_spec(f"{__name__}.{target}")
}
