"""Drivers are loaded by name, so the type checker cannot compare them with the protocol."""

from inspect import signature
from typing import get_protocol_members

import pytest

from portkit.verify.drivers import DRIVERS
from portkit.verify.drivers.base import Driver


def test_driver_is_optional():
    assert "claude" in DRIVERS
    assert "cursor" not in DRIVERS


@pytest.mark.parametrize("target", DRIVERS)
def test_driver_implements_protocol(target):
    for name in get_protocol_members(Driver):
        member = getattr(DRIVERS[target], name)
        if callable(member):
            assert ["self", *signature(member).parameters] == list(signature(getattr(Driver, name)).parameters)
