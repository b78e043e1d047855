"""A bundle or an install has the files that its components need, and no others."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from portkit import api
from portkit.adapters import InstallMethod
from portkit.clients import render_plugin
from portkit.findings import FatalError, Report
from portkit.footprint import index
from portkit.render.output import InstallContext
from portkit.resources import list_target_names
from portkit.targets import list_bundle_targets
from render.helpers import make_component
from support import write_tree

ROOT = "${CLAUDE_PLUGIN_ROOT}"
PROJECT = InstallContext(InstallMethod.PROJECT)
GENERATED_PATHS = {".claude-plugin/plugin.json", ".gitattributes"}
RUNTIME_FILES = {
    "data/a.json": "{}",
    "data/b.json": "{}",
    "docs/agents.md": "",
    "README.md": "",
    "tools/release.sh": "",
}
DEVELOPMENT_FILES = {"tests/a.sh": "", ".github/workflows/ci.yml": "", "tools/a.test.js": "", "data/AGENTS.md": ""}
DATA = {"data/a.json", "data/b.json"}
SHELL_DIRECTORY = 'DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\n'


def make_hooks(command):
    return json.dumps({"Stop": [{"hooks": [{"type": "command", "command": command}]}]})


@pytest.fixture
def list_root(render_files):
    """Return a function that lists the source files in the installed root of a plugin that has `files` and others."""

    def list_root_paths(files, manifest="", target="claude"):
        output, _ = render_files(target, RUNTIME_FILES | DEVELOPMENT_FILES | files, PROJECT, manifest)
        return {path.split("/", 3)[3] for path in output.files if "/plugins/" in path} - GENERATED_PATHS

    return list_root_paths


@pytest.mark.parametrize(
    ("filename", "script", "expected"),
    [
        ("a.sh", "exit 0\n# See tools/release.sh\n", set()),
        ("a.sh", 'grep -q "tests/" "$CLAUDE_PROJECT_DIR/README.md" CLAUDE.md', set()),
        ("a.sh", '[ -n "${CLAUDE_PLUGIN_ROOT:-}" ] && cat "$CLAUDE_PLUGIN_ROOT"/data/a.json', {"data/a.json"}),
        ("a.sh", 'source "$(dirname "$0")/b.sh"', {"run/b.sh"}),
        ("a.sh", SHELL_DIRECTORY + 'TOP="$(cd "$DIR/.." && pwd)"\ncat "${TOP}/data/a.json"', {"data/a.json"}),
        ("a.sh", SHELL_DIRECTORY + 'cat "$DIR/../data/$1.json"', DATA),
        ("a.sh", SHELL_DIRECTORY + 'exec "$DIR/$1"', {"run/b.sh", "run/b.mjs", "run/b.py"}),
        ("a.sh", f'sh "{ROOT}/tests/a.sh"', {"tests/a.sh"}),
        ("a.sh", 'ls "${DATA:-$CLAUDE_PLUGIN_ROOT/data}"', DATA),
        ("a.sh", 'cat "${FILE:-data/a.json}"', {"data/a.json"}),
        ("a.sh", 'cat "$CLAUDE_PLUGIN_ROOT/data/${NAME:-a}.json"', DATA),
        ("a.sh", 'case $1 in\n  * ) cat "$CLAUDE_PLUGIN_ROOT/data/a.json";;\nesac', {"data/a.json"}),
        ("a.cjs", "run(`cat ${path.join(__dirname, '../data/a.json')}`)", {"data/a.json"}),
        ("a.mjs", "import { b } from './b.mjs'", {"run/b.mjs"}),
        ("a.mjs", "await import(`../data/${name}.json`)", DATA),
        ("a.cjs", "require('../data/' + name)", DATA),
        ("a.cjs", "read(path.join(__dirname, '..', 'data', 'a.json'))", {"data/a.json"}),
        ("a.cjs", "read(path.join(process.env.CLAUDE_PLUGIN_ROOT,\n  'data', name))", DATA),
        ("a.py", "import json, b", {"run/b.py"}),
        ("a.py", "from b import c", {"run/b.py"}),
        ("a.py", "open(os.path.join(os.environ['CLAUDE_PLUGIN_ROOT'], 'data', 'a.json'))", {"data/a.json"}),
        ("a.py", "open(Path(__file__).parent / '..' / 'data' / name)", DATA),
        ("a.ps1", r"Get-Content $PSScriptRoot\..\data\a.json", {"data/a.json"}),
    ],
)
def test_script_references_are_followed(list_root, filename, script, expected):
    siblings = dict.fromkeys(["run/b.sh", "run/b.mjs", "run/b.py"], "")
    files = {"hooks.yaml": make_hooks(f'"{ROOT}/run/{filename}"'), f"run/{filename}": script}
    assert list_root(files | siblings) == {f"run/{filename}", *expected}


@pytest.mark.parametrize(
    ("filename", "script"),
    [
        ("a.sh", f'find "{ROOT}" -name "*.md"'),
        ("a.sh", f'cat "{ROOT}/$1"'),
        ("a.sh", 'cd "$(dirname "$0")/.."'),
        ("a.sh", 'TOP=$(dirname "$(dirname "$(readlink -f "$0")")")'),
        ("a.sh", SHELL_DIRECTORY + 'export TOP="$DIR/.."'),
        ("a.sh", SHELL_DIRECTORY + 'TOP="$DIR/.."\nls "$TOP"'),
        ("a.sh", SHELL_DIRECTORY + 'TOP="$DIR/.."\nexport TOP'),
        ("a.sh", 'TOP="${CLAUDE_PLUGIN_ROOT%/}"'),
        ("a.cjs", "read(`${__dirname}/../${name}`)"),
        ("a.mjs", "const root = new URL('..', import.meta.url)"),
        ("a.cjs", "const here = __dirname\nconst root = path.dirname(here)"),
        ("a.cjs", "const { CLAUDE_PLUGIN_ROOT } = process.env"),
        ("a.py", "root = Path(__file__).resolve().parents[1]"),
        ("a.py", "root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))"),
        ("a", b"\x7fELF\0\0"),
    ],
)
def test_computed_root_keeps_all_but_development_files(list_root, filename, script):
    files = {f"run/{filename}": script, "agents/a.md": make_component()}
    assert list_root(files | {"hooks.yaml": make_hooks(f'"{ROOT}/run/{filename}"')}) == {*files, *RUNTIME_FILES}


def test_whole_root_includes_referenced_development_file(list_root):
    files = {"hooks.yaml": make_hooks(f'cd "{ROOT}"'), "tools/release.sh": f'sh "{ROOT}/tests/a.sh"'}
    assert list_root(files) == {*RUNTIME_FILES, "tests/a.sh"}


def test_variable_of_sourced_script_keeps_its_directory(list_root):
    files = {"run/a.sh": '. "$(dirname "$0")/b.sh"\nls "$DATA"', "run/b.sh": SHELL_DIRECTORY + 'DATA="$DIR/../data"\n'}
    assert list_root(files | {"hooks.yaml": make_hooks(f"sh {ROOT}/run/a.sh")}) == {*files, *DATA}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Update README.md, CLAUDE.md and docs/ and run tests/a.sh. See skills/s/SKILL.md.", set()),
        ("See [it](notes.md), and [that](../s/notes.md).", set()),
        (f"Run `{ROOT}/tools/release.sh`.", {"tools/release.sh"}),
        ("Run ../../tools/release.sh on @data/a.json", {"tools/release.sh", "data/a.json"}),
        (f"Read {ROOT}/data/<name>.json", DATA),
        ("Read data/a.json.", {"data/a.json"}),
        (f'Read "{ROOT}/my notes.md"', {"my notes.md", "docs/agents.md"}),
        ("See [it](../../my%20notes.md#top).", {"my notes.md", "docs/agents.md"}),
        (f"Read {ROOT}/skills/s/notes.md", {"skills/s/notes.md", "skills/s/SKILL.md"}),
    ],
)
def test_body_references_are_followed(list_root, body, expected):
    files = {"skills/s/SKILL.md": make_component(body), "skills/s/notes.md": "", "my notes.md": "[a](docs/agents.md)"}
    assert list_root(files) == expected


@pytest.mark.parametrize(
    "server",
    [
        {"command": "node", "args": [f"{ROOT}/server/main.js"]},
        {"command": "node", "args": ["./server/main.js"]},
        {"command": "sh", "env": {"SERVER": f"{ROOT}/server"}},
    ],
)
def test_server_keeps_its_package(list_root, server):
    files = {"server/main.js": "require('./lib')", "server/lib/index.js": "", "package.json": '{"main": "entry.js"}'}
    files |= {"entry.js": "", "node_modules/a/index.js": ""}
    paths = list_root(files | {"mcp.yaml": json.dumps({"lookup": server})})
    assert paths - {".portkit-bridge/launch_server.cjs"} == set(files)


def test_skills_only_plugin_installs_only_its_license_in_the_root(render_files):
    files = {"skills/s/SKILL.md": make_component(), "skills/s/a.py": "Path(__file__).parents[2]", "LICENSE": ""}
    output, _ = render_files("claude", files | RUNTIME_FILES, PROJECT)
    expected = {".claude/skills/s/SKILL.md", ".claude/skills/s/a.py", ".portkit/plugins/demo/LICENSE"}
    assert set(output.files) == expected


@pytest.mark.parametrize("frontmatter", [f"allowed-tools: Bash({ROOT}/tools/release.sh)", "setup: [tools/release.sh]"])
def test_frontmatter_references_are_followed(list_root, frontmatter):
    skill = f"---\ndescription: Works\n{frontmatter}\n---\nWork.\n"
    assert list_root({"skills/s/SKILL.md": skill}) == {"tools/release.sh"}


def test_compiled_source_keeps_its_module(list_root):
    files = dict.fromkeys(["app/go.mod", "app/cmd/main.go", "app/internal/a.go"], "")
    assert list_root(files | {"hooks.yaml": make_hooks(f"go run {ROOT}/app/cmd/main.go")}) == set(files)


def test_files_key_is_an_allow_list(render_files):
    script = f'cat "{ROOT}/$1" "{ROOT}/data/a.json" "{ROOT}/data/b.json"'
    files = {"hooks.yaml": make_hooks(f"sh {ROOT}/run/a.sh"), "run/a.sh": script, "LICENSE": "", "bin/tool": ""}
    files |= {"skills/s/SKILL.md": make_component(), "skills/s/notes.md": ""}
    output, report = render_files("claude", RUNTIME_FILES | files, manifest="files: [run/, data/a.json]")
    expected = {*files, "data/a.json", "README.md"} - {"hooks.yaml"}
    assert output.files.keys() & {*RUNTIME_FILES, *files} == expected
    assert [each.subject for each in report.findings if each.rule.id == "unlisted-file"] == ["data/b.json"]


def test_include_key_forces_inclusion(list_root):
    files = {"agents/a.md": make_component(), "tests/a.sh": "cat ../data/a.json"}
    assert list_root(files, "include: [tests/]") == {"tests/a.sh", "data/a.json"}


def test_linked_contributor_instructions_are_renamed(render_files):
    files = {"skills/s/SKILL.md": make_component("See [it](../../AGENTS.md)."), "AGENTS.md": "", "CLAUDE.md": ""}
    output, _ = render_files("claude", files, PROJECT)
    assert [path for path in output.files if "AGENTS" in path or "CLAUDE" in path] == [
        ".portkit/plugins/demo/AGENTS.md.orig"
    ]
    assert b"(../../../.portkit/plugins/demo/AGENTS.md.orig)" in output.files[".claude/skills/s/SKILL.md"].data


def test_instructions_template_keeps_its_name(list_root):
    files = {"hooks.yaml": make_hooks(f'cp -r "{ROOT}/templates/$1" .'), "templates/web/CLAUDE.md": ""}
    assert list_root(files) == {"templates/web/CLAUDE.md"}


def test_loaded_root_keeps_what_the_client_loads(list_root):
    files = {"skills/s/SKILL.md": make_component(), "skills/s/a.txt": "", "bin/tool": "", "settings.json": "{}"}
    assert list_root(files, target="antigravity") - {"plugin.json"} == set(files)


@pytest.mark.parametrize("target", list_bundle_targets())
def test_bundle_has_only_needed_files(render_files, target):
    files = {"skills/s/SKILL.md": make_component(f"Run {ROOT}/tools/release.sh"), "LICENSE": "", "logo.png": ""}
    manifest = f"overrides: {{{target}: {{logo: ./logo.png}}}}"
    output, _ = render_files(target, files | RUNTIME_FILES | DEVELOPMENT_FILES, manifest=manifest)
    candidates = {"LICENSE", "logo.png", *RUNTIME_FILES, *DEVELOPMENT_FILES}
    copied = {path for path in candidates if any(each.endswith(path) for each in output.files)}
    assert copied == {"LICENSE", "README.md", "logo.png", "tools/release.sh"}


@pytest.mark.parametrize(
    ("filename", "script", "expected"),
    [
        ("a.py", "here = Path(__file__).parent\nout = cwd.parent.parent.parent / 'data' / name", set()),
        ("a.py", "here = Path(__file__).parent\ntop = (\n    here.parent\n    .parent\n)", set(RUNTIME_FILES)),
        ("a.py", "def get_path():\n    return Path(__file__)\n\ntop = get_path().parents[2]", set(RUNTIME_FILES)),
        ("a.sh", SHELL_DIRECTORY + 'p=$(dirname "$(dirname "$1")")\ncase $p in */../*) exit;; esac', set()),
        ("a.sh", SHELL_DIRECTORY + 'cat "$DIR/../../data/a.json"', {"data/a.json"}),
        ("a.sh", SHELL_DIRECTORY + 'DATA="$DIR/../../data"', DATA),
        ("a.mjs", "import {\n  a,\n} from '../../data/a.json'", {"data/a.json"}),
        ("a.cjs", "read(path.join(\n  __dirname,\n  '..', '..',\n  'data', 'a.json'))", {"data/a.json"}),
    ],
)
def test_skill_script_leaves_its_skill_only_from_its_own_location(render_files, filename, script, expected):
    files = {"skills/s/SKILL.md": make_component(), f"skills/s/{filename}": script}
    output, _ = render_files("claude", files | RUNTIME_FILES)
    assert output.files.keys() & RUNTIME_FILES.keys() == {"README.md", *expected}


def test_build_lists_unbundled_files_and_writes_to_output_setting(tmp_path, monkeypatch):
    files = {"plugin.yaml": "name: demo\noutput: bundles", "agents/a.md": make_component(), **RUNTIME_FILES}
    monkeypatch.chdir(write_tree(tmp_path / "demo", files))
    assert api.build(".", targets=["claude"]).written
    build = api.build(".", targets=["claude"], check=True)
    assert build.unbundled_paths == {"demo": sorted(RUNTIME_FILES.keys() - {"README.md"})}
    assert [finding.rule.id for finding in build.report.findings] == ["not-bundled"]
    assert Path("bundles/claude/plugins/demo/agents/a.md").is_file()


@pytest.mark.parametrize("output", ["../elsewhere", ".git/hooks"])
def test_output_setting_is_confined(tmp_path, monkeypatch, output):
    monkeypatch.chdir(write_tree(tmp_path / "demo", {"plugin.yaml": f"name: demo\noutput: {output}"}))
    with pytest.raises(FatalError):
        api.build(".")
    assert not Path(output).exists()


def test_file_is_scanned_once_for_all_targets(tmp_path, monkeypatch):
    scanned_texts, scan_script = [], index.scan_script
    monkeypatch.setattr(index, "scan_script", lambda text: scanned_texts.append(text) or scan_script(text))
    files = {"plugin.yaml": "name: demo", "hooks.yaml": make_hooks(f"sh {ROOT}/a.sh"), "a.sh": "exit 0"}
    source, _ = api.load(write_tree(tmp_path / "demo", files))
    for target in list_target_names():
        render_plugin(source.plugins[0], target, Report(), PROJECT)
    assert scanned_texts == ["exit 0"]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("run/a", {"run/a": "#!/bin/sh", "run/a.cmd": r'node "%~dp0\..\lib\a.js"', "lib/a.js": "", "run/a.ps1": ""}),
        ("run/a.sh", {"run/a.sh": "", "run/a.bat": ""}),
        ("run/a.py", {"run/a.py": "from core.a import b", "src/core/a.py": "", "src/core/a.sql": ""}),
        ("run/a.ts", {"run/a.ts": "", "tsconfig.json": '{"compilerOptions": {"baseUrl": "src"}}', "src/a.ts": ""}),
        ("run/a.ts", {"run/a.ts": "", "tsconfig.json": '{"paths": {"@/*": ["src/*"]}}', "src/a.ts": ""}),
        ("run/a.js", {"run/a.js": "", "jsconfig.json": '{"baseUrl": "a", "paths": {"b": ["../lib"]}}', "lib/a.js": ""}),
        ("run/a.yaml", {"run/a.yaml": "rules_dir: sets\r\nname: other", "run/sets/a.txt": ""}),
        ("run/compose.yaml", {"run/compose.yaml": "services:\n  a:\n    build: .\n", "run/Dockerfile": ""}),
    ],
)
def test_files_that_a_runtime_loads_implicitly_are_kept(list_root, command, files):
    paths = list_root(files | {"hooks.yaml": make_hooks(f'run "{ROOT}/{command}"'), "other/a.txt": ""})
    assert paths - {"package.json"} == set(files)


@pytest.mark.parametrize("settings", [{"cwd": "server"}, {"overrides": {"codex": {"cwd": "server"}}}])
def test_relative_cwd_of_server_is_kept(list_root, settings):
    files = {"mcp.yaml": json.dumps({"lookup": {"command": "make"} | settings}), "server/Makefile": ""}
    assert list_root(files, target="codex") == {"server/Makefile"}


@pytest.mark.parametrize(
    ("filename", "script"),
    [
        ("a.py", "def get_root(path):\n    return path.parents[2]\n\nroot = get_root(Path(__file__))"),
        ("a.py", "root = next(each for each in Path(__file__).parents if (each / 'data').is_dir())"),
        ("a.py", "top = Path(__file__)\nwhile not is_root(top):\n    top = top.parent"),
        (
            "a.cjs",
            "function findRoot(top) {\n  while (!isRoot(top))\n    top = path.dirname(top)\n}\nfindRoot(__dirname)",
        ),
        ("a.sh", 'top=$(dirname "$0")\nuntil [ -d "$top/data" ]; do\n  top="$(dirname "$top")"\ndone'),
    ],
)
def test_skill_script_that_searches_upward_keeps_the_root(render_files, filename, script):
    files = {"skills/s/SKILL.md": make_component(), f"skills/s/{filename}": script}
    output, _ = render_files("claude", files | RUNTIME_FILES)
    assert output.files.keys() >= RUNTIME_FILES.keys()


@pytest.mark.parametrize("command", [f'make -C "{ROOT}" check', f'npm --prefix "{ROOT}" run check:all'])
@pytest.mark.parametrize("prefix", ["", "\ufeff"])
def test_recipe_that_a_hook_runs_keeps_its_development_files(list_root, command, prefix):
    package = json.dumps({"scripts": {"check:all": "sh tests/a.sh", "test": "sh tests/b.sh"}})
    files = {"Makefile": "check:\n\tsh tests/a.sh\n", "package.json": prefix + package, "tests/b.sh": ""}
    paths = list_root(files | {"hooks.yaml": make_hooks(command)})
    assert {path for path in paths if path.startswith("tests/")} == {"tests/a.sh"}


@pytest.mark.parametrize("other_names", [[], [f"other-{number}.txt" for number in range(100)], ["(a).txt", "q"]])
def test_bundle_follows_each_word_that_names_a_root_file(render_files, other_names):
    body = "😀 See\u00a0notes/a.txt, (agents/team/*.json) and\n../../b.txt."
    expected = {"notes/a.txt", "agents/team/roles.json", "b.txt"}
    files = {"skills/s/SKILL.md": make_component(body=body), "agents/team/lead.md": make_component()}
    output, _ = render_files("claude", files | dict.fromkeys([*expected, "notes/c.txt", *other_names], ""))
    assert output.files.keys() & {*expected, "notes/c.txt", *other_names} == expected


def test_footprint_is_independent_of_hash_seed(tmp_path):
    """A document's links count until a script needs the whole root, so the order of visits matters."""
    files = {"plugin.yaml": "name: demo\n", "hooks.yaml": make_hooks(f'sh "{ROOT}/run.sh"')}
    for name in "abcdef":
        files |= {f"{name}.md": f"Run `{ROOT}/tests/{name}.sh`.", f"tests/{name}.sh": ""}
    files["root.sh"] = f'ls "{ROOT}"'
    files["run.sh"] = "".join(f'cat "{ROOT}/{path}"\n' for path in files if "/" not in path and "yaml" not in path)
    write_tree(tmp_path / "demo", files)
    listings = set()
    for seed in "1234":
        command = [sys.executable, "-m", "portkit", "build", "demo", "--target", "claude", "--out", seed]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        listings.add(frozenset(path.name for path in (tmp_path / seed).rglob("*.sh")))
    assert len(listings) == 1
    assert "root.sh" in listings.pop()
