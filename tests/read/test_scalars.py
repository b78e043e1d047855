"""Unquoted scalars keep their source text, unless a schema requires a number or a boolean."""

import pytest

CLAUDE = {".claude-plugin/plugin.json": '{"name": "sample"}'}
CURSOR = {".cursor-plugin/plugin.json": '{"name": "sample"}'}


def get_value(data, path):
    for key in path.split("."):
        data = data[int(key) if key.isdigit() else key]
    return data


@pytest.mark.parametrize("text", ["3.10", "010", "1e3", "0x10", "+1", "1.", "0o17", "no", "On"])
def test_yaml_text_fields_keep_source_text(read_files, text):
    agent = f"""---
custom: {text}
mcpServers: {{s: {{command: x, args: [{text}], env: {{timeout: {text}}}}}}}
hooks: {{Stop: [{{hooks: [{{command: x, args: [{text}], headers: {{A: {text}}}}}]}}]}}
---
"""
    manifest = f"""name: sample
metadata: {{a: &a {text}, b: [*a]}}
variables: {{v: {{type: string, default: {text}}}}}
settings: {{claude: {{env: {{A: {text}}}}}}}
"""
    result = read_files({"plugin.yaml": manifest, "agents/a.md": agent})
    agent_paths = ("custom", "mcpServers.s.args.0", "mcpServers.s.env.timeout", "hooks.Stop.0.hooks.0.args.0")
    manifest_paths = ("metadata.a", "metadata.b.0", "variables.v.default", "settings.claude.env.A")
    values = [get_value(result.components["agent a"].fields, path) for path in agent_paths]
    values += [get_value(result.plugin.fields, path) for path in manifest_paths]
    assert {(type(value), value) for value in values} == {(str, text)}
    assert result.findings == []


@pytest.mark.parametrize("text", ["3.10", "1e3", "1E+2", "-0", "0.10000000000000000001"])
def test_json_text_fields_keep_source_text(read_files, text):
    result = read_files(
        {
            ".claude-plugin/plugin.json": f'{{"name": "sample", "metadata": {{"python": {text}}}}}',
            ".mcp.json": f'{{"s": {{"command": "x", "args": [{text}], "env": {{"A": {text}}}}}}}',
        }
    )
    server = result.components["server s"].fields
    assert [server["args"][0], server["env"]["A"], result.plugin.fields["metadata"]["python"]] == [text] * 3


def test_numeric_fields_are_numbers(read_files):
    result = read_files(
        {
            "plugin.yaml": "name: sample\nvariables: {n: {type: integer, default: 010}}",
            "hooks.yaml": "PreToolUse: [{hooks: [{command: x, timeout: 1.50}]}]",
            "agents/a.md": "---\nmaxTurns: 1e1\ncount: 7\noverrides: {gemini: {temperature: 0.70}}\n---\n",
        }
    )
    agent = result.components["agent a"].fields.data
    assert agent == {"maxTurns": 10, "count": 7, "overrides": {"gemini": {"temperature": 0.7}}}
    assert (result.plugin.variables, result.plugin.hooks[0].fields["timeout"], result.findings) == ({"n": 10}, 1.5, [])


@pytest.mark.parametrize("text", ["0.50", "yes"])
def test_setting_of_unknown_type_is_reported(read_files, text):
    result = read_files({"plugin.yaml": f"name: sample\nsettings: {{claude: {{a: {text}, b: '{text}'}}}}"})
    assert (result.plugin.fields["settings"]["claude"], result.rules) == ({"a": text, "b": text}, ["ambiguous-value"])


@pytest.mark.parametrize("text", ["yes", "On", "Y", "1", "'true'"])
def test_yaml_1_1_boolean_disables_model_invocation(read_files, text):
    result = read_files(CLAUDE | {"skills/s/SKILL.md": f"---\ndisable-model-invocation: {text}\n---\n"})
    assert (result.components["skill s"].fields["disable-model-invocation"], result.rules) == (True, ["field-slip"])


@pytest.mark.parametrize("text", ["[true]", "{a: b}", "always", "2"])
def test_invalid_value_disables_model_invocation(read_files, text):
    result = read_files(CLAUDE | {"commands/c.md": f"---\ndisable-model-invocation: {text}\n---\n"})
    assert (result.components["command c"].fields["disable-model-invocation"], result.rules) == (True, ["field-slip"])


@pytest.mark.parametrize(
    ("files", "can_edit"),
    [
        (CURSOR | {"agents/a.md": "---\nreadonly: yes\n---\n"}, False),
        (CURSOR | {"agents/a.md": "---\nreadonly: always\n---\n"}, False),
        (CURSOR | {"agents/a.md": "---\nreadonly: off\n---\n"}, True),
        ({".opencode/agents/a.md": "---\ntools: {write: no, edit: off}\n---\n"}, False),
        ({".opencode/agents/a.md": "---\ntools: {edit: yes, bash: no}\n---\n"}, True),
    ],
)
def test_yaml_1_1_boolean_restricts_native_agent(read_files, files, can_edit):
    assert read_files(files).components["agent a"].permissions.can_edit is can_edit


def test_yaml_1_1_booleans_in_native_fields(read_files):
    override = read_files(CLAUDE | {"agents/a.md": "---\noverrides: {cursor: {readonly: yes}}\n---\n"})
    assert override.components["agent a"].fields["overrides"] == {"cursor": {"readonly": True}}
    rule = read_files(CURSOR | {"rules/r.mdc": "---\nalwaysApply: yes\n---\nR"}, layout="cursor").components["rule r"]
    assert rule.activation == "always"


def test_yaml_1_1_boolean_in_skill_policy(read_files):
    files = {"SKILL.md": "S", "agents/openai.yaml": "policy: {allow_implicit_invocation: no}"}
    skill = read_files({f".agents/skills/s/{path}": text for path, text in files.items()}).components["skill s"]
    assert skill.fields["disable-model-invocation"] is True
