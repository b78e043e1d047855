"""Benchmark inputs: generated plugins and projects, and any Claude Code plugin with its components multiplied."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

WORDS = "check the each file before a change and report what failed with its line so that tests stay green".split()  # noqa: SIM905


def generate_plugin(root: Path, component_count: int, name: str = "generated") -> Path:
    """Half skills, each with a reference file, and the rest agents and commands; bodies of about 4 KB."""
    generator = random.Random(f"{name} {component_count}")

    def generate_text(line_count: int) -> str:
        return "".join(" ".join(generator.choices(WORDS, k=14)) + ".\n" for _ in range(line_count))

    guard = {"type": "command", "command": 'sh "${CLAUDE_PLUGIN_ROOT}/scripts/guard.sh"'}
    files = {
        ".claude-plugin/plugin.json": json.dumps(
            {
                "name": name,
                "version": "1.0.0",
                "description": "A benchmark input.",
                "author": {"name": "portkit"},
            }
        ),
        "hooks/hooks.json": json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}}),
        "scripts/guard.sh": "#!/bin/sh\nexit 0\n",
    }
    for number in range(component_count):
        header = f"---\nname: component-{number}\ndescription: {generate_text(1)}"
        if number % 2:
            files[f"skills/component-{number}/SKILL.md"] = f"{header}---\n{generate_text(60)}"
            files[f"skills/component-{number}/references/more.md"] = generate_text(60)
        elif number % 4:
            files[f"commands/component-{number}.md"] = f"{header}---\n{generate_text(60)}Work on $ARGUMENTS.\n"
        else:
            files[f"agents/component-{number}.md"] = (
                f"{header}tools: Read, Grep, Bash\nmodel: sonnet\n---\n{generate_text(60)}"
            )
    return write_files(root, files)


def generate_marketplace(root: Path, plugin_count: int, component_count: int) -> list[str]:
    """Return the plugins' names. They all use the same names for their components."""
    names = [f"plugin-{number}" for number in range(plugin_count)]
    for name in names:
        generate_plugin(root / "plugins" / name, component_count, name)
    entries = [{"name": name, "source": f"./plugins/{name}"} for name in names]
    index = {"name": "generated", "owner": {"name": "portkit"}, "plugins": entries}
    write_files(root, {".claude-plugin/marketplace.json": json.dumps(index)})
    return names


def generate_monorepo(root: Path, file_count: int) -> None:
    """A git repository whose workspace has one package for each 100 files, in directories of 10."""
    files = {"package.json": '{"workspaces": ["packages/*"]}', ".gitignore": "node_modules/\n*.log\n"}
    for number in range(file_count):
        name = f"src/module-{number % 100 // 10}/file-{number % 10}.ts" if number % 100 else "package.json"
        files[f"packages/package-{number // 100}/{name}"] = "{}\n"
    write_files(root, files)
    for arguments in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=root, check=True)


def write_files(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    return root


def multiply_plugin(plugin: Path, root: Path, factor: int) -> Path:
    """Copy the plugin, with each agent, command and skill `factor` times. Each copy has its own name and text."""
    shutil.copytree(plugin, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    originals = [*root.glob("agents/*.md"), *root.glob("commands/*.md"), *root.glob("skills/*/SKILL.md")]
    for original in originals:
        text = original.read_text("utf-8")
        for number in range(1, factor):
            if original.name == "SKILL.md":
                copy = Path(shutil.copytree(original.parent, f"{original.parent}-{number}"), original.name)
            else:
                copy = original.with_stem(f"{original.stem}-{number}")
            renamed = re.sub(r"(?m)^name: *([\w-]+)", rf"name: \1-{number}", text, count=1)
            copy.write_text(f"{renamed}\nCopy {number}.\n", "utf-8")
    manifest = root / ".claude-plugin/plugin.json"
    if factor > 1 and manifest.exists():  # An `agents` list would exclude the copies.
        fields = json.loads(manifest.read_bytes())
        manifest.write_text(json.dumps({key: value for key, value in fields.items() if key != "agents"}), "utf-8")
    return root
