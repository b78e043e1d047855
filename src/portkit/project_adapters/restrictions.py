"""What the schemas allow in a built-in adapter, but not in a project's. The data already matches its schema.

Keys are allow-listed, so that a new key of the schema stays unavailable until it is known to be safe.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from string import Formatter
from typing import Any

from portkit.fields import Keys
from portkit.install.root import MANIFEST_NAME, STATE_DIRECTORY
from portkit.project_adapters.patterns import find_pattern_problem
from portkit.read.violations import SchemaViolation

type Data = Mapping[str, Any]
type Violations = Iterator[SchemaViolation]

_ADAPTER_KEYS = """name title executable config_directory install_methods support components bundle tools other_tools
    mcp_tool glossary command_prefix model_ids limits reserved_path_patterns builtin_agents builtin_commands
    config_defaults""".split()  # noqa: SIM905
_PATH_KEYS = ("agents", "skills", "commands", "rules", "servers", "manifest")
_ROOT_KEYS = ("prompt_plugin_root", "mcp_plugin_root")
_METHOD_KEYS = (
    *(*_PATH_KEYS, *_ROOT_KEYS, "root", "loads_plugin_root", "namespaced", "components"),
    *("alternative_destinations", "manual_steps"),
)
_COMPONENT_KEYS = """name converted_name file format body_key fields copied copy_all allow_unknown prompt tools defaults
    accepted_values avoids_command_names as_skill skill_copy uses_skill_names name_field name_key
    prefixes_builtin_names fork_fields fork_agents delivery activation_fields globs table transports variable
    variable_defaults expands_local_variables expands_bare_variables expands_shell_syntax reference_pattern options
    starts_in_plugin_root""".split()  # noqa: SIM905
_CATEGORIES = ("instructions", "rules", "skills", "commands", "agents", "servers")
_SOURCE_KEYS = ("path", "first_of", "unless_exists", "search", "requires", "table", "imports", "skips_hidden")
_ROOTS = frozendict(bundle="", project=f"{STATE_DIRECTORY}/plugins/{{plugin}}")

# ASCII only, and no final dot: some filesystems ignore certain characters, and would take another name for `.git`.
_SEGMENT = re.compile(r"[A-Za-z0-9_.-]{0,99}[A-Za-z0-9_-]")
_RESERVED_SEGMENTS = (".git", ".gitattributes", ".gitignore", ".gitmodules", STATE_DIRECTORY, MANIFEST_NAME)
_MAX_SEGMENT_COUNT = 8
_MAX_SOURCE_COUNT = 16


def list_install_paths(adapter: Data) -> list[str]:
    """Return the files and directories that a project install may write, apart from the plugin's own directory."""
    method = adapter["install_methods"]["project"]
    return sorted({path for _, path in _iterate_paths(method, ()) if not path.startswith("{root}/")})


def check_adapter(adapter: Data, name: str) -> Violations:
    yield from _check_keys(adapter, (), _ADAPTER_KEYS)
    if adapter["name"] != name:
        yield SchemaViolation(("name",), "differs from the name of its directory", f"write `name: {name}`")
    if not (adapter["title"].isprintable() and 0 < len(adapter["title"]) <= 60):
        yield SchemaViolation(("title",), "must be one line of at most 60 characters", "shorten it")
    yield from _check_path(adapter["config_directory"], ("config_directory",))
    if not str(adapter["support"]["hook"]).startswith("dropped: "):
        yield SchemaViolation(("support", "hook"), "a project's adapter has no hooks", "write `dropped: REASON`")

    yield from _check_keys(adapter["install_methods"], ("install_methods",), _ROOTS)
    for method_name, root in _ROOTS.items():
        if method := adapter["install_methods"].get(method_name):
            yield from _check_method(method, ("install_methods", method_name), root)
    yield from _check_components(adapter["components"], ("components",))

    bundle = adapter.get("bundle", {})
    yield from _check_keys(bundle, ("bundle",), ("install_commands", "missing_kinds"))
    for index, command in enumerate(bundle.get("install_commands", ())):
        yield from _check_template(command, ("bundle", "install_commands", index), "bundle", "plugin")
    yield from _check_template(adapter.get("mcp_tool", ""), ("mcp_tool",), "server", "tool")
    yield from _check_pattern(adapter.get("model_ids", ""), ("model_ids",), max_repetitions=1)
    for index, pattern in enumerate(adapter.get("reserved_path_patterns", ())):
        yield from _check_pattern(pattern, ("reserved_path_patterns", index), max_repetitions=1)
    for key, limit in adapter.get("limits", {}).items():
        if limit < 64:
            yield SchemaViolation(("limits", key), "must be at least 64", "increase it")


def check_load_model(load_model: Data) -> Violations:
    yield from _check_keys(load_model, (), ("settings", *_CATEGORIES))
    yield from _check_sources(load_model.get("settings", []), ("settings",))
    for category in filter(load_model.__contains__, _CATEGORIES):
        section = load_model[category]
        yield from _check_keys(section, (category,), section.keys() - {"plugin_name"})
        yield from _check_sources(section["sources"], (category, "sources"))


def _check_sources(sources: list[str | Data], keys: Keys) -> Violations:
    if len(sources) > _MAX_SOURCE_COUNT:
        yield SchemaViolation(keys, f"has more than {_MAX_SOURCE_COUNT} items", "remove some")
    for index, source in enumerate(sources):
        data: Data = {"path": source} if isinstance(source, str) else source
        yield from _check_keys(data, (*keys, index), _SOURCE_KEYS)
        for glob in filter(None, [data.get("path"), *data.get("first_of", ()), *data.get("unless_exists", ())]):
            yield from _check_path(glob, (*keys, index), "*")
            if glob.count("**") > 1 or (glob.startswith("*") and "/" in glob):
                hint = "start it with a directory's name, and use `**` at most once"
                yield SchemaViolation((*keys, index), "would search too much of the project", hint)


