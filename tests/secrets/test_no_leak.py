"""A planted secret appears in no output file, archive or terminal output of any command."""

import io
import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from random import Random

import pytest

from release.repositories import run_git
from secret_samples import FORMATS, TOKEN_FORMATS, generate_secret
from support import portkit, read_tree, write_tree

MANIFEST = {"name": "sample", "version": "1.0.0", "description": "A sample."}
CLAUDE_MANIFEST = ".claude-plugin/plugin.json"


@pytest.fixture(autouse=True)
def isolate_programs(tmp_path_factory, monkeypatch):
    """`verify` and `doctor` find no client, and git has no network transport."""
    directory = tmp_path_factory.mktemp("bin")
    for name in ("git", "sh"):
        (directory / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(directory))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


def make_markdown(body="Text.", **fields):
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in ({"description": "A sample."} | fields).items())
    return f"---\n{header}---\n{body}\n"


def make_hooks(handler, **group):
    return {"hooks/hooks.json": {"hooks": {"PreToolUse": [{"hooks": [{"type": "command"} | handler], **group}]}}}


def make_server(**fields):
    return {".mcp.json": {"mcpServers": {"db": {"command": "db"} | fields}}}


def make_canonical(**fields):
    return {"plugin.yaml": MANIFEST | fields}


# Each function returns the files of a plugin that has the secret `text` at one location.
LOCATIONS = {
    "skill_body": lambda text: {"skills/s/SKILL.md": make_markdown(f"Send {text} now.")},
    "command_shell": lambda text: {"commands/c.md": make_markdown(f"!`echo '{text}'`")},
    "description": lambda text: {"agents/a.md": make_markdown(description=text)},
    "tool_name": lambda text: {"agents/a.md": make_markdown(tools=[text], model=text)},
    "header_comment": lambda text: {"agents/a.md": f"---\ndescription: A\n# {json.dumps(text)}\n---\nText.\n"},
    "invalid_header": lambda text: {"agents/a.md": f"---\ndescription: A\ntools: [{json.dumps(text)}\n---\nText.\n"},
    "agent_server": lambda text: {"agents/a.md": make_markdown(mcpServers={"db": {"command": "db", "args": [text]}})},
    "manifest": lambda text: {CLAUDE_MANIFEST: MANIFEST | {"homepage": text}},
    "marketplace": lambda text: {
        ".claude-plugin/marketplace.json": {
            "name": "market",
            "owner": {"name": text},
            "plugins": [{"name": "sample", "source": "./"}],
        }
    },
    "script": lambda text: {"scripts/run.sh": f"#!/bin/sh\r\necho '{text}'\r\n"},
    "utf16_file": lambda text: {"scripts/run.ps1": f"echo '{text}'".encode("utf-16")},
    "large_asset": lambda text: {"assets/data.bin": b"\xff" * ((1 << 20) - 12) + f" {text} ".encode()},
    "test_fixture": lambda text: {"tests/fixture.txt": text},
    "env_file": lambda text: {"prod.env": f"VALUE={text}"},
    "settings_file": lambda text: {"settings.json": {"statusLine": {"type": "command", "command": f"echo '{text}'"}}},
    "hook_command": lambda text: make_hooks({"command": f"echo '{text}'"}),
    "hook_arguments": lambda text: make_hooks({"command": "echo", "args": [text]}),
    "hook_matcher": lambda text: make_hooks({"command": "true"}, matcher=text),
    "hook_prompt": lambda text: make_hooks({"type": "prompt", "prompt": text}),
    "server_environment": lambda text: make_server(env={"VALUE": text}),
    "server_key": lambda text: make_server(env={text: "1"}),
    "invalid_json": lambda text: {".mcp.json": f'{{"db": {json.dumps(text)} x}}'},
    "variable_default": lambda text: make_canonical(variables={"value": {"default": text}}),
    "manifest_settings": lambda text: make_canonical(settings={"claude": {"env": {"VALUE": text}}}),
    "overrides": lambda text: make_canonical(overrides={"cursor": {"logo": text}}),
    "scaffold": lambda text: make_canonical(scaffold={"n.md": "n.j2"}) | {"n.j2": make_template(text)},
    "template_output": lambda text: make_canonical() | {"rules/t.md.j2": make_template(text)},
}


