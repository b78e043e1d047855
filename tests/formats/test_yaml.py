import pytest

from portkit.findings import FatalError, Report
from portkit.formats import yaml


@pytest.mark.parametrize(
    ("source_text", "value"),
    [
        ("no", "no"),
        ("012", 12),
        ("0x1f", 31),
        ("1:30", "1:30"),
        ("2026-01-02", "2026-01-02"),
        ("1e999", "1e999"),
        ("~", None),
        ("'true'", "true"),
        ("[Bash(git add:*), http://x/y]", ["Bash(git add:*)", "http://x/y"]),
        ('"\\ud83d\\ude00"', "\U0001f600"),
        ("{<<: {a: 1, b: 1}, b: 2}", {"a": 1, "b": 2}),
    ],
)
def test_values_follow_core_schema(source_text, value):
    assert yaml.parse_mapping(f"key: {source_text}", "f")["key"] == value


def test_positions_locate_keys_and_items():
    fields = yaml.parse_mapping("a:\n  b:\n    - x\n    - y\n", "f", first_line=2)
    assert str(fields.get_location("a", "b", 1)) == "f:5:7"
    assert str(fields.get_location("a", "b", "absent")) == "f:3:3"


def test_as_text_keeps_source_text():
    fields = yaml.parse_mapping("é: 1.10\nhint: [a,  b] # why\nn: 1.10", "f", as_text=lambda keys: keys != ("n",))
    assert fields.data == {"é": "1.10", "hint": "[a,  b]", "n": 1.1}


def test_duplicate_key_is_rejected_or_reported():
    with pytest.raises(FatalError, match="f:2:1: `a` is written twice"):
        yaml.parse_mapping("a: 1\na: 2", "f")
    report = Report()
    assert yaml.parse_mapping("a: 1\na: 2", "f", report=report)["a"] == 2
    assert [finding.rule.id for finding in report.findings] == ["duplicate-key"]


ALIAS_BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("a: " + "[" * 200_000, "limit"),
        (ALIAS_BOMB, "limit"),
        ("a: " + "x" * yaml.MAX_CHARACTERS, "limit"),
        ("".join(f"%TAG !t{index}! x\n" for index in range(1000)) + "---\n", "limit"),
        ("a: " + "[" * 1000 + "@", "limit"),
        ("a: &a [*a]", "syntax"),
        ("- a", "syntax"),
        ("a: 1\n---\nb: 2", "syntax"),
        ("a: !!python/name:os.system\nb: !x y", "syntax"),
        ('a: "\\ud800"', "syntax"),
        ('a: "\\UFFFFFFFF"', "syntax"),
    ],
    ids=lambda value: value[:16],
)
def test_invalid_input_is_rejected(text, rule):
    with pytest.raises(FatalError) as error:
        yaml.parse_mapping(text, "f")
    assert error.value.finding.rule.id == rule


def test_convert_scalar_receives_source_text_of_plain_values():
    fields = yaml.parse_mapping(
        "1.0: [3.10, '3.10', !!str 1, no]", "f", convert_scalar=lambda text, value: [text, value]
    )
    assert fields.data == {"1.0": [["3.10", 3.1], "3.10", "1", ["no", "no"]]}


@pytest.mark.parametrize("text", ["name:\xa0sample", "a: 1\nname:\xa0sample\nb: 2"])
def test_error_mentions_no_break_spaces(text):
    with pytest.raises(FatalError, match="no-break spaces"):
        yaml.parse_mapping(text, "f")