def _check_method(method: Data, keys: Keys, root: str) -> Violations:
    yield from _check_keys(method, keys, _METHOD_KEYS)
    if method["root"] != root:
        yield SchemaViolation((*keys, "root"), "cannot be chosen by a project's adapter", f'write `root: "{root}"`')
    for path_keys, path in _iterate_paths(method, keys):
        yield from _check_path(path.removeprefix("{root}/"), path_keys, "{plugin}")
        if "{plugin}" in path.partition("/")[0]:
            yield SchemaViolation(path_keys, "has `{plugin}` in its first segment", "put it below a directory")
    for key in _ROOT_KEYS:  # The value may become part of a shell command.
        if not re.fullmatch(r"|\.|\{root\}|\$\{\w+\}", method.get(key, "")):
            yield SchemaViolation((*keys, key), "must be `{root}`, `.` or a variable such as `${NAME}`", "change it")
    for feature, destinations in method.get("alternative_destinations", {}).items():
        if any(destination["form"] == "hook" for destination in destinations):
            yield _create_hook_violation((*keys, "alternative_destinations", feature))
    yield from _check_components(method.get("components", {}), (*keys, "components"))


def _iterate_paths(method: Data, keys: Keys) -> Iterator[tuple[Keys, str]]:
    yield from (((*keys, key), method[key]) for key in _PATH_KEYS if key in method)
    for feature, destinations in method.get("alternative_destinations", {}).items():
        for index, destination in enumerate(destinations):
            if "path" in destination:
                yield (*keys, "alternative_destinations", feature, index, "path"), destination["path"]


def _check_components(components: Data, parent_keys: Keys) -> Violations:
    for kind, component in components.items():
        keys = (*parent_keys, kind)
        yield from _check_keys(component, keys, _COMPONENT_KEYS)
        if "file" in component:
            yield from _check_path(component["file"], (*keys, "file"), "{name}", "{plugin}")
        for key in ("name", "converted_name"):
            if component.get(key, {}).get("separator", ":") not in (":", "/"):  # It becomes `/` in a path.
                yield SchemaViolation((*keys, key, "separator"), "must be `:` or `/`", "change it")
            if not re.fullmatch(r"[_.]*", component.get(key, {}).get("punctuation", "")):
                yield SchemaViolation((*keys, key, "punctuation"), "may have only `_` and `.`", "change it")
        if "hook" in component.get("delivery", {}).values():
            yield _create_hook_violation((*keys, "delivery"))
        yield from _check_pattern(
            component.get("prompt", {}).get("escape_after", ""), (*keys, "prompt", "escape_after")
        )
        yield from _check_pattern(component.get("reference_pattern", ""), (*keys, "reference_pattern"))
        mcp_tool = component.get("tools", {}).get("mcp_tool", "")
        yield from _check_template(mcp_tool, (*keys, "tools", "mcp_tool"), "server", "tool")
        for name, option in component.get("options", {}).items():
            yield from _check_template(option.get("template", ""), (*keys, "options", name, "template"), "")


def _check_keys(data: Data, keys: Keys, allowed_keys: Collection[str]) -> Violations:
    for key in data:
        if key not in allowed_keys:
            yield SchemaViolation((*keys, key), "is only for a built-in adapter", "remove it")


def _create_hook_violation(keys: Keys) -> SchemaViolation:
    return SchemaViolation(keys, "a project's adapter has no hooks", "choose a form other than `hook`")


def _check_path(path: str, keys: Keys, *placeholders: str) -> Violations:
    """A placeholder is not allowed in a hidden name, since its value could complete a reserved one."""
    segments = path.split("/")
    for segment in segments:
        literal = segment
        for placeholder in () if segment.startswith(".") else placeholders:
            literal = literal.replace(placeholder, "_")
        if not _SEGMENT.fullmatch(literal) or len(segments) > _MAX_SEGMENT_COUNT:
            hint = f"use at most {_MAX_SEGMENT_COUNT} segments of ASCII letters, digits, `.`, `_` and `-`, and no `..`"
            yield SchemaViolation(keys, "must be a relative path inside the project", hint)
            return
        if segment.lower() in _RESERVED_SEGMENTS:
            yield SchemaViolation(keys, f"names `{segment}`, which belongs to git or portkit", "choose another path")
            return


def _check_pattern(pattern: str, keys: Keys, max_repetitions: int = 0) -> Violations:
    if problem := find_pattern_problem(pattern, max_repetitions):
        yield SchemaViolation(keys, f"the regular expression {problem}", "simplify it")


def _check_template(template: str, keys: Keys, *names: str) -> Violations:
    """`str.format` would also read attributes, and pad to any width."""
    try:
        fields = [field[1:] for field in Formatter().parse(template) if field[1] is not None]
        is_valid = all(name in names and not (width or conversion) for name, width, conversion in fields)
        is_valid &= len(fields) == len(set(fields)) or "" not in names
    except ValueError:
        is_valid = False
    if not is_valid:
        hint = f"use only {', '.join(f'`{{{name}}}`' for name in names)}, and write a literal brace twice"
        yield SchemaViolation(keys, "has an unknown placeholder", hint)
