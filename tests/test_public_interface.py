"""The names that the docs of 0.1.0 show. Users' scripts depend on them, so a release may add names but remove none."""

import inspect
import json

import click
import pytest

from portkit import api
from portkit.check.registry import list_rules
from portkit.cli.main import portkit as root_command
from portkit.findings import Refusal
from portkit.read.layouts import get_layouts
from portkit.verify.actions import Shell
from portkit.verify.scratch import Scratch
from support import portkit

OPTIONS = {
    "init": "--name --workflow --no-workflow",
    "import": "--out --layout --format",
    "validate": "--strict --fix --layout --format",
    "build": "-t --target --out --check --strict --watch -v --verbose --layout --format",
    "verify": "-t --target --plugin --timeout --layout --format",
    "install": "--from --plugin --scope --set --with --without --dry-run --force -y --yes -v --verbose --format",
    "uninstall": "--plugin --scope --dry-run --force -y --yes -v --verbose --format",
    "status": "--scope --format",
    "update": "--check --plugin --scope --set --with --without --dry-run --force -y --yes -v --verbose --format",
    "doctor": "--format",
    "version": "--plugin --all --source --layout --format",
    "release": "--out --check --branch --plugin --tag -t --target --dist --layout --format",
    "targets": "--format",
    "explain": "--format",
}
RULE_IDS = """
    already-canonical already-initialised approval-pending archive bad-build-request bad-case bad-file-list branch-kept
    branch-not-ours broken-frontmatter broken-link busy changed-meanwhile client-home client-not-run client-schema
    client-version command-hides-skill condition-never-true config-shape conflict consent cut-description dead-if
    dead-matcher dead-path dropped dropped-field duplicate-key duplicate-name field-for-one-client field-slip
    fires-twice first-argument-is-zero fixed git-failed git-ignored glob-too-large group-contradiction
    group-without-groups guard-approves guard-does-not-block hook-left-stranded hook-output-dropped hook-variable-unset
    hooks-template import-clash import-in-the-way installed-edited installed-missing installed-not-executable
    installed-outdated interrupted invalid-field layout-chosen left-out limit limit-ignored link-missing
    linked-destination literal-secret local-source lost-restriction matcher-matches-all mcp-tool-name
    memory-grants-writes misplaced-file misplaced-frontmatter misplaced-key missing-path mistyped-key mistyped-model
    no-project no-python no-release-history no-release-version no-root-indexes no-source no-such-plugin not-fixed
    not-generated not-installed notes-incomplete nothing-to-release optional-part out-of-bounds output-clash
    output-hides-source output-shared outside-source over-budget over-limit own-protocol placeholder-not-filled
    plugin-elsewhere project-manifest receipt reference-missing release-file-in-the-way renamed required-env
    required-program requires-portkit reserved-name rule-not-ignored script-as-prompt script-missing script-not-checked
    script-not-executable script-path-relative script-syntax server-for-one-client server-variable-literal skill-moved
    skill-not-loaded source-unchecked source-unreachable stale-output stranded-hook stray-component syntax template
    timeout-in-milliseconds tool-scope-ignored tool-unavailable unconfined undeclared-name unknown-event unknown-plugin
    unknown-target unknown-tool unportable-file-name unquoted-root unreadable-destination unreadable-file
    unreadable-tool-limits variable-secret variable-value verify-failed version-drift version-file version-not-found
    version-not-tagged version-reused weakened worker-lost write-failed
"""
LAYOUTS = """
    canonical claude cursor codex gemini antigravity copilot opencode skills claude-project codex-project cursor-project
    gemini-project opencode-project copilot-project antigravity-project
"""
FINDING_KEYS = {"rule", "severity", "message", "help", "path", "line", "column", "target"}
INSTALL_KEYS = {"findings", "plugins", "changes", "consent", "fates", "steps", "written"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert portkit("init", "--name", "sample").exit_code == 0
    return tmp_path


def run_json(*arguments):
    return json.loads(portkit(*arguments, "--format", "json").stdout)


@pytest.mark.parametrize("name", OPTIONS)
def test_command_accepts_documented_options(name):
    command = root_command.get_command(click.Context(root_command), name)
    accepted = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
    assert set(OPTIONS[name].split()) <= accepted


def test_documented_rule_ids_exist():
    assert set(RULE_IDS.split()) <= {rule.id for rule in list_rules()}


def test_documented_layouts_exist():
    assert set(LAYOUTS.split()) <= get_layouts().keys()


def test_exit_codes_distinguish_success_failure_and_usage(project):
    commands = [["validate"], ["build", "--check"], ["build", "--no-such-option"]]
    assert [portkit(*command).exit_code for command in commands] == [0, 1, 2]


def test_build_json_has_documented_keys(project):
    result = run_json("build", "--check")
    assert result.keys() >= {"findings", "fates", "steps", "changes", "written"}
    assert result["findings"][0].keys() >= FINDING_KEYS
    assert {entry["fate"] for entry in result["fates"]} <= {"native", "emulated", "weakened", "dropped"}


def test_install_json_has_documented_keys(project):
    for command in (["install", "cursor"], ["update"], ["uninstall"]):
        assert run_json(*command, "--yes").keys() >= INSTALL_KEYS


def test_verify_yaml_accepts_documented_keys(project):
    """Cursor has no driver, so a valid file leaves `client-not-run` as the only error."""
    shared = {"files": {"a.txt": "text"}, "env": {"MODE": "test"}, "variables": {}}
    cases = [
        {"name": "push", "targets": ["codex"], "shell": "git push", "expect": "blocked", "told": "no", **shared},
        {"write": "b.txt", "content": "text", "sent-back": "a test failed"},
        {"read": "a.txt", "expect": "allowed"},
    ]
    (project / "canonical/verify.yaml").write_text(json.dumps({**shared, "cases": cases}))
    result = run_json("verify", "--target", "cursor")
    assert [finding["rule"] for finding in result["findings"] if finding["severity"] == "error"] == ["client-not-run"]
    assert result["clients"][0].keys() >= {"plugin", "target", "status", "reason", "checks"}


def test_load_returns_documented_attributes(project):
    source, report = api.load("canonical", layout=None, variables=None)
    [plugin] = source.plugins
    assert (source.name, plugin.name, plugin.version) == ("sample", "sample", "0.1.0")
    assert "reviewer" in [component.name for component in plugin.components]
    assert (len(plugin.hooks), len(plugin.servers)) == (1, 0)
    assert "scripts/guard.py" in plugin.files
    assert not report.failed(strict=True)


def test_validate_returns_documented_attributes(project):
    (project / "canonical/agents/typo.md").write_text("---\ndescription: Reads\ntools: Raed\n---\nRead.\n")
    report = api.validate("canonical", layout=None)
    [finding] = report.findings
    assert (finding.rule.id, finding.rule.severity) == ("unknown-tool", "warning")
    assert "typo.md:3:" in str(finding.at)
    assert "Raed" in finding.message and "Read" in finding.help
    assert (report.failed(), report.failed(strict=True)) == (False, True)


def test_build_returns_documented_attributes(project):
    build = api.build("canonical", targets=["claude"], out="bundles", check=False, strict=False, layout=None)
    [output] = build.outputs
    assert build.written and not build.report.failed()
    assert (build.source.name, output.plugin, output.target) == ("sample", "sample", "claude")
    assert "agents/reviewer.md" in output.files
    assert "native" in output.fates.values()
    assert (project / "bundles/claude").is_dir()


def test_build_defaults_to_canonical_and_dist(project):
    assert api.build().written
    assert (project / "dist/cursor").is_dir()


def test_missing_source_raises_refusal(tmp_path):
    with pytest.raises(Refusal) as refusal:
        api.load(tmp_path / "missing")
    assert refusal.value.finding.rule.id == "no-source"


def test_scratch_accepts_documented_arguments(tmp_path):
    """The tests in tests/clients/ make these calls with the real clients."""
    with Scratch() as scratch:
        inspect.signature(scratch.add_bundle).bind("codex", tmp_path, "crew")
        inspect.signature(scratch.ask).bind("codex", Shell("git push --force"))
