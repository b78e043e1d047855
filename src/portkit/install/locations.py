"""The paths that an install may access. A receipt or a symlink in a cloned repository is untrusted input."""

import os
import posixpath
from collections.abc import Container, Iterable, Mapping
from functools import cached_property

from portkit.adapters import Form, InstallMethod, load_adapter
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.install.root import STATE_DIRECTORY, InstallRoot
from portkit.render.output import InstallContext
from portkit.render.paths import resolve_install_paths
from portkit.resources import PROJECT_ADAPTERS, list_builtin_target_names
lazy from portkit.install.adapter_consent import list_approved_paths
lazy from portkit.install.nested_rules import is_nested_instruction_path

OUT_OF_BOUNDS = DiagnosticRule(
    "out-of-bounds",
    Severity.ERROR,
    "portkit writes and removes files only at the paths that a target's adapter lists. In a project this also applies "
    "after resolving symlinks, since a receipt or a link may come from someone else's commit. Nothing was changed.",
)


def get_scaffold_directory(plugin: str) -> str:
    """Return the directory with a copy of each scaffold file as first written."""
    return f"{STATE_DIRECTORY}/scaffold/{plugin}"


class Locations:
    """The relative paths that some targets use for one plugin. `config_directories` applies at user scope.

    `paths` has all of them, `roots` the plugin's own directories, and `hooks` the files that may register hooks. The
    paths of alternative destinations are included, unless `used_paths` is given and lacks them.
    """

    def __init__(
        self,
        root: InstallRoot,
        plugin: str,
        targets: Iterable[str],
        config_directories: Mapping[str, str],
        used_paths: Container[str] | None = None,
    ) -> None:
        self._used_paths = used_paths
        self.root, self.plugin = root, plugin
        self.paths = {get_scaffold_directory(plugin)}
        self.roots: set[str] = set()
        self.hooks: set[str] = set()
        self._exclusive_files: set[str] = set()
        self._project_targets: list[str] = []
        for target in targets:
            if target in PROJECT_ADAPTERS:
                self._add_project_target(target)
            self._add_target(target, root.get_posix_path(config_directories.get(target, "")))
        self._directory_prefixes = tuple(f"{name}/" for name in sorted(self.paths, key=len))

    def _add_project_target(self, target: str) -> None:
        if self.root.install_method is not InstallMethod.PROJECT:
            message = f"{target} is defined by this project's adapter, so it has no user scope"
            raise FatalError(OUT_OF_BOUNDS, None, message, "install it with --scope project")
        self._project_targets.append(target)
        previous_paths = set(list_approved_paths(self.root, target)).difference(PROJECT_ADAPTERS[target].paths)
        self.paths |= {path.replace("{plugin}", self.plugin) for path in previous_paths}

    def _add_target(self, target: str, config_directory: str) -> None:
        adapter, install_context = (
            load_adapter(target),
            InstallContext(self.root.install_method, self.root.home.as_posix(), config_directory),
        )
        paths = resolve_install_paths(adapter, install_context, self.plugin)
        configs = {self.root.get_relative_path(path) for path in (paths.hooks, *paths.extra_paths) if path}
        component_paths = (
            paths.root,
            paths.agents,
            paths.skills,
            paths.commands,
            paths.rules,
            paths.servers,
            paths.settings,
        )
        self.paths |= configs | {self.root.get_relative_path(path) for path in component_paths if path}
        self.roots.add(self.root.get_relative_path(paths.root))
        self.hooks |= configs
        for destination in (
            destination
            for destinations in paths.alternative_destinations.values()
            for destination in destinations
            if destination.path
        ):
            name = self.root.get_relative_path(destination.path)
            if self._used_paths is None or name in self._used_paths:
                (self._exclusive_files if destination.form is Form.IMPORTED else self.paths).add(name)
        templates = adapter.install_methods[install_context.install_method]
        pairs = zip((templates.hooks, *templates.extra_paths), (paths.hooks, *paths.extra_paths), strict=True)
        self._exclusive_files |= {
            self.root.get_relative_path(path) for template, path in pairs if "{plugin}" in template
        }

    def can_own_file(self, name: str) -> bool:
        """Whether the plugin may own the whole of this file."""
        return is_normalized_path(name) and (name.startswith(self._directory_prefixes) or name in self._exclusive_files)

    def get_install_directory(self, name: str) -> str:
        """Return the outermost install directory that contains `name`, or else `name`."""
        return next((prefix[:-1] for prefix in self._directory_prefixes if name.startswith(prefix)), name)

    def require_allowed(self, files: Iterable[str], shared: Iterable[str], location: Location | None = None) -> None:
        """Reject paths that no target uses. `shared` are the files in which the plugin has entries or a block."""
        rejected = [
            name
            for name in files
            if not self.can_own_file(name) and not self.can_own_file(self.root.get_relative_path(name))
        ]
        for name in (*rejected, *(name for name in shared if not self._can_share_file(name))):
            message = f"{self.plugin} names {name}, which is outside the install paths of its targets"
            hint = "restore the receipt from version control, or remove that line"
            if self._project_targets:
                hint += (
                    f"; if the adapter of {self._project_targets[0]} had that path, uninstall with that version first"
                )
            raise FatalError(OUT_OF_BOUNDS, location, message, hint)

    def _can_share_file(self, name: str) -> bool:
        is_project = self.root.install_method is InstallMethod.PROJECT
        return self.root.get_relative_path(name) in self.paths or (is_project and is_nested_instruction_path(name))

    def require_client_path(self, name: str, real_path: str) -> None:
        """In a project, a symlink may only lead to another client's path, as `.claude/skills` often does."""
        if self.root.install_method is InstallMethod.PROJECT:
            resolved_name = require_inside(self.root, name, real_path)
            if not f"{resolved_name}/".startswith(self._client_prefixes):
                raise _create_path_error(self.root, name, f"to {resolved_name}, which is not a client's directory")

    @cached_property
    def _client_prefixes(self) -> tuple[str, ...]:
        loaded = (
            name
            for target in list_builtin_target_names()
            for name in load_adapter(target).install_methods[InstallMethod.PROJECT].also_loaded_paths
        )
        locations = Locations(self.root, self.plugin, list_builtin_target_names(), {})
        return tuple(f"{name}/" for name in (*locations.paths, *locations._exclusive_files, *loaded))


