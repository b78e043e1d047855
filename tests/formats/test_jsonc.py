import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from portkit.findings import FatalError, Report
from portkit.formats import jsonc

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
PIECES = [
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    '"',
    '"a"',
    "\\",
    "\\u",
    "d800",
    "//",
    "/*",
    "*/",
    "\n",
    "1",
    "e999",
    "-",
    "null",
]


def test_parse_accepts_comments_and_trailing_commas():
    fields = jsonc.parse_object('\ufeff{ // note\r\n "url": "http://x/**/y", /* b */ "b": [1,\n 2,],}', "f")
    assert fields.data == {"url": "http://x/**/y", "b": [1, 2]}
    assert (str(fields.get_location("url")), str(fields.get_location("b", 1))) == ("f:2:2", "f:3:2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1\n "b": 2}', "f:2:2: not valid JSON: expected `,` or `}`"),
        ('{"a": ' + "[" * 100_000, "nested more than 64"),
        ('{"a": "C:\\dir"}', "f:1:7: not valid JSON: invalid"),
        ('{"a": 1} /* open', "expected the end of the file"),
        ("[]", "expected an object"),
    ],
    ids=lambda value: value[:16],
)
def test_parse_reports_line_and_column_of_syntax_error(text, message):
    with pytest.raises(FatalError, match=message):
        jsonc.parse_object(text, "f")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(st.text(), VALUES, max_size=4), st.booleans())
def test_parse_matches_standard_library(data, escaped):
    assert jsonc.parse_object(json.dumps(data, ensure_ascii=escaped, indent=1), "f").data == data


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20))
def test_arbitrary_text_is_rejected_or_serializable(pieces):
    with suppress(FatalError):
        data = jsonc.parse_object('{"k":' + "".join(pieces), "f").data
        assert json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode()) == data


def test_convert_scalar_receives_source_text_of_literals():
    fields = jsonc.parse_object('{"a": [3.10, "3.10", null]}', "f", convert_scalar=lambda text, value: [text, value])
    assert fields.data == {"a": [["3.10", 3.1], "3.10", ["null", None]]}


@pytest.mark.parametrize(
    "value",
    [
        *("-0", "1.50", "1e999", "NaN", "-Infinity", "9" * 5000, "[true, null]", '{"b": 1, "b": 2}', '"\t"'),
        *('"\\ud800"', '"\\uD83D\\uDE00"', *("[" * depth + "1" + "]" * depth for depth in (63, 64, 65))),
    ],
    ids=lambda value: f"{value[:16]}-{len(value)}",
)
def test_trailing_comment_does_not_change_the_result(value):
    def parse_text(text):
        report = Report()
        try:
            fields = jsonc.parse_object(text, "f", report=report, convert_scalar=lambda text, value: [text, value])
        except FatalError as error:
            return error.finding
        return repr(fields.data), dict(fields.positions), report.findings

    assert parse_text(f'{{"a": {value}}}') == parse_text(f'{{"a": {value}}} // comment')
