import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from portkit.fields import Fields
from portkit.findings import FatalError
from portkit.formats import jsonc, yaml
from portkit.formats.edit_scalar import rename_key, replace_word, set_scalar
from portkit.formats.syntax import SYNTAX


def parse_json(text):
    return jsonc.parse_object(text, "x.json")


def parse_yaml(text):
    return yaml.parse_mapping(text, "x.yaml")


def parse_toml(text):
    try:
        return Fields(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise FatalError(SYNTAX, None, str(error)) from None


@pytest.mark.parametrize(
    ("parse", "keys", "template"),
    [
        (parse_json, ("a", "version"), '{"version": "1.0.0", "a": {"version" : /* c */ "%s"}}'),
        (parse_json, ("a", 1), '{"a": ["1.0.0", "%s"]}'),
        (parse_yaml, ("version",), "# version: 1.0.0\r\nversion:  %s  # 1.0.0\r\n"),
        (parse_yaml, ("version",), "version: &anchor '%s'\n"),
        (parse_yaml, ("version",), "version: >-\n  %s\n"),
        (parse_toml, ("package", "version"), "a = {version = '1.0.0'}\n[package]\nversion = '%s' # c\n"),
    ],
)
def test_set_scalar_changes_only_value(parse, keys, template):
    assert set_scalar(template % "1.0.0", keys, "2.0.0", parse) == template % "2.0.0"


@pytest.mark.parametrize(
    ("parse", "text", "expected"),
    [
        (parse_json, '{\n\t"name" : "a"\n}', '{\n\t"name" : "a",\n\t"version" : "2.0"\n}'),
        (parse_yaml, "name: a # c\r\nb: 1\r\n", 'name: a # c\r\nversion: "2.0"\r\nb: 1\r\n'),
    ],
)
def test_set_scalar_inserts_missing_key(parse, text, expected):
    assert set_scalar(text, ("version",), "2.0", parse, insert_after="name") == expected
    assert set_scalar(text, ("version",), "2.0", parse) is None


def test_edit_that_changes_other_data_is_rejected():
    text = "a: &shared [x]\nb: *shared\n"
    assert set_scalar(text, ("a", 0), "y", parse_yaml) is None
    assert replace_word(text, ("a",), "x", "y", parse_yaml) is None
    assert rename_key(text, ("a",), "b", parse_yaml) is None


@given(st.text(), st.text(min_size=1))
def test_set_scalar_escapes_any_text_in_json(old, prefix):
    edited = set_scalar(json.dumps({"a": old, "b": old}), ("a",), prefix + old, parse_json)
    assert json.loads(edited) == {"a": prefix + old, "b": old}
