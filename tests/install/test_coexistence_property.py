"""Random existing configurations and subsets of targets satisfy the load model's three conditions."""

import json
import random
import re
import shutil

import pytest

from install.helpers import take_snapshot
from portkit.adapters import InstallMethod
from portkit.content import File
from portkit.install.existing_files import scan_existing_files
from portkit.install.operations import prepare_install
from portkit.install.root import InstallRoot
from portkit.load_model.conditions import Problem, check_conditions
from portkit.load_model.files import Origin, PlannedBlock, PlannedEntry, PlannedFile
from portkit.model.prompts import SKILL_COPY_KEY
from support import portkit, write_tree

TARGETS = ("claude", "codex", "copilot", "cursor", "gemini", "opencode")
PLUGIN_FILES = {
    "plugin.yaml": "name: demo\ndescription: A demo\n",
    "agents/scout.md": "---\nname: scout\ndescription: Searches\n---\nid=agents/scout\n",
    "skills/alpha/SKILL.md": "---\nname: alpha\ndescription: Formats\n---\nid=skills/alpha\n",
    "skills/beta/SKILL.md": "---\nname: beta\ndescription: Lints\n---\nid=skills/beta\n",
    "commands/ship.md": "---\ndescription: Ships\n---\nid=commands/ship\n",
    "rules/tone.md": "id=rules/tone\n",
    "rules/python.md": '---\npaths: ["*.py"]\n---\nid=rules/python\n',
    "rules/sql.md": "---\nactivation: requested\ndescription: For SQL\n---\nid=rules/sql\n",
    "hooks.yaml": json.dumps({"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]}),
    "mcp.yaml": json.dumps({"db": {"command": "python3", "args": ["id=servers/db"]}}),
}
INSTRUCTION_PATHS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")
SKILL_DIRECTORIES = (".agents", ".claude", ".codex", ".cursor", ".gemini", ".github", ".opencode")
SERVER_TABLES = {
    ".mcp.json": "mcpServers",
    ".github/mcp.json": "mcpServers",
    ".cursor/mcp.json": "mcpServers",
    ".gemini/settings.json": "mcpServers",
    "opencode.json": "mcp",
    "opencode.jsonc": "mcp",
    ".opencode/opencode.json": "mcp",
}
SEEDS = range(40)


def write_existing_files(project, generator):
    files = {path: f"The user's {path}.\n" for path in INSTRUCTION_PATHS if generator.random() < 0.3}
    for directory in generator.sample(SKILL_DIRECTORIES, generator.randint(0, 2)):
        name = generator.choice(["alpha", "ship", "gamma"])
        files[f"{directory}/skills/{name}/SKILL.md"] = f"---\nname: {name}\ndescription: In {directory}\n---\nText.\n"
    for path in generator.sample(sorted(SERVER_TABLES), generator.randint(0, 2)):
        files[path] = json.dumps({SERVER_TABLES[path]: {generator.choice(["db", "search"]): {"command": path}}})
    if generator.random() < 0.3:
        directory = generator.choice([".claude", ".cursor", ".github"])
        files[f"{directory}/agents/scout.md"] = "---\nname: scout\ndescription: The user's\n---\nText.\n"
    write_tree(project, files)
    link = project / generator.choice(["CLAUDE.md", "GEMINI.md"])
    if "AGENTS.md" in files and not link.exists() and generator.random() < 0.5:
        link.symlink_to("AGENTS.md")


def create_origin(text, *, is_hook=False):
    if SKILL_COPY_KEY in text:  # The model's copy of a command is loaded beside the command by design.
        return Origin("demo")
    components = {*re.findall(r"id=(\w+/\w+)", text), *(["hooks/guard"] if is_hook else [])}
    plugin = "demo" if components else "other"  # A block that only imports the rules delivers none itself.
    return Origin(plugin, frozenset(components), frozenset(["claude"] if "$CLAUDECODE" in text else []))


def plan_resources(root, source, targets):
    """Return the planned output, with the components that each resource delivers, judging by its text."""
    operation = prepare_install(root, targets, str(source))
    with operation.cleanup:
        (state,) = operation.desired_states
    resources = [PlannedBlock(path, text, create_origin(text)) for path, text in state.blocks.items()]
    for path, file in state.files.items():
        if not path.startswith(".portkit/"):
            is_hook = path.startswith((".github/hooks/", ".opencode/plugins/"))
            resources.append(PlannedFile(path, File(file.data), create_origin(file.data.decode(), is_hook=is_hook)))
    for entry in state.entries:
        origin = create_origin(json.dumps(entry.value), is_hook=entry.keys[0] == "hooks")
        resources.append(PlannedEntry(entry.path, entry.keys, entry.value, entry.append, origin))
    return resources


@pytest.mark.parametrize("seed", SEEDS)
def test_install_satisfies_conditions_or_writes_nothing(seed, project, tmp_path, temporary_home):
    generator = random.Random(seed)
    targets = generator.sample(TARGETS, generator.randint(1, len(TARGETS)))
    source = write_tree(tmp_path / "demo", PLUGIN_FILES)
    write_existing_files(project, generator)
    original = take_snapshot(project)
    root = InstallRoot(
        InstallMethod.PROJECT, shutil.copytree(project, tmp_path / "copy", symlinks=True), temporary_home
    )

    result = portkit("install", *targets, "--from", source, "--yes", "--format", "json", cwd=project)
    findings = json.loads(result.stdout)["findings"]
    if result.exit_code:
        errors = [finding for finding in findings if finding["severity"] == "error"]
        assert errors and {error["rule"] for error in errors} <= {"conflict", "hides-file"}
        assert all(error["path"] in original for error in errors)
        assert take_snapshot(project) == original
        return

    resources_alone = {target: plan_resources(root, source, [target]) for target in targets}
    resources = plan_resources(root, source, targets)
    violations = check_conditions(scan_existing_files(root), "demo", resources, resources_alone)
    assert all(violation.problem is Problem.DUPLICATED for violation in violations), f"{targets}: {violations}"
    reported_targets = {finding["target"] for finding in findings if finding["rule"] == "loads-twice"}
    assert {violation.client for violation in violations} == reported_targets
    assert portkit("status", cwd=project).exit_code == 0
    assert portkit("uninstall", cwd=project).exit_code == 0
    assert take_snapshot(project) == original