def make_template(text):
    """Return a template that produces `text` without containing it."""
    return "{{ " + json.dumps(list(text)) + " | join }}\n"


def write_plugin(directory, files):
    manifest = {} if "plugin.yaml" in files else {CLAUDE_MANIFEST: MANIFEST}
    files = manifest | {"commands/ok.md": make_markdown()} | files
    return write_tree(
        directory, {path: json.dumps(data) if isinstance(data, dict) else data for path, data in files.items()}
    )


def create_project(directory):
    subprocess.run(["git", "init", "-q", directory], check=True)
    return directory


def read_output(directory):
    """Return the names and contents of all files and archive members under `directory`."""
    contents = []
    for path, data in read_tree(directory).items():
        contents += [path.encode(), data]
        if path.endswith(".zip"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            contents += map(archive.read, archive.namelist())
        elif path.endswith(".tar.gz"):
            with tarfile.open(fileobj=io.BytesIO(data)) as archive:
                contents += [archive.extractfile(member).read() for member in archive if member.isfile()]
    return b"\n".join(contents).replace(b"\0", b"").decode(errors="replace")


def run_commands(random, source, project):
    """Run every command, and return what was printed, and what was installed before `uninstall`."""
    target = random.choice(["claude", "codex", "cursor", "gemini", "copilot", "opencode"])
    commands = [
        *(["validate", source, "--format", output_format] for output_format in ("text", "github")),
        *(
            [*arguments, "--format", random.choice(["text", "json"])]
            for arguments in (
                ["build", source, "--target", target, "--verbose"],
                ["release", source, "--target", target],
                ["import", source, "--out", "imported"],
                ["install", target, "--from", source, "--dry-run"],
                ["install", target, "--from", source],
                ["install", target, "--from", source, "--yes"],
                ["release", source, "--check"],
                ["verify", source, "--target", target],
                ["version", "patch", "--source", source],
                ["doctor"],
                ["status"],
                ["update", "--yes"],
            )
        ),
        ["init", source, "--no-workflow"],
    ]
    results = [portkit(*arguments, cwd=project) for arguments in commands]
    installed = read_output(project)
    results += [portkit("uninstall", *options, cwd=project) for options in (["--dry-run", "--verbose"], ["--yes"])]
    assert not any("No such option" in result.output for result in results)
    return "\n".join(result.output for result in results) + installed


@pytest.mark.parametrize("location", LOCATIONS)
def test_planted_secret_is_in_no_output(tmp_path, temporary_home, location):
    random = Random(location)
    text, random_portion = generate_secret(random, random.choice(list(FORMATS)))
    source, project = write_plugin(tmp_path / "source", LOCATIONS[location](text)), create_project(tmp_path / "project")
    output = run_commands(random, source, project) + read_output(project) + read_output(temporary_home)
    assert random_portion[-16:] not in output


def test_harness_finds_value_that_is_not_secret(tmp_path):
    source = write_plugin(tmp_path / "source", LOCATIONS["skill_body"]("plain-marker"))
    run_commands(Random(0), source, project := create_project(tmp_path / "project"))
    for directory in ("dist", "release", "imported"):
        assert "plain-marker" in read_output(project / directory)


@pytest.mark.parametrize("kind", TOKEN_FORMATS)
def test_secret_in_argument_is_in_no_output(tmp_path, kind):
    text, random_portion = generate_secret(Random(kind), kind)
    files = make_canonical(variables={"value": {"default": ""}, "count": {"default": 1}})
    source, project = write_plugin(tmp_path / "source", files), create_project(tmp_path / "project")
    install = ["install", "claude", "--yes", "--from", source]
    commands = [[*install, "--set", f"{name}={text}"] for name in ("value", "count", text)]
    results = [portkit(*arguments, cwd=project) for arguments in [*commands, ["build", "--target", text], [text]]]
    assert all(result.exit_code for result in results)
    assert random_portion not in "".join(result.output for result in results) + read_output(project)


@pytest.mark.parametrize("is_reachable", [True, False])
@pytest.mark.parametrize("is_marketplace_entry", [True, False])
@pytest.mark.parametrize(
    ("template", "kind"),
    [
        ("https://%s@example.invalid/sample.git", "github"),
        ("https://ci:%s@example.invalid/sample.git", "password"),
        ("git+https://ci:%s@example.invalid/sample.git#main", "password"),
        ("ssh://git:%s@example.invalid/sample.git", "password"),
        ("https://example.invalid/sample.git?private_token=%s", "password"),
        ("https://example.invalid/%s/sample.git", "gitlab"),
        ("https://example.invalid/sample.git#%s", "github"),
    ],
)
def test_secret_in_source_url_is_in_no_output(
    tmp_path, temporary_home, template, kind, is_marketplace_entry, is_reachable
):
    text, random_portion = ("Winter2hunter",) * 2 if kind == "password" else generate_secret(Random(template), kind)
    source, project = write_plugin(tmp_path / "sample", {}), create_project(tmp_path / "project")
    for arguments in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Add"]):
        run_git(source, *arguments)
    location = template % text
    if is_reachable:
        url = location.removeprefix("git+").partition("#")[0]
        write_tree(temporary_home, {".gitconfig": f'[url "{source.as_uri()}"]\ninsteadOf = {url}\n'})
    if is_marketplace_entry:
        index = {"name": "market", "plugins": [{"name": "sample", "source": {"source": "url", "url": location}}]}
        location = write_tree(tmp_path / "market", {".claude-plugin/marketplace.json": json.dumps(index)})
    install = ["install", "claude", "--from", location, "--plugin", "sample", "--verbose"]
    commands = [install, [*install, "--yes"], ["status"], ["update", "--yes"], ["doctor"], ["uninstall", "--dry-run"]]
    results = [portkit(*command, "--format", name, cwd=project) for command in commands for name in ("text", "json")]
    assert random_portion not in "".join(result.output for result in results) + read_output(project)
    if is_reachable and "@" in template and not is_marketplace_entry:
        assert (project / ".claude/commands/ok.md").exists()


def test_secret_in_user_config_is_only_in_private_backup(tmp_path, temporary_home):
    text, random_portion = generate_secret(Random(0), "github")
    source, project = write_plugin(tmp_path / "source", make_server()), create_project(tmp_path / "project")
    config = json.dumps({"mcpServers": {"db": {"command": "mine", "env": {"VALUE": text}}}}, indent=2)
    write_tree(project, {".mcp.json": config})
    install = ["install", "claude", "--from", source, "--yes", "--verbose"]
    commands = [install, [*install, "--force", "--dry-run"], [*install, "--force"], ["status"], ["doctor"]]
    output = "".join(portkit(*command, cwd=project).output for command in commands)
    assert random_portion not in output + read_output(project)
    (backup_directory,) = (temporary_home / ".portkit/backups").iterdir()
    assert list(read_tree(backup_directory).values()) == [config.encode()]
    assert backup_directory.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kind", ["github", "private_key"])
def test_diff_masks_secret_in_edited_file(tmp_path, kind):
    text, random_portion = generate_secret(Random(0), kind)
    source, project = write_plugin(tmp_path / "source", {}), create_project(tmp_path / "project")
    install = ["install", "claude", "--from", source, "--yes"]
    assert portkit(*install, cwd=project).exit_code == 0
    write_tree(project, {".claude/commands/ok.md": f"{text}\n"})
    output = portkit(*install, "--force", "--dry-run", "--verbose", cwd=project).output
    assert "[redacted]" in output
    assert random_portion not in output


def test_allow_secrets_publishes_only_listed_value(tmp_path):
    random = Random(0)
    (allowed, _), (other, _) = generate_secret(random, "google"), generate_secret(random, "google")
    source = write_plugin(tmp_path / "source", make_canonical() | LOCATIONS["skill_body"](allowed))
    result = portkit("build", source, "--target", "claude", "--format", "json", cwd=tmp_path)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["rule"], finding["line"], finding["column"]) == (1, "exposed-secret", 4, 6)

    write_plugin(source, make_canonical(**{"allow-secrets": re.findall(r"sha256:\w+", finding["help"])}))
    assert portkit("build", source, "--target", "claude", "--strict", cwd=tmp_path).exit_code == 0
    assert allowed in read_output(tmp_path / "dist")
    assert portkit("import", "dist/claude/plugins/sample", "--out", "imported", cwd=tmp_path).exit_code == 0

    write_tree(source, {"notes.md": other})
    assert portkit("build", source, "--target", "claude", cwd=tmp_path).exit_code == 1
