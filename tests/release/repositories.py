"""Small plugins in git repositories."""

import json

from portkit import git
from support import portkit, write_tree

AGENT = "---\ndescription: Reviews code.\ntools: [Read]\n---\nReview.\n"
PLUGIN_FILES = {
    "canonical/plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo.\nexclude: [drafts]\n",
    "canonical/agents/reviewer.md": AGENT,
    "canonical/commands/greet.md": "---\ndescription: Greets.\n---\nSay hello.\n",
    "canonical/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up.\n---\nRun tidy.sh.\n",
    "canonical/skills/tidy/tidy.sh": "#!/bin/sh\necho tidy\n",
}
MARKETPLACE_FILES = {"canonical/marketplace.yaml": "name: shop\nowner: {name: Shop}\n"} | {
    f"canonical/plugins/{name}/{path}": text
    for name in ("one", "two")
    for path, text in {"plugin.yaml": f"name: {name}\nversion: 1.0.0\n", "agents/a.md": AGENT}.items()
}


def run_git(root, *args):
    return git.read_output("-c", "user.name=Test", "-c", "user.email=test@example.invalid", *args, cwd=root)


def run_portkit(root, *args):
    result = portkit(*args, cwd=root)
    assert result.exit_code == 0, result.output
    return result


def get_error_rules(root, *args):
    """Return the rule ids of the errors that a command reports."""
    result = portkit(*args, "--format", "json", cwd=root)
    found = {each["rule"] for each in json.loads(result.stdout)["findings"] if each["severity"] == "error"}
    assert result.exit_code == bool(found)
    return found


def commit_build(root, *tags):
    run_portkit(root, "build")
    run_git(root, "add", "--all")
    run_git(root, "commit", "--message", "Work")
    for tag in tags:
        run_git(root, "tag", "--annotate", "--message", tag, tag)


def create_repository(root, files, *tags):
    run_git(write_tree(root, files), "init", "--initial-branch=main")
    commit_build(root, *tags)
    return root
