"""Qwen Code skips or widens some agents without an error."""

import pytest

from render.helpers import make_component


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tools": []}, 'tools: ["tool_search"]'),
        ({"tools": "Read, mcp__db, mcp__web__get"}, 'tools: ["read_file", "mcp__web__get"]'),
        ({"disallowedTools": "Bash, mcp__db"}, 'disallowedTools: ["run_shell_command", "monitor", "mcp__db"]'),
    ],
)
def test_tool_list_grants_no_more_than_source(render_files, fields, expected):
    output, _ = render_files("qwen", {"agents/scout.md": make_component(**fields)})
    assert expected in output.files["agents/scout.md"].data.decode().splitlines()


def test_short_name_and_prompt_are_lengthened(render_files):
    output, _ = render_files("qwen", {"agents/a.md": "---\ndescription: Looks.\n---\nLook.\n"})
    (path,) = (path for path in output.files if path.startswith("agents/"))
    prompt = output.files[path].data.decode().rpartition("---\n")[2].strip()
    assert path.startswith("agents/a-")
    assert (len(prompt), prompt.rstrip("\N{ZERO WIDTH SPACE}")) == (10, "Look.")
