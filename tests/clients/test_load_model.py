"""Each client loads exactly what its load model predicts."""

import re
from collections import Counter
from copy import replace
from pathlib import Path

import pytest

from clients.marker_project import MARKER, SUBDIRECTORY, MarkerProject
from clients.required import CORE_CLIENTS, require_clients
from portkit.adapters import InstallMethod
from portkit.install.existing_files import scan_existing_files
from portkit.install.root import InstallRoot
from portkit.load_model.declarations import Category, Duplicates, Scope
from portkit.load_model.evaluation import predict_items
from portkit.load_model.items import Session, Status
from portkit.verify.drivers import DRIVERS
from portkit.verify.scratch import Scratch

pytestmark = pytest.mark.client

# A client sends or runs each loaded copy of these, so the number of occurrences is compared too.
COUNTED_CATEGORIES = (Category.INSTRUCTIONS, Category.RULES, Category.HOOKS)
# These clients do not show commands to the model.
CLIENTS_WITH_COMMAND_LISTING = ("gemini", "opencode")


def observe_markers(project, session, skill_names):
    """Return the markers that the model receives, that hooks and servers log, and that the command listing shows."""
    driver = DRIVERS[project.client]
    options = {"directory": session.directory, "is_trusted": session.is_trusted}
    project.log.write_text("")
    # Codex shows no descriptions, and injects the body of each skill that the prompt names.
    prompt = " ".join(["Begin.", *(f"${name}" for name in skill_names if project.client == "codex")])
    run = project.scratch.start_client(project.client, replace(driver.build_prompt_launch(prompt), **options))
    assert run.main.requests, run.process.summary
    markers = Counter(MARKER.findall(run.main.requests[-1].text + project.log.read_text()))
    if has_command_listing(project, session):
        launch = driver.build_listing_launches([])[0]  # A further one lists skills.
        output = project.scratch.start_client(project.client, replace(launch, **options)).process.stdout
        # Gemini CLI lists the commands that have lost their name under a prefixed one.
        output = re.sub(r"/(workspace\.|user\.|native[.:])\S+ .*", "", output)
        markers.update({marker for marker in MARKER.findall(output) if get_category(project, marker) == "commands"})
    return markers


def has_command_listing(project, session):
    return project.client in CLIENTS_WITH_COMMAND_LISTING and session.is_trusted


def get_category(project, marker):
    return project.descriptions[marker][0].split()[0]


def find_differences(project, session):
    root = InstallRoot(InstallMethod.PROJECT, project.scratch.project, project.scratch.home)
    items = predict_items(scan_existing_files(root), project.client, session)
    predicted = Counter(marker for item in items if item.is_loaded for marker in set(MARKER.findall(str(item.value))))
    observed = observe_markers(project, session, {item.name for item in items if item.category is Category.SKILLS})
    assert observed
    unpredictable = {
        marker
        for item in items
        if item.status is Status.AMBIGUOUS and project.model.sections[item.category].duplicates is Duplicates.ARBITRARY
        for marker in MARKER.findall(item.value)
    }
    differences = []
    for marker in sorted({*predicted, *observed} - unpredictable):
        category = get_category(project, marker)
        if category == "commands" and project.client in CLIENTS_WITH_COMMAND_LISTING and not session.is_trusted:
            continue
        observed_count = observed[marker] if category in COUNTED_CATEGORIES else min(observed[marker], 1)
        if observed_count != predicted[marker]:
            paths = ", ".join(project.descriptions[marker])
            differences.append(f"{session[:2]}: {paths}: predicted {predicted[marker]}, observed {observed_count}")
    return differences


@pytest.fixture(params=CORE_CLIENTS)
def project(request):
    require_clients(request.param)
    with Scratch() as scratch:
        scratch.commit_project()
        yield MarkerProject(scratch, request.param)


def test_paths_and_precedence_in_each_session(project):
    project.add_every_path()
    project.add_duplicates()
    project.install_plugin()
    sessions = [
        Session(directory, is_trusted, is_approved=is_trusted)
        for is_trusted in (False, True)
        for directory in ("", SUBDIRECTORY)
    ]
    differences = [difference for session in sessions for difference in find_differences(project, session)]
    assert not differences, "\n".join(differences)


def test_fallback_files_imports_and_settings(project):
    """The files that shadow others exist only in the subdirectory. Each disabling or redirecting setting is set."""
    preferred_names = {
        path.rpartition("/")[2]
        for section in project.model.sections.values()
        for source in section.sources
        for path in (*source.paths[:-1], *source.unless_exists)
    }
    project.add_every_path(excluded_names=preferred_names)
    directory = project.scratch.project
    for index, (path, _) in enumerate(project.list_locations(Category.INSTRUCTIONS)):
        if path.exists() and path.parent == directory:
            project.add_item(Category.INSTRUCTIONS, directory / f"docs/imported{index}.md")
            project.add_item(Category.INSTRUCTIONS, directory / f"docs/quoted{index}.md")
            path.write_text(f"{path.read_text()}\n@docs/imported{index}.md\n\n`@docs/quoted{index}.md`\n")
    project.add_item(Category.INSTRUCTIONS, directory / "LISTED.md")
    settings = [source for source in project.model.settings if source.scope is Scope.PROJECT]
    for section in project.model.sections.values():
        values = [
            (source.listed_by, ["LISTED.md"]) for source in section.sources if source.listed_by and not source.listed_in
        ]
        for keys, value in (*values, *section.disabled_by):
            for key in reversed(keys):
                value = {key: value}
            project.merge_config(directory / settings[-1].paths[0], value)
    differences = [*find_differences(project, Session()), *find_differences(project, Session(SUBDIRECTORY))]
    assert not differences, "\n".join(differences)


def test_symlinks_reserved_names_and_size_limit(project):
    directory = project.scratch.project
    project.add_item(Category.INSTRUCTIONS, directory / "AGENTS.md")
    project.add_item(Category.SKILLS, directory / ".agents/skills/*/SKILL.md")
    for name in ("CLAUDE.md", "GEMINI.md"):
        (directory / name).symlink_to("AGENTS.md")
    for path, _ in project.list_locations(Category.SKILLS):
        skills_directory = Path(str(path).partition("/*")[0])
        if skills_directory.is_relative_to(directory) and not skills_directory.exists():
            skills_directory.parent.mkdir(exist_ok=True)
            skills_directory.symlink_to(directory / ".agents/skills")
    agent_path, _ = project.list_locations(Category.AGENTS)[0]
    for name in project.model.get_builtin_names(Category.AGENTS):
        project.add_item(Category.AGENTS, agent_path, name=name)
    # Gemini CLI may print its command listing before it has loaded the skills.
    if project.model.sections[Category.COMMANDS].shadowed_by and project.client not in CLIENTS_WITH_COMMAND_LISTING:
        for category in (Category.SKILLS, Category.COMMANDS):
            project.add_item(category, project.list_locations(category)[0][0], name="contested")
    if limit := project.model.sections[Category.INSTRUCTIONS].max_project_bytes:
        with (directory / "AGENTS.md").open("a") as stream:
            for name in ("within", "beyond"):
                marker = project.create_marker()
                project.descriptions[marker].append(f"instructions block {name} the limit")
                text = "x" * (limit // 2)
                stream.write(f"<!-- portkit:begin {name} -->\n{text}\n{marker}\n<!-- portkit:end {name} -->\n")
    differences = find_differences(project, Session())
    assert not differences, "\n".join(differences)
