import json
from pathlib import Path

import jsonschema
import pytest

from load_model.helpers import create_files, get_statuses, make_skill
from portkit import resources
from portkit.adapters import InstallMethod, load_adapter
from portkit.formats import yaml
from portkit.load_model.declarations import Duplicates, Search

SCHEMA = json.loads((resources.SCHEMAS / "loading.schema.json").read_text())


@pytest.mark.parametrize("path", sorted(resources.ADAPTERS.glob("*/loading.yaml")), ids=lambda path: path.parent.name)
def test_load_model_matches_schema(path):
    jsonschema.validate(yaml.parse_mapping(path.read_text(), str(path)).data, SCHEMA)


def test_schema_lists_every_enumeration_value():
    assert set(SCHEMA["$defs"]["section"]["properties"]["duplicates"]["enum"]) == set(Duplicates)
    assert set(SCHEMA["$defs"]["source"]["oneOf"][1]["properties"]["search"]["enum"]) == set(Search)


def test_adapter_without_load_model_loads_its_install_paths(monkeypatch):
    fixtures = Path(__file__).parents[1] / "fixtures/adapters"
    monkeypatch.setattr(resources, "ADAPTER_SEARCH_PATH", [*resources.ADAPTER_SEARCH_PATH, fixtures])
    path = f"{load_adapter('acme').install_methods[InstallMethod.PROJECT].skills}/pdf/SKILL.md"
    files = create_files({path: make_skill("pdf"), ".claude/skills/pdf/SKILL.md": make_skill("pdf")})
    assert get_statuses(files, "acme") == {path: "loaded"}
