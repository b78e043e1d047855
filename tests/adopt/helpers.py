import json
import os
from pathlib import Path

from portkit.adapters import InstallMethod
from portkit.install.existing_files import scan_existing_files
from portkit.install.root import InstallRoot
from portkit.load_model.declarations import Category
from portkit.load_model.evaluation import predict_category
from portkit.load_model.items import Session
from support import portkit


def create_markdown(body, **fields):
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()) + f"---\n{body}\n"


def create_skill(directory, body="Fill the form."):
    return {
        f"{directory}/SKILL.md": create_markdown(body, name=directory.rpartition("/")[2], description="Handles it.")
    }


def create_hooks(command, event="PreToolUse"):
    return {event: [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}


def run_json(project, *args, status=0):
    result = portkit(*args, "--format", "json", cwd=project)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def adopt_project(project, *args, status=0):
    """Return the ids of the rules that `adopt` reports."""
    return [finding["rule"] for finding in run_json(project, "adopt", "--yes", *args, status=status)["findings"]]


def list_loaded_items(project, client, *categories, directory=""):
    files = scan_existing_files(InstallRoot(InstallMethod.PROJECT, project, Path(os.devnull)))
    items = (item for category in categories for item in predict_category(files, client, category, Session(directory)))
    return [item for item in items if item.is_loaded]


def read_instructions(project, client, directory=""):
    """Return the text of the instruction files and rule files that the load model predicts for `client`."""
    items = list_loaded_items(project, client, Category.INSTRUCTIONS, Category.RULES, directory=directory)
    return "\n".join(item.value for item in items)
