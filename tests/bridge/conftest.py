import shutil
from functools import partial

import pytest

from bridge.harness import BridgeHarness


@pytest.fixture
def build_bridge(tmp_path):
    if not shutil.which("sh"):
        pytest.skip("the bridge needs sh")
    return partial(BridgeHarness, tmp_path)
