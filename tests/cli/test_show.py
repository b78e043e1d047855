import json

import pytest

from portkit import api
from support import portkit, write_tree

BODY = "x" * 399 + "\n"
FILES = {
    "plugin.yaml": "name: demo\nversion: 1.0.0\n",
    "agents/scout.md": f"---\ndescription: Searches.\ntools: Read, Monitor\n---\n{BODY}",
    "skills/pdf/SKILL.md": f"---\ndescription: Reads a PDF\n---\n{BODY}",
    "skills/pdf/notes.md": "Notes.\n",
    "skills/manual/SKILL.md": f"---\ndescription: By hand\ndisable-model-invocation: true\n---\n{BODY}",
    "commands/git/commit.md": f"---\ndescription: Commits.\n---\n{BODY}",
    "commands/scout.md": "---\ntargets: [claude]\n---\nA \x1b[31m code.\n",
    "rules/style.md": BODY,
    "rules/python.md": f"---\npaths: ['**/*.py']\n---\n{BODY}",
    "hooks.yaml": "Stop: [{hooks: [{command: 'echo done'}]}]\n",
    "mcp.yaml": "db: {command: db-server}\n",
}


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "canonical", FILES)


def get_costs(source, target):
    return {each.id: (each.always_tokens, each.on_use_tokens) for each in api.show(source, target=target)}


def test_listing_counts_only_what_is_always_loaded(source):
    costs = get_costs(source, "claude")
    assert costs["skills/pdf"] == costs["agents/scout"] == (4, 100)
    assert costs["skills/manual"] == costs["rules/python"] == (0, 100)
    assert (costs["rules/style"], costs["commands/git/commit"], costs["servers/db"]) == (
        (100, 0),
        (5, 100),
        (None, None),
    )
    total = sum(always or 0 for always, _ in costs.values())
    assert f"About {total} tokens" in portkit("show", cwd=source.parent).stdout


def test_listing_depends_on_target(source):
    costs = get_costs(source, "gemini")
    assert costs["commands/git/commit"] == (0, 100) and "commands/scout" not in costs


@pytest.mark.parametrize("target", ["claude", "codex", "gemini"])
def test_shown_files_are_those_of_the_build(source, tmp_path, target):
    (output,) = api.build(source, targets=[target], out=tmp_path / "dist").outputs
    markers = {"skills/pdf": "Reads a PDF", "git:commit": "Commits.", "style": BODY[:-1], "demo:db": "db-server"}
    for reference, marker in (markers | {"hooks/Stop echo": "echo done"}).items():
        (preview,) = api.show(source, reference, target=target)
        assert marker in "".join(preview.files.values())
        assert all(output.files[path].data.decode() == text for path, text in preview.files.items())
    assert list(api.show(source, "pdf", target=target)[0].files) == ["skills/pdf/SKILL.md"]


def test_component_is_shown_with_its_losses(source):
    result = json.loads(portkit("show", "scout", "--from", source, "-t", "gemini", "--format", "json").stdout)
    assert "read_file" in result["components"][0]["files"]["agents/scout.md"]
    assert any("Monitor" in finding["message"] for finding in result["findings"])


def test_control_characters_are_escaped(source):
    assert "A \\x1b[31m code." in portkit("show", "commands/scout", "--from", source).stdout


@pytest.mark.parametrize(("reference", "hint"), [("scout", "`commands/scout`"), ("skills/pfd", "`skills/pdf`")])
def test_ambiguous_or_unknown_reference_is_an_error(source, reference, hint):
    result = portkit("show", reference, "--from", source)
    assert result.exit_code == 1 and "[component-not-shown]" in result.output and hint in result.output


def test_invalid_source_is_not_shown(source):
    write_tree(source, {"mcp.yaml": "db: 1\n"})
    result = portkit("show", "--from", source)
    assert result.exit_code == 1 and "[invalid-field]" in result.output
