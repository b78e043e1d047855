"""Report what the best available destinations still get wrong."""

from collections.abc import Iterable, Iterator, Mapping

from portkit.adapters import load_adapter
from portkit.findings import DiagnosticRule, Finding, Location, Severity
from portkit.install.placement.destinations import Choice, Defect
from portkit.install.receipt import Record
from portkit.install.root import InstallRoot
from portkit.load_model.conditions import Violation
from portkit.model import BaseComponent, Plugin
from portkit.render.diagnostics import create_finding
from portkit.render.output import InstallContext

HIDES_FILE = DiagnosticRule(
    "hides-file",
    Severity.ERROR,
    "The install needs a file that would stop a client from loading one of yours, and the target has no other path for "
    "it. Nothing was changed. Move the content of your file into the file that takes precedence.",
)
HID_FILE = DiagnosticRule(
    "hid-file",
    Severity.WARNING,
    "A file of an earlier install stops a client from loading one of yours, and the target has no other path for it. "
    "Move the content of your file into the file that takes precedence.",
)
UNLOADABLE = DiagnosticRule(
    "unloadable",
    Severity.ERROR,
    "With the files that exist, the client would not load the component from any path that portkit can write it to. "
    "Nothing was changed.",
)
LOADS_TWICE = DiagnosticRule(
    "loads-twice",
    Severity.WARNING,
    "The client loads the component from its own path and from another target's. Every alternative would omit it in "
    "some client, or make it depend on trust or approval there.",
)
FOREIGN_COPY = DiagnosticRule(
    "foreign-copy",
    Severity.NOTE,
    "The client also reads another target's path, and can load the component as it was written for that target.",
)
BESIDE_BUNDLE = DiagnosticRule(
    "beside-bundle",
    Severity.WARNING,
    "The client has the plugin's bundle installed, so portkit installs only what a bundle cannot deliver. Others who "
    "use the project need the bundle too. On a machine without it, `portkit install TARGET` adds the rest.",
)
UNVERIFIED_TARGET = DiagnosticRule(
    "unverified-target",
    Severity.NOTE,
    "The target is written from documentation, and its output has not been run in a client. Check that the client "
    "loads what you need.",
)


def describe_unverified_targets(plugin: Plugin, targets: Iterable[str]) -> Iterator[Finding]:
    for adapter in map(load_adapter, targets):
        if not (adapter.core or adapter.verified_by):
            yield create_finding(UNVERIFIED_TARGET, plugin, "the target is unverified in a real client", adapter.name)


def describe_bundled_targets(plugin: Plugin, contexts: Mapping[str, InstallContext]) -> Iterator[Finding]:
    for target in (target for target, context in contexts.items() if context.placement.bundled_kinds):
        yield create_finding(BESIDE_BUNDLE, plugin, "only what its installed bundle lacks is installed", target)


def describe_hidden_items(
    hidden: Iterable[tuple[str, Violation]], record: Record | None, root: InstallRoot
) -> Iterator[Finding]:
    """`record` is the installed state. If that hides the item already, an error would only prevent updates."""
    for path, violation in hidden:
        name = root.get_relative_path(path)
        is_installed = record and any(name in resources.shared_files for resources in record.resources)
        message = f"{load_adapter(violation.client).title} does not load this file if {name} is installed"
        location = Location(root.get_display_path(violation.path))
        yield Finding(HID_FILE if is_installed else HIDES_FILE, location, message, f"move its content to {name}")


def describe_shortfalls(choice: Choice, component: BaseComponent) -> Iterator[Finding]:
    for defect, target, path, reason in choice.shortfalls:
        rule, text = {
            Defect.MISSING: (UNLOADABLE, f"its copy in {path} {reason}"),
            Defect.DUPLICATED: (LOADS_TWICE, f"it also loads from {path}"),
            Defect.FOREIGN: (FOREIGN_COPY, f"the client can load another target's copy, from {path}"),
        }[defect]
        yield create_finding(rule, component, text, target)
