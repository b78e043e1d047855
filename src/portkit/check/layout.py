"""Files that are in the plugin, but not at a path from which a client loads them."""

import posixpath
import re
from collections.abc import Iterator

from portkit.check.problem import FixableFinding, get_file_location, is_canonical_plugin, list_bundle_paths
from portkit.content import File
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Kind, Plugin
from portkit.model.paths import PERMISSIONS_FILE

SKILL_NOT_LOADED = DiagnosticRule(
    "skill-not-loaded",
    Severity.WARNING,
    """A file that looks like a skill is not loaded as one.

A skill is `skills/NAME/SKILL.md`, in uppercase and exactly one directory deep. `skill.md` loads on macOS but not on
Linux. A deeper SKILL.md is an ordinary file in Claude Code, while Codex and OpenCode load it as a skill.""",
)
UNINTENDED_COMPONENT = DiagnosticRule(
    "stray-component",
    Severity.WARNING,
    """A README or a notes file is loaded as an agent or a command.

Every Markdown file under agents/ and commands/ is loaded, whatever its name starts with. Such an agent has every tool.
Move the file out of the directory, or give it a `description` if it is intended as a component.""",
)
MISPLACED_FILE = DiagnosticRule(
    "misplaced-file",
    Severity.WARNING,
    """A component is at a path that no client reads.

Only manifests belong in `.claude-plugin/`; agents, commands, skills and hooks go beside that directory. A Markdown file
under agents/ or commands/ is read only if its name ends in `.md`. Permissions and hooks are read only from
permissions.yaml and hooks.yaml.""",
)
MISCASED_PATH = DiagnosticRule(
    "miscased-path",
    Severity.WARNING,
    """A component's file or directory differs from the name that is read only in case, so it is not loaded.

`Hooks.yaml`, `.MCP.json` and `Agents/` are ordinary files and directories to portkit, and to every client on a
case-sensitive filesystem. Rename them in lowercase.""",
)
SYMLINK_AS_TEXT = DiagnosticRule(
    "symlink-as-text",
    Severity.WARNING,
    """A file contains only a relative path, as a symlink does that git checked out with `core.symlinks=false`.

That is the default on Windows. The path would be shipped in place of the content. Run
`git config core.symlinks true` and check the file out again, or replace the symlink by a copy.""",
)
EMPTY_PLUGIN = DiagnosticRule(
    "empty-plugin",
    Severity.WARNING,
    """The plugin has no component, so installing it changes nothing in any client.

Its files may be in a layout that was not detected, or a release step may add them. `--layout` selects a layout, and
`portkit new` adds a component.""",
)
UNPORTABLE_NAME = DiagnosticRule(
    "unportable-file-name",
    Severity.WARNING,
    """A file name is invalid on Windows, so the plugin cannot be checked out or installed there.

No path segment may contain one of `<>:"|?*\\`, end in a dot or a space, or be a device name such as `con`, `nul`, `aux`
or `com1`, with or without an extension.""",
)

_INVALID_ON_WINDOWS = re.compile(r'/(?:(?i:con|prn|aux|nul|com[1-9]|lpt[1-9])[./]|[^/]*(?:[<>:"|?*\\\x00-\x1f]|[. ]/))')
# Matched against the path in lowercase. The group that matches is the portion whose case matters.
_COMPONENT_PATH = re.compile(
    r"((?:hooks|\.?mcp|mcp_config)\.(?:ya?ml|json)|hooks/hooks\.json|\.lsp\.json|\.claude-plugin/plugin\.json)$"
    r"|(agents|commands|rules)/.*\.md(?:\.j2)?$|(skills)/[^/]+/skill\.md(?:\.j2)?$"
)
_IN_MANIFEST_DIRECTORY = re.compile(r"\.claude-plugin/(agents|commands|skills|hooks)/")
_WRONG_EXTENSION = re.compile(r"(?:agents|commands)/.*\.(?:markdown|mdx)|(?:agents|commands|rules)/.*\.(?:MD|Md|mD)")
# In a canonical source, these would lose guards. The keys are in lowercase.
_MISNAMED_FILES = frozendict(
    {f"permission{plural}.{suffix}": PERMISSIONS_FILE for plural in ("", "s") for suffix in ("yaml", "yml", "json")}
    | {f"hook.{suffix}": "hooks.yaml" for suffix in ("yaml", "yml")}
)
_FRONTMATTER_WITH_DESCRIPTION = rb"(?:\xef\xbb\xbf)?---\s*+(?<=\n)(?:.*+\n){0,20}?description:"


# What a plugin can provide without a component.
_FEATURE_KEYS = ("scaffold", "settings", "dependencies", "lspServers", "outputStyles", "workflows", "overrides")
_FEATURE_PATHS = (".lsp.json", "settings.json", "output-styles/", "workflows/", "bin/", "extensions/", "policies/")
_MAX_SYMLINK_LENGTH = 255


