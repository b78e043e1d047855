"""The plugin's variables, as they were when it was built or installed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any


def get_variable(name: str) -> Any:
    return json.loads((Path(__file__).parents[2] / "portkit-variables.json").read_bytes())[name]
