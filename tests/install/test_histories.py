"""Random installs, syncs, upgrades, edits and uninstalls of several plugins, over configs with realistic formatting."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from install.helpers import create_plugin_files, take_snapshot
from portkit.adapters import InstallMethod
from portkit.formats.edit_document import Document
from portkit.install.manifest import PluginEntry, edit_manifest
from portkit.install.root import InstallRoot
from portkit.install.sources import SourceSpec
from portkit.install.state import read_state
from portkit.resources import list_target_names
from support import portkit, read_tree, write_tree

# Each layout contains `custom0`, which the user keeps editing.
JSON = [
    '{"note":"custom0"}',
    '{\n  // custom0\n  "hooks": {},\n  "mcpServers": {\n  },\n}\n',
    '{\n\t"mcpServers": {\n\t\t"custom": {"command": "custom0"} /* keep */\n\t}\n}',
    '{\n    "version": 1,\n    "hooks": {\n        "PreToolUse": [\n            {"command": "custom0"}, // keep\n'
    '        ],\n        "preToolUse": [{"command": "custom"}]\n    }\n}\n',
    '{"hooks": {"stop": [{"command": "custom0"}]}}\n',
    "// custom0\n",
]
TOML = [
    'mcp_servers.custom.command = "custom0"\nmodel = "x"\n',
    'mcp_servers = { custom = { command = "custom0" } }\n[features]\nx = true',
    '# custom0\n[mcp_servers]\n\n[profiles.a]\nmodel = "x"\n\n\n',
    '[mcp_servers.custom]\ncommand = "custom0"  # keep\n\n[mcp_servers.custom.env]\nA = "1"\n',
]
MARKDOWN = ["# custom0\n", "custom0", "custom0\n\n\n"]
CONFIGS = {
    **dict.fromkeys([".claude/settings.json", ".mcp.json", ".cursor/hooks.json", ".cursor/mcp.json"], JSON),
    **dict.fromkeys([".codex/hooks.json", ".gemini/settings.json"], JSON),
    ".codex/config.toml": TOML,
    **dict.fromkeys(["AGENTS.md", "GEMINI.md", "CLAUDE.md", ".claude/agents/custom.md"], MARKDOWN),
}


def generate_encodings(layouts):
    def encode_layout(layout, newline, bom):
        return (bom + layout.replace("\n", newline)).encode()

    return st.builds(
        encode_layout, st.sampled_from(layouts), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"])
    )


def contains_data(superset, subset):
    if isinstance(subset, dict):
        return all(key in superset and contains_data(superset[key], value) for key, value in subset.items())
    return superset[: len(subset)] == subset if isinstance(subset, list) else superset == subset


def is_subsequence(subset, superset):
    rest = iter(superset)
    return all(byte in rest for byte in subset)


names = st.sampled_from(["ash", "elm", "oak"])
targets = st.lists(st.sampled_from(list_target_names()), min_size=1, max_size=3, unique=True)


class History(RuleBasedStateMachine):
    """`control` is a copy of the project in which portkit never runs. The user's edits are applied to both."""

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.project, self.control = self.directory / "project", self.directory / "control"
        self.installed = {}
        self.edit_count = 0

    def run_portkit(self, *args, status=0):
        result = portkit(*args, cwd=self.project)
        assert result.exit_code == status, result.output

    def run_unless_rejected(self, *args):
        """Return False if portkit changed nothing, because a target's only file would hide one of the user's."""
        before, result = take_snapshot(self.project), portkit(*args, cwd=self.project)
        if "error[hides-file]" in result.output:
            assert take_snapshot(self.project) == before
            return False
        assert result.exit_code == 0, result.output
        return True

    @initialize(
        configs=st.fixed_dictionaries({path: st.none() | generate_encodings(kinds) for path, kinds in CONFIGS.items()})
    )
    def create_projects(self, configs):
        for root in (self.project, self.control):
            (root / ".cursor/rules").mkdir(parents=True)
            write_tree(root, {path: data for path, data in configs.items() if data})

    @rule(name=names, selected_targets=targets, version=st.integers(1, 3))
    def install_plugin(self, name, selected_targets, version):
        files = create_plugin_files(name, f"{version}.0.0", f"guard{version}")
        for path in ["mcp.yaml", "hooks.yaml", f"rules/{name}.md"][: 3 * (version == 3)]:
            del files[path]
        shutil.rmtree(self.directory / name, ignore_errors=True)
        source = write_tree(self.directory / name, files)
        if self.run_unless_rejected("install", *selected_targets, "--from", source, "--yes"):
            self.installed[name] = self.installed.get(name, set()) | set(selected_targets)

    @precondition(lambda self: self.installed)
    @rule(data=st.data(), remove_source=st.booleans())
    def uninstall_plugin(self, data, remove_source):
        name = data.draw(st.sampled_from(sorted(self.installed)))
        selected_targets = data.draw(st.lists(st.sampled_from(sorted(self.installed[name])), min_size=1, unique=True))
        if remove_source:
            shutil.rmtree(self.directory / name, ignore_errors=True)
        self.run_portkit("uninstall", *selected_targets, "--plugin", name)
        self.installed[name] -= set(selected_targets)
        if not self.installed[name]:
            del self.installed[name]

    @precondition(lambda self: all((self.directory / name).exists() for name in self.installed))
    @rule(plugins=st.dictionaries(names, targets, min_size=1, max_size=2))
    def sync_manifest(self, plugins):
        entries = {}
        for name, selected_targets in plugins.items():
            if not (self.directory / name).exists():
                write_tree(self.directory / name, create_plugin_files(name))
            entries[name] = PluginEntry(name, SourceSpec("folder", f"../{name}"), tuple(sorted(selected_targets)))
        root = InstallRoot(InstallMethod.PROJECT, self.project, Path.home())
        manifest, path = read_state(root).manifest, self.project / "portkit.yaml"
        path.write_text(edit_manifest(manifest, entries), newline="")
        if not self.run_unless_rejected("sync", "--yes"):
            path.write_text(manifest.text, newline="") if manifest.text else path.unlink()
            return
        self.run_portkit("sync", "--check", "--locked")
        self.installed = {name: set(selected_targets) for name, selected_targets in plugins.items()}

    @rule(
        path=st.sampled_from([".claude/skills/custom/SKILL.md", ".gemini/agents/custom.md", ".cursor/rules/custom.mdc"])
    )
    def edit_user_files(self, path):
        old, new = f"custom{self.edit_count}".encode(), f"custom{self.edit_count + 1}".encode()
        self.edit_count += 1
        for root in (self.project, self.control):
            write_tree(root, {name: (root / name).read_bytes().replace(old, new) for name in read_tree(self.control)})
            write_tree(root, {path: new})

    @precondition(lambda self: self.installed)
    @rule(data=st.data())
    def edit_installed_file(self, data):
        name = data.draw(st.sampled_from(sorted(self.installed)))
        path = min(path for path in self.project.glob(".*/**/SKILL.md") if f"as {name} does" in path.read_text())
        as_installed = path.read_bytes()
        path.write_bytes(b"edited")
        before = take_snapshot(self.project)
        self.run_portkit("uninstall", status=1)
        assert take_snapshot(self.project) == before
        path.write_bytes(as_installed)

    @invariant()
    def check_user_content(self):
        for path, expected in read_tree(self.control).items():
            actual = (self.project / path).read_bytes()
            assert is_subsequence(expected, actual), path
            if path.endswith((".json", ".toml")) and expected != actual:
                expected_data, actual_data = (
                    Document(data.decode("utf-8-sig"), path).get_value(()) for data in (expected, actual)
                )
                assert not isinstance(expected_data, dict) or contains_data(actual_data, expected_data), path
        if not self.installed:
            assert take_snapshot(self.project) == take_snapshot(self.control)

    def teardown(self):
        try:
            if self.installed:
                self.run_portkit("uninstall")
                assert take_snapshot(self.project) == take_snapshot(self.control)
        finally:
            shutil.rmtree(self.directory)


def test_random_operations_preserve_user_content():
    # Shrinking a history takes minutes, and ten steps are short enough to read.
    quick = settings(
        max_examples=15, stateful_step_count=10, phases=[Phase.generate], suppress_health_check=[HealthCheck.too_slow]
    )
    run_state_machine_as_test(History, settings=quick)
