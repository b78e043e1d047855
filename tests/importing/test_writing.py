from hypothesis import given
from hypothesis import strategies as st

from portkit.formats import yaml
from portkit.importing.writing import format_yaml

TEXTS = st.text("a1 \n\t:#-'\"{[*.é$", max_size=6) | st.sampled_from(["no", "1e3", "0x1f", "null", "~", "1.0", "---"])
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers(-9, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_yaml_is_read_back_unchanged(value):
    text = format_yaml({"outer": {"key": value}})
    assert yaml.parse_mapping(text, "").data == {"outer": {"key": value}}
    assert text.startswith("outer:\n  key:")  # The fallback has one line for each top-level key.


def test_yaml_has_block_style_and_few_quotes():
    data = {"a": [{"command": '"${ROOT}/x" --y', "args": ["--z", "1.10", "a: b"]}], "text": "one\ntwo\n", "empty": []}
    assert format_yaml(data) == (
        "a:\n  - command: '\"${ROOT}/x\" --y'\n    args:\n      - --z\n      - \"1.10\"\n      - 'a: b'\n"
        "text: |\n  one\n  two\nempty: []\n"
    )
