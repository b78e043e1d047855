import pytest

from portkit import configure
from portkit.configure import variables
from portkit.configure.requirements import check_requirements
from portkit.fields import Fields
from portkit.findings import FatalError, Report
from portkit.model import Component, Kind, Plugin
from support import write_tree

GO, RUST = {"file": "go.mod"}, {"file": ["Cargo.toml", "*.rs"]}
STRICT = {"variable": "mode", "equals": "strict"}
VARIABLES = {
    "mode": {"default": "loose", "choices": ["loose", "strict"], "question": "How strict?"},
    "rounds": {"default": 2},
    "quiet": {"type": "boolean", "default": False},
    "team": {"type": "string"},
    "api_token": {"default": ""},
    "push": {"default": "no"},
}


def make_plugin(groups=None, **rule):
    component = Component(Kind.RULE, "r", Fields(rule), "rules/r.md", "Text.")
    manifest = Fields({"variables": VARIABLES, "groups": groups or {}})
    return Plugin(
        Kind.PLUGIN,
        "p",
        manifest,
        "",
        (component,),
        variables={"mode": "loose", "quiet": False, "rounds": 1, "push": "off"},
    )


@pytest.fixture
def project(tmp_path):
    return write_tree(tmp_path, {"go.mod": "", "package.json": '{"devDependencies": {"vite": "1"}}'})


@pytest.mark.parametrize(
    ("when", "is_included", "reason", "is_in_bundle"),
    [
        (GO, True, "go.mod exists", True),
        (RUST, False, "there is no Cargo.toml or *.rs", True),
        ({"not": GO}, False, "go.mod exists", True),
        ({"dependency": ["next", "vite"]}, True, "package.json depends on vite", True),
        ({"dependency": "next"}, False, "nothing depends on next", True),
        (STRICT, False, 'mode is "loose"', False),
        ({"variable": "quiet"}, False, "quiet is false", False),
        ({"variable": "quiet", "equals": "no"}, True, "quiet is false", True),
        ({"variable": "push"}, False, 'push is "off"', False),
        ({"variable": "rounds", "equals": True}, False, "rounds is 1", False),
        ({"any": [STRICT, GO]}, True, "go.mod exists", True),
        ({"all": [GO, STRICT]}, False, 'mode is "loose"', False),
        ({"all": [GO, {"not": STRICT}]}, True, 'go.mod exists, and mode is "loose"', True),
    ],
)
def test_condition_selects_component(project, when, is_included, reason, is_in_bundle):
    selected, decisions = configure.select_components(make_plugin(when=when), project)
    assert decisions == (configure.Decision("rule", "r", is_included, reason),)
    assert bool(selected.components) is is_included
    assert bool(configure.select_components(make_plugin(when=when)).plugin.components) is is_in_bundle


@pytest.mark.parametrize(
    ("group", "choices", "is_included", "is_in_bundle"),
    [
        ({}, {}, False, False),
        ({"default": True}, {}, True, True),
        ({}, {"g": True}, True, True),
        ({"when": GO}, {}, True, False),
        ({"when": RUST, "default": True}, {}, False, True),
        ({"when": STRICT, "default": True}, {}, False, False),
        ({"when": GO}, {"g": False}, False, False),
    ],
)
def test_group_choice_overrides_condition_and_default(project, group, choices, is_included, is_in_bundle):
    plugin = make_plugin({"g": group}, group="g")
    assert bool(configure.select_components(plugin, project, choices).plugin.components) is is_included
    assert bool(configure.select_components(plugin, None, choices).plugin.components) is is_in_bundle


def test_component_needs_both_group_and_condition(project):
    assert not configure.select_components(
        make_plugin({"g": {}}, group="g", when=RUST), project, {"g": True}
    ).plugin.components


def test_group_key_is_user_defined_without_declared_groups():
    plugin = make_plugin(group="editorial")
    assert configure.select_components(plugin) == (plugin, ())


def test_describe_changes_lists_only_reversed_decisions(project):
    before = configure.select_components(make_plugin(when=RUST), project).decisions
    after = configure.select_components(make_plugin(when=RUST), write_tree(project, {"a.rs": ""})).decisions
    assert configure.describe_changes(before, after) == ["rule r is now included: a.rs exists"]
    assert configure.describe_changes(after, after) == []


def test_choose_groups_validates_names():
    plugins = [make_plugin({"security": {}, "docs": {}})]
    assert configure.choose_groups(plugins, ["docs"], ["security"]) == {"docs": True, "security": False}
    with pytest.raises(FatalError, match="no group is named") as error:
        configure.choose_groups(plugins, ["securty"], [])
    assert error.value.finding.help == "did you mean `security`?"
    with pytest.raises(FatalError, match="both"):
        configure.choose_groups(plugins, ["docs"], ["docs"])


def test_parse_settings_converts_to_variable_types():
    settings = ["rounds=-3", "quiet=Yes", "team=a=b", "mode=strict", "api_token=${TOKEN}"]
    expected = {"rounds": -3, "quiet": True, "team": "a=b", "mode": "strict", "api_token": "${TOKEN}"}
    assert variables.parse_settings([make_plugin()], settings) == expected


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("rounds=1.5", "an integer"),
        ("quiet=maybe", "true or false"),
        ("mode=lax", 'one of "loose", "strict"'),
        ("hunter2", "NAME=VALUE"),
        ("round=1", "no variable is named `round`"),
        ("api_token=hunter2", "secret"),
    ],
)
def test_parse_settings_rejects_invalid_value(setting, message):
    with pytest.raises(FatalError, match=message) as error:
        variables.parse_settings([make_plugin()], [setting])
    assert "hunter2" not in str(error.value.finding)


def test_variables_are_prompted_and_resolved():
    plugin = make_plugin()
    assert [variable.name for variable in variables.list_unset_variables(plugin, {})] == ["mode", "team"]
    assert variables.list_unset_variables(plugin, {"mode": "loose", "team": ""}) == []
    values = variables.resolve_values(plugin, {"team": "a", "retired": 1})
    assert values == {"mode": "loose", "rounds": 2, "quiet": False, "team": "a", "api_token": "", "push": False}
    with pytest.raises(FatalError, match="`team` has no default"):
        variables.resolve_values(plugin, {})
    with pytest.raises(FatalError, match="an integer"):
        variables.resolve_values(plugin, {"team": "a", "rounds": True})


def test_check_requirements_reports_missing_programs_and_variables(monkeypatch):
    monkeypatch.setenv("SET_HERE", "1")
    monkeypatch.setenv("EMPTY_HERE", "")
    report = Report()
    check_requirements("p", {"programs": ["git", "no-such-program"], "env": ["SET_HERE", "EMPTY_HERE"]}, report)
    actual = [(finding.rule.id, finding.subject) for finding in report.findings]
    assert actual == [("required-program", "no-such-program"), ("required-env", "EMPTY_HERE")]
