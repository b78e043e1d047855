import json
import subprocess
from pathlib import Path


def create_plugin_files(name="sample", version="1.0.0", script="guard"):
    """Return a plugin with one component of each kind. `script` is the name of its hook's script."""
    handler = {"type": "command", "command": f'sh "${{CLAUDE_PLUGIN_ROOT}}/scripts/{script}.sh"'}
    server = {"command": "python3", "args": ["-m", name, version], "env": {"HOST": "https://example.com"}}
    return {
        "plugin.yaml": json.dumps({"name": name, "version": version, "description": "A sample"}),
        "agents/scout.md": f"---\nname: scout\ndescription: Looks around\n---\nLook, as {name} {version}.\n",
        "skills/tidy/SKILL.md": f"---\nname: tidy\ndescription: Tidies\n---\nTidy as {name} does.\n",
        f"rules/{name}.md": f"Follow {name} {version}.\n",
        "hooks.yaml": json.dumps({"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}),
        f"scripts/{script}.sh": f"#!/bin/sh\n# {version}\nexit 0\n",
        "mcp.yaml": json.dumps({"lookup": server}),
    }


def take_snapshot(root):
    """Return every file, directory and symlink below `root`, with bytes and mode. Any run may write to the cache."""
    paths = (path for path in Path(root).rglob("*") if {".git", ".cache"}.isdisjoint(path.relative_to(root).parts))
    return {
        path.relative_to(root).as_posix(): (
            path.readlink()
            if path.is_symlink()
            else None
            if path.is_dir()
            else (path.read_bytes(), path.stat().st_mode)
        )
        for path in paths
    }


def git(*args, cwd):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *args], cwd=cwd, check=True, capture_output=True, text=True).stdout.strip()
