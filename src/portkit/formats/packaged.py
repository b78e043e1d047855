"""Loads the YAML files that ship with portkit, such as adapters. Each is parsed once, and then read from the cache."""

from pathlib import Path
from typing import Any

from portkit.cache import store
lazy from portkit.formats import yaml


def load_packaged_yaml(path: Path) -> dict[str, Any]:
    text = path.read_text("utf-8")
    if not isinstance(data := store.load_value(text), dict):
        store.store_value(text, data := yaml.parse_mapping(text, str(path)).data)
    return data
