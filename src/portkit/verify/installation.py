"""Installs a plugin into a workspace: into the project, with the client's installer, or unedited for Claude Code."""

import shutil
from collections.abc import Sequence
from copy import replace
from pathlib import Path

from msgspec import Struct

from portkit import configure
from portkit.adapters import InstallMethod, load_adapter
from portkit.build.tree import render_tree
from portkit.content import File
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change
from portkit.findings import Finding, Report, Severity
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.model import Kind, Plugin, Source
from portkit.render.names import format_name
from portkit.render.output import Output
from portkit.verify.drivers import DRIVERS
from portkit.verify.scratch import ExecutionError, Scratch

REFERENCE_CLIENT = "claude"
_PROJECT_FILES = (".mcp.json", "CLAUDE.md")


class Installation(Struct, frozen=True):
    """`root` has the plugin's support files. The client puts `prefix` before the name of each component.

    `client_options` are added to the client's command line.
    """

    workspace: Scratch
    plugin: Plugin
    output: Output
    root: Path
    method: InstallMethod = InstallMethod.PROJECT
    findings: Sequence[Finding] = ()
    prefix: str = ""
    client_options: Sequence[str] = ()

    @property
    def has_all_files(self) -> bool:
        directory = self.workspace.project if self.method is InstallMethod.PROJECT else self.root
        return all((directory / path).exists() for path in self.output.files)

    def get_invocation_name(self, name: str, *kinds: Kind) -> str:
        """Return the client's name for the component `name` of the first of `kinds` that has one."""
        keys = ((kind, name) for kind in kinds)
        return self.prefix + next((self.output.names[key] for key in keys if key in self.output.names), name)

    def find_skill_file(self, name: str) -> str:
        """Return the path of the SKILL.md that the client lists as `name`, or "" if there is none."""
        suffix = f"/{name.removeprefix(self.prefix)}/SKILL.md"
        if self.method is InstallMethod.BUNDLE:  # The client's installer has copied it.
            return str(next(self.workspace.home.rglob(f"skills{suffix}"), ""))
        paths = (self.workspace.project / path for path in self.output.files if path.endswith(suffix))
        return str(next((path for path in paths if not path.is_relative_to(self.root)), ""))


def write_files(directory: Path, files: dict[str, File]) -> None:
    apply_changes(Change(str(directory / path), None, file) for path, file in files.items())


def install_plugin(
    workspace: Scratch, source: Source, plugin: Plugin, target: str, method: InstallMethod
) -> Installation:
    # Only the scripted model is available.
    plugin = replace(plugin, fields=plugin.fields.merge_data({"models": {}}))
    if method is InstallMethod.BUNDLE:
        return _install_bundle(workspace, replace(source, plugins=(plugin,), remote=()), target)
    report = Report()
    (desired,) = install_plugins(InstallRoot(method, workspace.project, workspace.home), [plugin], [target], report)
    _require_no_errors(report)
    workspace.commit_project()
    root = workspace.project / load_adapter(target).install_methods[method].root.format(plugin=plugin.name)
    return Installation(workspace, plugin, desired.outputs[0], root, method, report.findings)


def _install_bundle(workspace: Scratch, source: Source, target: str) -> Installation:
    (plugin,), report, directory = source.plugins, Report(), workspace.root / "dist"
    tree, (output,) = render_tree(source, target, report)
    _require_no_errors(report)
    write_files(directory, tree)
    workspace.commit_project()
    plugin = configure.select_components(plugin).plugin  # A bundle has the default of every group.
    name, marketplace = output.names[Kind.PLUGIN, plugin.name], load_adapter(target).marketplace
    if marketplace:
        workspace.add_bundle(target, directory, name, format_name(source.name, marketplace.name))
    else:
        workspace.add_bundle(target, directory, plugin.name)
    prefix = f"{name}:" if DRIVERS[target].PREFIXES_BUNDLE_NAMES else ""
    root = directory / "plugins" / plugin.name
    return Installation(workspace, plugin, output, root, InstallMethod.BUNDLE, report.findings, prefix)


def install_reference(workspace: Scratch, source: Source, plugin: Plugin) -> Installation:
    """Give Claude Code a copy of the author's files. If it cannot load their layout, it gets portkit's bundle."""
    if source.is_canonical or source.native_target not in (None, REFERENCE_CLIENT):
        return install_plugin(workspace, source, plugin, REFERENCE_CLIENT, InstallMethod.BUNDLE)
    original, output = Path(plugin.root).resolve(), Output(plugin.name, REFERENCE_CLIENT)
    if source.is_project:
        project = original.parent if original.name == ".claude" else original
        for name in (".claude", *_PROJECT_FILES):
            _copy_path(project / name, workspace.project / name)
        workspace.commit_project()
        return Installation(workspace, plugin, output, workspace.project / ".claude")
    root = workspace.root / "plugins" / plugin.name
    _copy_path(original, root)
    workspace.commit_project()
    return Installation(
        workspace, plugin, output, root, prefix=f"{plugin.name}:", client_options=[f"--plugin-dir={root}"]
    )


def _copy_path(source: Path, destination: Path) -> None:
    """Symlinks stay symlinks, so that nothing outside the source is copied."""
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    elif source.is_file() and not destination.exists():
        shutil.copy(source, destination, follow_symlinks=False)


def _require_no_errors(report: Report) -> None:
    if errors := [finding.message for finding in report.findings if finding.rule.severity is Severity.ERROR]:
        raise ExecutionError(f"the install failed: {'; '.join(errors)}")
