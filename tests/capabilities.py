"""The targets that have a capability. A test selects by these, so that it covers a new adapter without an edit."""

from portkit.adapters import InstallMethod, load_adapter
from portkit.model import Kind
from portkit.resources import find_adapter_directory, list_target_names
from portkit.targets import list_bundle_targets, list_core_targets


def select_targets(predicate):
    """`predicate` receives the adapter and its project install method."""
    adapters = map(load_adapter, list_target_names())
    return [each.name for each in adapters if predicate(each, each.install_methods[InstallMethod.PROJECT])]


def enforces_user_only(_, method):
    skill_format = method.components[Kind.SKILL]
    return skill_format.user_only or skill_format.copy_all or "disable-model-invocation" in skill_format.copied


def omit_unsupported_files(files, target):
    """Return the source `files` without those that the target's bundle does not carry, and so no import can recover."""
    adapter = load_adapter(target)
    method = adapter.install_methods[InstallMethod.BUNDLE]
    converts_always_on_rules = method.components[Kind.RULE].delivery.get("always") == "skill"

    def is_supported(path, text):
        if path.startswith("rules/"):
            return not converts_always_on_rules or "activation" in text
        return (
            method.agents if path.startswith("agents/") else adapter.hooks or not path.endswith(("hooks.yaml", ".sh"))
        )

    return {path: text for path, text in files.items() if is_supported(path, text)}


CORE_TARGETS = list_core_targets()
BUNDLE_TARGETS = list_bundle_targets()
AGENT_TARGETS = select_targets(lambda _, method: method.agents)
SERVER_TARGETS = select_targets(lambda _, method: method.servers)
HOOK_TARGETS = select_targets(lambda adapter, method: adapter.hooks and method.hooks)
TOOL_LIMIT_TARGETS = select_targets(
    lambda adapter, _: adapter.get_support("tool limit", InstallMethod.PROJECT)[0] != "dropped"
)
USER_ONLY_TARGETS = select_targets(enforces_user_only)
SCHEMA_TARGETS = select_targets(lambda adapter, _: (find_adapter_directory(adapter.name) / "schemas").is_dir())