def is_normalized_path(name: str) -> bool:
    return name == posixpath.normpath(name) and not name.startswith("../") and "\\" not in name and "\0" not in name


def require_inside(root: InstallRoot, name: str, real_path: str = "") -> str:
    """Return `name` with symlinks resolved, or reject it if it leaves the project. User scope trusts symlinks."""
    if root.install_method is InstallMethod.USER:
        return name
    path, prefix = real_path or os.path.realpath(root.get_absolute_path(name)), root.real_prefix
    if not os.path.normcase(path + os.sep).startswith(os.path.normcase(prefix)):
        raise _create_path_error(root, name, "out of the project")
    segments = path[len(prefix) :].split(os.sep)
    if ".git" in (segment.casefold().rstrip(". ") for segment in segments):
        raise _create_path_error(root, name, "into .git")
    return "/".join(segments) or "."


def get_state_path(root: InstallRoot, name: str) -> str:
    """Return the path of one of portkit's own files. In a project, it must not involve a symlink."""
    if require_inside(root, name) != name:
        raise _create_path_error(root, name, "to another file")
    return root.get_absolute_path(name)


def _create_path_error(root: InstallRoot, name: str, destination: str) -> FatalError:
    hint = "if a symlink is the cause, replace it with a regular file or a directory, or use --scope user"
    return FatalError(OUT_OF_BOUNDS, Location(root.get_display_path(name)), f"this path leads {destination}", hint)
