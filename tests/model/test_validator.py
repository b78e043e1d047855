"""`Validator` must report exactly the errors that jsonschema alone reports."""

import json
import random
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from portkit.model.validator import Validator
from portkit.resources import ADAPTERS, SCHEMAS

SCHEMA_FILES = sorted([*SCHEMAS.glob("*.json"), *ADAPTERS.glob("*/schemas/*.json")])
RESOURCES = {file.name: json.loads(file.read_bytes()) for file in SCHEMAS.glob("*.json")}
REGISTRY = Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in RESOURCES.items())


class TextSubclass(str):
    pass


SCALARS = [
    *("", "a", "name", "name\n", "a b", "a\x1cb", "a\ufeffb", "é", "\U0001f600", "\ud800", "a\0", "x" * 200),
    *("./a.md", "../a", "1.0.0", "1.0.0\n", "\u0661.0.0", "0" * 40, "Bash", TextSubclass("010")),
    *(None, True, False, 0, 1, -1, 1.0, 0.5, 2**63, 10**30, 1e300),
]


def generate_value(generator, schema, root, depth=0):
    """Return a value that follows `schema` at most levels, so that both valid and nearly valid data occur."""
    if not isinstance(schema, dict) or depth > 8 or generator.random() < 0.05:
        return generator.choice([*SCALARS, [], {}, ["a"]])
    if "$ref" in schema:
        file_name, _, pointer = schema["$ref"].partition("#")
        schema = root = RESOURCES[file_name] if file_name else root
        for key in pointer.split("/")[1:]:
            schema = schema[key]
        return generate_value(generator, schema, root, depth + 1)
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return generator.choice(choices)
    if properties := schema.get("properties"):
        keys = [*schema.get("required", ()), *generator.choices(list(properties), k=2)]
        return {key: generate_value(generator, properties.get(key), root, depth + 1) for key in keys}
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return generate_value(generator, generator.choice(alternatives), root, depth + 1)
    if "items" in schema:
        return [generate_value(generator, schema["items"], root, depth + 1) for _ in range(generator.randrange(3))]
    if "additionalProperties" in schema:
        key = generator.choice(["name", "name\n", "a b"])
        return {key: generate_value(generator, schema["additionalProperties"], root, depth + 1)}
    return generator.choice(SCALARS + ["name"] * 20)


def group_errors(errors):
    """Keep the order of the errors of one value, since the last of them is reported."""
    groups = {}
    for keys, value, schema, keyword, is_key in errors:
        groups.setdefault((*keys, value) if is_key else keys, []).append((repr(value), id(schema), keyword, is_key))
    return groups


def list_reference_errors(validator, data):
    return [
        (tuple(error.path), error.instance, error.schema, error.validator, "propertyNames" in error.schema_path)
        for error in validator.iter_errors(data)
    ]


@pytest.mark.parametrize("file", SCHEMA_FILES, ids=lambda file: f"{file.parent.parent.name}/{file.name}")
def test_errors_equal_those_of_jsonschema(file):
    schema, generator = json.loads(file.read_bytes()), random.Random(file.name)
    validator, reference = Validator(schema, RESOURCES), Draft202012Validator(schema, registry=REGISTRY)
    for _ in range(150):
        data = generate_value(generator, schema, schema)
        actual = group_errors(error[:5] for error in validator.iter_errors(data))
        assert actual == group_errors(list_reference_errors(reference, data)), data


@pytest.mark.parametrize("key_count", [2, 5_000])
def test_reports_each_invalid_key(key_count):
    data = {"env": {f"key{index}": index for index in range(key_count)}}
    errors = list(Validator({"additionalProperties": {"propertyNames": {"maxLength": 1}}}).iter_errors(data))
    assert [error.value for error in errors] == list(data["env"])
    assert {(error.json_path, error.keyword, error.is_key) for error in errors} == {("$.env", "maxLength", True)}


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        ({"pattern": r"^\S+$"}, "a\x1cb"),
        ({"pattern": r"^\W$"}, "é"),
        ({"pattern": r"^(?!a$)"}, "a\n"),
        ({"type": "integer"}, True),
        ({"const": 1}, True),
        ({"maxLength": 1}, "a\ud800"),
    ],
)
def test_rejects_data_on_which_validators_commonly_disagree(schema, data):
    assert len(list(Validator(schema).iter_errors(data))) == 1


def test_small_data_does_not_import_jsonschema():
    script = (
        "import sys; from portkit.model.schemas import get_validator;"
        "assert not list(get_validator('agent').iter_errors({'name': 'a', 'tools': ['Read']}));"
        "assert list(get_validator('agent').iter_errors({'maxTurns': 'many'}));"
        "assert 'jsonschema' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