def check_layout(plugin: Plugin) -> Iterator[FixableFinding]:
    unloaded_files = list(_check_unloaded_files(plugin))
    if not unloaded_files and _is_empty(plugin):
        hint = "add one with `portkit new`, or select another `--layout`"
        yield FixableFinding(EMPTY_PLUGIN, plugin.get_location(), plugin.name, "has no components", hint)
    yield from _check_symlinks(plugin)
    yield from unloaded_files
    for path in (*plugin.files, *(component.path for component in plugin.components)):
        if _INVALID_ON_WINDOWS.search(f"/{path}/"):
            yield FixableFinding(
                UNPORTABLE_NAME, get_file_location(plugin, path), path, "is not a valid path on Windows", "rename it"
            )
    for component in plugin.components:
        is_documentation = component.path.rpartition("/")[2].lower().startswith(("_", "readme.", "changelog."))
        if is_documentation and component.kind in (Kind.AGENT, Kind.COMMAND) and "description" not in component.fields:
            text = f"is loaded as one of the {component.kind}s"
            yield FixableFinding(
                UNINTENDED_COMPONENT, component.get_location(), component.path, text, "move it out of the directory"
            )


def _is_empty(plugin: Plugin) -> bool:
    has_feature = plugin.permissions or any(map(plugin.fields.get, _FEATURE_KEYS))
    return not (plugin.all_components or has_feature or any(path.startswith(_FEATURE_PATHS) for path in plugin.files))


def _check_symlinks(plugin: Plugin) -> Iterator[FixableFinding]:
    texts = [
        (component.path, component.body)
        for component in plugin.components
        if len(component.body) <= _MAX_SYMLINK_LENGTH and not component.fields
    ]
    texts += (
        (path, file.content.decode(errors="replace"))
        for path, file in plugin.files.items()
        if isinstance(file.content, bytes) and len(file.content) <= _MAX_SYMLINK_LENGTH
    )
    # git writes the symlink's target without a final newline.
    candidates = [(path, text) for path, text in texts if text and "\n" not in text]
    known_paths = list_bundle_paths(plugin) - {"."} if candidates else set()
    for path, text in candidates:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
        is_sibling = "." in text and target != path and target in known_paths
        if is_sibling or re.fullmatch(r"(?:\.\./)++[\w.@/-]++", text):
            message, hint = f"contains only the path `{text}`", "check it out as a symlink, or replace it by a copy"
            yield FixableFinding(SYMLINK_AS_TEXT, get_file_location(plugin, path), path, message, hint)


def _check_unloaded_files(plugin: Plugin) -> Iterator[FixableFinding]:
    skills = plugin.get_components(Kind.SKILL)
    skill_names = {skill.path.split("/")[1] for skill in skills}
    skill_sources = {skill.fields.path for skill in skills}
    for path, file in plugin.files.items():
        if path.startswith("skills/") and (hint := _get_skill_hint(path, file, skill_names)):
            if (location := get_file_location(plugin, path)).path not in skill_sources:
                yield FixableFinding(SKILL_NOT_LOADED, location, path, "is not loaded as a skill", hint)
        elif miscased := _find_miscased_prefix(path):
            hint = f"rename `{miscased}` to `{miscased.lower()}`"
            yield FixableFinding(MISCASED_PATH, get_file_location(plugin, path), path, "is not loaded", hint)
        elif _IN_MANIFEST_DIRECTORY.match(path):
            hint = "move its directory up a level"
            yield FixableFinding(MISPLACED_FILE, get_file_location(plugin, path), path, "is not loaded", hint)
        elif _WRONG_EXTENSION.fullmatch(path):
            yield FixableFinding(
                MISPLACED_FILE, get_file_location(plugin, path), path, "is not loaded", "end its name in `.md`"
            )
        elif (name := _MISNAMED_FILES.get(path.lower())) and is_canonical_plugin(plugin):
            location = get_file_location(plugin, path)
            yield FixableFinding(MISPLACED_FILE, location, path, "is not loaded", f"rename it to `{name}`")


def _find_miscased_prefix(path: str) -> str | None:
    match = _COMPONENT_PATH.match(path.lower())
    prefix = match and path[: match.end(match.lastindex or 0)]
    return prefix if prefix and not prefix.islower() else None


def _get_skill_hint(path: str, file: File, skill_names: set[str]) -> str | None:
    """Return how to make the file at `path`, under skills/, a skill, or None if it does not look like one."""
    _, *directories, name = path.split("/")
    if not directories:
        has_frontmatter = name.endswith(".md") and re.match(
            _FRONTMATTER_WITH_DESCRIPTION, next(file.read_chunks(), b"")
        )
        return "move it to skills/NAME/SKILL.md" if has_frontmatter else None
    if name.lower() not in ("skill.md", "skills.md", "skill.md.j2"):
        return None
    if len(directories) == 1:
        return None if directories[0] in skill_names or name.startswith("SKILL.md") else "rename it to SKILL.md"
    if name != "SKILL.md":
        return None
    if directories[0] in skill_names:
        return "move its directory directly under skills/, or rename the file: some clients do load it"
    return "move its directory directly under skills/"
