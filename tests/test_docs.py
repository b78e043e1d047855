"""The docs' tables are current, their links resolve, and their examples run."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY

PACKAGE = REPOSITORY / "src/portkit"
ARCHITECTURE_PAGE = REPOSITORY / "docs/architecture.md"
GENERATE = runpy.run_path(str(REPOSITORY / "docs/generate.py"))
each_page = pytest.mark.parametrize("page", GENERATE["PAGES"], ids=lambda page: page.name)


@each_page
def test_generated_tables_are_current(page):
    text = page.read_text("utf-8")
    assert GENERATE["regenerate_tables"](text) == text, "run `python docs/generate.py`"


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*GENERATE["PAGES"], REPOSITORY / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked_page = page.parent / path if path else page
        assert linked_page.exists(), path
        assert not anchor or anchor in list_anchors(linked_page), f"{path}#{anchor}"


def test_architecture_page_names_existing_paths():
    paths = set(re.findall(r"`([\w./-]+(?:/[\w.-]*|\.py|\.toml))`", ARCHITECTURE_PAGE.read_text("utf-8")))
    paths -= {"adapters/NAME/adapter.yaml", ".clients/bin"}  # The reader creates these.
    assert "render/fields.py" in paths
    assert [path for path in paths if not (PACKAGE / path).exists() and not (REPOSITORY / path).exists()] == []


def test_architecture_page_names_every_top_level_module():
    modules = [f"{path.parent.name}/" for path in PACKAGE.glob("*/__init__.py")]
    modules += [path.name for path in PACKAGE.glob("[!_]*.py")]
    text = ARCHITECTURE_PAGE.read_text("utf-8")
    assert [module for module in modules if f"`{module}`" not in text] == []


def test_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (REPOSITORY / "README.md").read_text("utf-8")))
    assert listed == {page.name for page in REPOSITORY.glob("docs/*.md")}


def read_examples(page):
    return re.findall(r"(?s)<!-- tested -->\n```\w+\n(.*?)```", (REPOSITORY / page).read_text("utf-8"))


def run_shell_example(script, directory):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=directory, env=env, stdin=subprocess.DEVNULL, check=True)


def test_team_example_runs(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Use tabs.\n")
    run_shell_example(read_examples("README.md")[0], tmp_path)
    assert re.search(r"(?s)Use tabs.*Run the tests", (tmp_path / "AGENTS.md").read_text())


def test_author_examples_run(tmp_path):
    run_shell_example(read_examples("README.md")[1], tmp_path)
    assert (tmp_path / "my-plugin/.cursor/rules/style.mdc").exists()
    subprocess.run([sys.executable, "-c", read_examples("docs/api.md")[0]], cwd=tmp_path / "my-plugin", check=True)


def test_team_guide_runs(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Use tabs.\n")
    run_shell_example("".join(read_examples("docs/team-guide.md")), tmp_path)
    assert list(tmp_path.glob(".*/skills/release-notes/SKILL.md"))


def test_author_guide_runs(tmp_path):
    identity = "".join(
        f"export GIT_{role}_NAME=test GIT_{role}_EMAIL=test@example.com\n" for role in ("AUTHOR", "COMMITTER")
    )
    run_shell_example(identity + "".join(read_examples("docs/author-guide.md")), tmp_path)
    assert (tmp_path / "my-plugin/release/my-plugin-0.2.0-codex.zip").exists()
