"""A hook that works in the plugin's repository finds its files in an install, which has only the needed ones."""

import json
import os
import shutil
import subprocess

import pytest

from support import write_tree

ROOT = '"${CLAUDE_PLUGIN_ROOT}"'
SHELL, PYTHON, NODE = f"sh {ROOT}/run/a.sh", f"python3 {ROOT}/run/a.py", f"node {ROOT}/run/a.js"
PRINT_SHELL, PRINT_PYTHON, PRINT_NODE = "echo ok\n", "print('ok')\n", "console.log('ok')\n"
SHELL_DIRECTORY = 'DIR="$(cd -- "$(dirname -- "$0")" >/dev/null 2>&1 && pwd)"\n'
PYTHON_HEADER = "import os, sys\nfrom pathlib import Path\n"
NODE_HEADER = "const fs = require('fs'), path = require('path')\n"
DATA = {"config/deny.txt": "ok\n"}


def create_shell_case(script, files=DATA):
    return SHELL, {"run/a.sh": script, **files}


def create_python_case(script, files=DATA):
    return PYTHON, {"run/a.py": PYTHON_HEADER + script, **files}


def create_node_case(script, files=DATA):
    return NODE, {"run/a.js": NODE_HEADER + script, **files}


CASES = {
    "shell directory of fragments": create_shell_case(
        'for f in "$(dirname "$0")"/../checks.d/*; do . "$f"; done', {"checks.d/10 first": PRINT_SHELL}
    ),
    "shell sibling directory": create_shell_case(SHELL_DIRECTORY + 'find "$DIR/../config" -type f -exec cat {} +'),
    "shell dotfile in root": create_shell_case(SHELL_DIRECTORY + 'cat "$DIR/../.denied"', {".denied": "ok"}),
    "shell glob in root": create_shell_case(SHELL_DIRECTORY + 'cat "$DIR"/../*.list', {"a.list": "ok"}),
    "shell suffix removal": create_shell_case(
        SHELL_DIRECTORY + 'TOP="${DIR%/run}"\ncat "$TOP"/*.list', {"a.list": "ok"}
    ),
    "shell own path in variable": create_shell_case(
        'self="$0"\nfor f in "$(dirname "$self")"/*.part; do . "$f"; done', {"run/b.part": PRINT_SHELL}
    ),
    "shell cd": create_shell_case('cd "$(dirname "$0")"\ncd ..\ncd config\ncat *'),
    "shell variable of caller": create_shell_case(
        'DIR="$(dirname "$0")"\n. "$DIR/common"', {"run/common": 'cd "$DIR/../config" && cat *', **DATA}
    ),
    "shell library without suffix": create_shell_case(
        '. "$(dirname "$0")/common"', {"run/common": 'cd "$(dirname "$0")/.." && cd config && cat *', **DATA}
    ),
    "shell spaces and non-ASCII": create_shell_case(
        '. "$(dirname "$0")/../mes règles/vérifier ça.sh"', {"mes règles/vérifier ça.sh": PRINT_SHELL, "mes": ""}
    ),
    "shell script in client directory": (f"cd {ROOT} && sh .github/guard.sh", {".github/guard.sh": PRINT_SHELL}),
    "python package": create_python_case(
        "from lib import b", {"run/lib/b.py": "from .sub import c", "run/lib/sub/c.py": PRINT_PYTHON}
    ),
    "python sys.path": create_python_case(
        "sys.path.insert(0, str(Path(__file__).parent.parent / 'src'))\nimport b", {"src/b.py": PRINT_PYTHON}
    ),
    "python computed import": create_python_case("__import__('b' + 'c')", {"run/bc.py": PRINT_PYTHON}),
    "python importlib": create_python_case(
        "import importlib\nimportlib.import_module('checks.' + 'b')", {"run/checks/b.py": PRINT_PYTHON}
    ),
    "python module": (f"PYTHONPATH={ROOT}/src python3 -m app", {"src/app/__main__.py": PRINT_PYTHON}),
    "python directory from other module": create_python_case(
        "from paths import HERE\nprint(next((HERE.parent / 'config').iterdir()).read_text())",
        {"run/paths.py": PYTHON_HEADER + "HERE = Path(__file__).parent", **DATA},
    ),
    "python path split": create_python_case(
        "top = os.path.split(os.path.split(__file__)[0])[0]\nprint(next(Path(top).glob('*.list')).read_text())",
        {"a.list": "ok"},
    ),
    "python short root variable": create_python_case(
        "print(next(Path(os.environ['PLUGIN_ROOT']).glob('*.list')).read_text())", {"a.list": "ok"}
    ),
    "node directory index": create_node_case(
        "require('../lib')", {"lib/index.js": "require('./b')", "lib/b.js": PRINT_NODE}
    ),
    "node JSON without suffix": create_node_case(
        "console.log(require('../config'))", {"config.json": '"ok"', "config/other.txt": ""}
    ),
    "node subpath import": create_node_case(
        "import('#b')", {"package.json": '{"imports": {"#b": "./src/b.mjs"}}', "src/b.mjs": PRINT_NODE}
    ),
    "node template literal": create_node_case(
        "const here = __dirname, d = `${here}/../config`\n"
        "for (const f of fs.readdirSync(d)) console.log(fs.readFileSync(path.join(d, f), 'utf8'))"
    ),
    "node argv": create_node_case(
        "const d = path.dirname(process.argv[1])\nfor (const f of fs.readdirSync(d)) require(path.join(d, f))",
        {"run/b.js": PRINT_NODE},
    ),
    "node directory from other module": create_node_case(
        "const d = path.join(path.dirname(require('./paths').here), 'config')\n"
        "for (const f of fs.readdirSync(d)) console.log(fs.readFileSync(path.join(d, f), 'utf8'))",
        {"run/paths.js": "exports.here = __dirname", **DATA},
    ),
    "node TypeScript": (
        f"node {ROOT}/run/a.ts",
        {"run/a.ts": "import '../src/b.ts'", "src/b.ts": PRINT_NODE, "package.json": '{"type": "module"}'},
    ),
    "node package script": (
        f"cd {ROOT}/server && node --run start",
        {"server/package.json": '{"scripts": {"start": "node ../lib/b.js"}}', "lib/b.js": PRINT_NODE},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_hook_finds_its_files_after_install(run, project, tmp_path, case):
    command, files = CASES[case]
    if "node " in command and not shutil.which("node"):
        pytest.skip("requires Node.js")
    hooks = json.dumps({"Stop": [{"hooks": [{"type": "command", "command": command}]}]})
    source = write_tree(tmp_path / "demo", {"plugin.yaml": "name: demo", "hooks.yaml": hooks, **files})
    run("install", "claude", "--from", source, "--yes")
    for root in (source, project / ".portkit/plugins/demo"):
        environment = os.environ | dict.fromkeys(["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"], str(root))
        process = subprocess.run(["sh", "-c", command], cwd=project, env=environment, capture_output=True, text=True)
        assert (root, process.stdout.strip(), process.stderr) == (root, "ok", "")


SKILL_HEADER = "---\ndescription: Works\n---\n"
SKILL_CASES = {
    "through own directory": ("sh ${CLAUDE_SKILL_DIR}/../../scripts/a.sh", {"scripts/a.sh": PRINT_SHELL}),
    "through unrelated directory": (f"sh {ROOT}/lib/../scripts/a.sh", {"scripts/a.sh": PRINT_SHELL, "lib/b": ""}),
    "parent link": ("sh ../../scripts/a.sh", {"scripts/a.sh": 'cat "${0%/*}/../config/deny.txt"', **DATA}),
    "non-ASCII parent link": ("cat ../../règles/été.txt", {"règles/été.txt": "ok"}),
    "quoted parent link with spaces": ('cat "../../my rules/a b.txt"', {"my rules/a b.txt": "ok"}),
    "other skill": ("tail -1 ../t/SKILL.md", {"skills/t/SKILL.md": SKILL_HEADER + "ok"}),
    "other skill by variable": (
        "tail -1 ${CLAUDE_SKILL_DIR}/../t/SKILL.md",
        {"skills/t/SKILL.md": SKILL_HEADER + "ok"},
    ),
    "library in root": (
        "python3 ${CLAUDE_SKILL_DIR}/a.py",
        {
            "skills/s/a.py": PYTHON_HEADER
            + "sys.path.append(str(Path(__file__).resolve().parents[2] / 'lib'))\nimport b",
            "lib/b.py": PRINT_PYTHON,
        },
    ),
}


@pytest.mark.parametrize("case", SKILL_CASES)
def test_command_in_skill_finds_its_files_after_install(run, project, tmp_path, case):
    command, files = SKILL_CASES[case]
    files = {"plugin.yaml": "name: demo", "skills/s/SKILL.md": SKILL_HEADER + command, **files}
    run("install", "codex", "--from", write_tree(tmp_path / "demo", files), "--yes")
    (skill,) = project.glob(".*/skills/s/SKILL.md")
    command = skill.read_text().splitlines()[-1]
    directory = project if ".portkit/" in command and "../.portkit/" not in command else skill.parent
    process = subprocess.run(["sh", "-c", command], cwd=directory, capture_output=True, text=True)
    assert (process.stdout.strip(), process.stderr) == ("ok", ""), command


def test_encoded_link_leads_to_installed_file(run, project, tmp_path):
    files = {"skills/s/SKILL.md": SKILL_HEADER + "[a](../../my%20rules/a%20b.md#top)", "my rules/a b.md": "ok"}
    run("install", "claude", "--from", write_tree(tmp_path / "demo", {"plugin.yaml": "name: demo", **files}), "--yes")
    path = "../../../.portkit/plugins/demo/my%20rules/a%20b.md"
    assert f"({path}#top)" in (project / ".claude/skills/s/SKILL.md").read_text()
    assert (project / ".claude/skills/s" / path.replace("%20", " ")).read_text() == "ok"
