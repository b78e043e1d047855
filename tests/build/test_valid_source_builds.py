"""A source that passes `validate --strict` builds for every target."""

import json
import os
from random import Random

import pytest

from portkit.resources import list_target_names
from support import portkit, write_tree

EXAMPLE_COUNT = int(os.environ.get("PORTKIT_SOURCE_EXAMPLES", "60"))

# The names in one group are equal after some client's conversion of case, punctuation, length or directories.
SIMILAR_NAMES = [
    ("a-b", "a_b", "a.b", "A-B", "a b", "a/b", "a--b"),
    ("caf\u00e9", "cafe\u0301", "CAF\u00c9"),
    ("plan", "demo-plan", "general", "demo-general", "help", "demo-help"),
    ("x", "x-command", "x-rule", "x-skill", "demo", "x.md"),
    ("n" * 64, "n" * 65, "n" * 130),
]
# Paths that some target generates.
GENERATED_PATHS = [
    *("PLUGIN.md", "plugin.md", "README.md", "GEMINI.md", "AGENTS.md", "package.json", "plugin.json", "index.js"),
    *("hooks", "hooks/hooks.json", "hooks/portkit_bridge/main.py", "mcp.json", "opencode.json", ".gitattributes"),
    *("commands/x.toml", "agents/x.toml", "agents/x.agent.md", "rules/x.mdc", "skills/x/agents/openai.yaml", "Skills"),
]
FIELD_NAMES = ["model", "tools", "paths", "hooks", "metadata", "skills", "mcpServers", "permission", "color", "custom"]
UNUSUAL_VALUES = [None, "", [], {}, [None], {"a": None}, [1, "a", {}], 2**70, 1.5, True, "\0\x7f\u2028", "'''\\"]


def make_markdown(**fields):
    return f"---\n{json.dumps({'description': 'Does one thing.'} | fields)}\n---\nText.\n"


def generate_fields(random, names):
    options = {
        "targets": random.sample(list_target_names(), 3),
        "overrides": {random.choice(list_target_names()): {"name": random.choice(names)}},
    }
    options |= dict.fromkeys(random.sample(FIELD_NAMES, 4), random.choice(UNUSUAL_VALUES))
    options["overrides"][random.choice(list_target_names())] = {
        random.choice(FIELD_NAMES): random.choice(UNUSUAL_VALUES)
    }
    return {key: value for key, value in options.items() if random.random() < 0.15}


def generate_source(random):
    names = random.choice(SIMILAR_NAMES)
    files = {"plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo.\n"}
    for kind in random.sample(["agents", "skills", "commands", "rules", "servers", "files"], 2):
        servers = {}
        for name in random.sample(names, random.randint(1, 2)):
            fields = generate_fields(random, names)
            if kind == "servers":
                servers[name] = {"command": "serve"} | fields
                files["mcp.yaml"] = json.dumps(servers)
            elif kind == "files":
                files[random.choice(GENERATED_PATHS)] = "{}\n"
            elif kind == "skills":
                files[f"skills/{name}/SKILL.md"] = make_markdown(name=name, **fields)
            else:
                scope = {"paths": ["src/**"]} if kind == "rules" and random.random() < 0.5 else {}
                files[f"{kind}/{name}.md"] = make_markdown(**fields | scope)
    if random.random() < 0.3:
        files["hooks.yaml"] = "Stop: [{hooks: [{command: 'true'}]}]\n"
    return {path: text for path, text in files.items() if not any(other.startswith(f"{path}/") for other in files)}


@pytest.mark.parametrize("seed", range(EXAMPLE_COUNT))
def test_strict_validation_fails_if_build_fails(tmp_path, seed):
    write_tree(tmp_path / "canonical", generate_source(Random(seed)))
    validation, build = portkit("validate", "--strict", cwd=tmp_path), portkit("build", cwd=tmp_path)
    assert validation.exit_code >= build.exit_code, build.output
