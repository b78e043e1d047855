"""An installed script has the module type that it has in its own repository."""

import json
import shutil
import subprocess

import pytest

from portkit.adapters import InstallMethod
from portkit.render.output import InstallContext
from render.helpers import make_component
from support import portkit, write_tree

COMMONJS = "console.log(typeof require('fs').readFileSync)\n"
ES_MODULE = "import { readFileSync } from 'node:fs'\nconsole.log(typeof readFileSync)\n"
STRICT_MODE = "console.log(typeof require === 'undefined' ? 'function' : 'not a module')\n"


@pytest.mark.skipif(not shutil.which("node"), reason="needs node on PATH")
@pytest.mark.parametrize(
    ("target", "method"),
    [("claude", InstallMethod.PROJECT), ("codex", InstallMethod.USER), ("gemini", InstallMethod.USER)],
)
@pytest.mark.parametrize(
    ("script", "package", "host_type"),
    [
        (COMMONJS, None, "module"),
        (COMMONJS, {"name": "demo"}, "module"),
        (ES_MODULE, None, "commonjs"),
        (STRICT_MODE, {"type": "module"}, "commonjs"),
    ],
)
def test_script_ignores_host_package_json(render_files, tmp_path, target, method, script, package, host_type):
    files = {
        "skills/s/SKILL.md": make_component("Start ${CLAUDE_PLUGIN_ROOT}/run."),
        "skills/s/bin/run.js": script,
        "run": f"#!/usr/bin/env node\n{script}",
    }
    files |= {"package.json": json.dumps(package)} if package else {}
    host = write_tree(tmp_path / "host", {"package.json": json.dumps({"type": host_type})})
    output, _ = render_files(target, files, InstallContext(method, host.as_posix(), f"{host.as_posix()}/.client"))
    write_tree(host, {path: file.data for path, file in output.files.items()})
    scripts = [host / path for path in output.files if path.endswith(("/run", "/run.js"))]
    assert {subprocess.run(["node", path], capture_output=True, text=True).stdout for path in scripts} == {"function\n"}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a.mjs", "b.cjs", "skills/s/c.py"], []),
        (["a.js", "skills/s/c.py"], [".portkit/plugins/demo/package.json"]),
        (["skills/s/a.ts"], [".claude/skills/s/package.json"]),
    ],
)
def test_package_json_is_added_only_where_it_has_effect(render_files, paths, expected):
    files = {"skills/s/SKILL.md": make_component("Run a.js, a.mjs or b.cjs."), **dict.fromkeys(paths, "1\n")}
    output, _ = render_files("claude", files, InstallContext(InstallMethod.PROJECT))
    assert sorted(path for path in output.files if path.endswith("package.json")) == expected


def test_import_keeps_module_type_of_marketplace(tmp_path):
    index = {"name": "market", "owner": {"name": "Example"}, "plugins": [{"name": "demo", "source": "./demo"}]}
    files = {
        ".claude-plugin/marketplace.json": json.dumps(index),
        "package.json": json.dumps({"name": "market", "type": "module"}),
        "demo/skills/s/SKILL.md": make_component(),
        "demo/skills/s/run.js": STRICT_MODE,
    }
    assert portkit("import", write_tree(tmp_path / "market", files), "--out", tmp_path / "imported").exit_code == 0
    assert json.loads((tmp_path / "imported/package.json").read_text()) == {"type": "module"}
