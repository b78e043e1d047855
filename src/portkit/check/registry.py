"""The registry of diagnostic rules, for `portkit explain`, `ignore-rules` and the documentation."""

from collections.abc import Iterator
from importlib import import_module

from portkit.findings import DiagnosticRule

# Every module that defines a `DiagnosticRule`. A test fails if one is missing.
RULE_MODULES = (
    "portkit.adopt.diagnostics",
    "portkit.build",
    "portkit.install.originals",
    "portkit.check.agents",
    "portkit.check.bodies",
    "portkit.check.budgets",
    "portkit.check.conditions",
    "portkit.check.fix",
    "portkit.check.handlers",
    "portkit.check.hook_output",
    "portkit.check.keys",
    "portkit.check.layout",
    "portkit.check.matchers",
    "portkit.check.names",
    "portkit.check.native",
    "portkit.check.permissions",
    "portkit.check.references",
    "portkit.check.scripts",
    "portkit.check.secrets",
    "portkit.check.servers",
    "portkit.check.slow",
    "portkit.check.syntax",
    "portkit.check.tools",
    "portkit.check.versions",
    "portkit.check.windows",
    "portkit.check.wording",
    "portkit.content",
    "portkit.filesystem.apply",
    "portkit.filesystem.confinement",
    "portkit.filesystem.errors",
    "portkit.filesystem.file_list",
    "portkit.filesystem.generated",
    "portkit.filesystem.changes",
    "portkit.filesystem.windows",
    "portkit.configure.globs",
    "portkit.configure.manifests",
    "portkit.configure.names",
    "portkit.configure.requirements",
    "portkit.configure.selection",
    "portkit.configure.variables",
    "portkit.formats.edit_document",
    "portkit.formats.syntax",
    "portkit.git",
    "portkit.importing",
    "portkit.importing.canonical",
    "portkit.init",
    "portkit.new",
    "portkit.project_adapters.reading",
    "portkit.show",
    "portkit.install.approvals",
    "portkit.install.archives",
    "portkit.install.audit.hidden_text",
    "portkit.install.audit.remote_code",
    "portkit.install.audit.run",
    "portkit.install.dependencies",
    "portkit.install.desired_state",
    "portkit.install.doctor",
    "portkit.install.drift",
    "portkit.install.execute",
    "portkit.install.ignored",
    "portkit.install.load_report",
    "portkit.install.loader",
    "portkit.install.locations",
    "portkit.install.lock",
    "portkit.install.manifest",
    "portkit.install.merging",
    "portkit.install.operations",
    "portkit.install.placement.diagnostics",
    "portkit.install.planners.config",
    "portkit.install.planners.context",
    "portkit.install.planners.excluded_files",
    "portkit.install.planners.hooks",
    "portkit.install.planners.source_files",
    "portkit.install.programs",
    "portkit.install.repositories",
    "portkit.install.root",
    "portkit.install.runner",
    "portkit.install.selection",
    "portkit.install.sources",
    "portkit.install.state_files",
    "portkit.install.status",
    "portkit.install.sync",
    "portkit.read",
    "portkit.read.builder",
    "portkit.read.components",
    "portkit.read.validation",
    "portkit.read.detection",
    "portkit.read.directory",
    "portkit.read.gitignore",
    "portkit.read.layouts.claude",
    "portkit.read.manifest",
    "portkit.read.merging",
    "portkit.read.marketplace",
    "portkit.read.metadata",
    "portkit.read.native_hooks",
    "portkit.read.omissions",
    "portkit.read.overrides",
    "portkit.read.relocation",
    "portkit.read.scalars",
    "portkit.read.redaction",
    "portkit.read.servers",
    "portkit.read.support_files",
    "portkit.read.templates",
    "portkit.render.root_files",
    "portkit.read.scan",
    "portkit.release.branch",
    "portkit.release.checks",
    "portkit.release.directory",
    "portkit.release.run",
    "portkit.release.untracked",
    "portkit.release.version_text",
    "portkit.release.versions",
    "portkit.render.diagnostics",
    "portkit.verify.cases",
    "portkit.verify.run",
    "portkit.workers",
)


def list_rules() -> list[DiagnosticRule]:
    """Return the rules of `RULE_MODULES`, sorted by id."""
    return sorted({rule for module_name in RULE_MODULES for rule in _load_rules(module_name)})


def summarize_rule(rule: DiagnosticRule) -> str:
    """Return the first sentence of the rule's explanation."""
    paragraph = " ".join(rule.explanation.partition("\n\n")[0].split())
    return paragraph.partition(". ")[0].removesuffix(".") + "."


def _load_rules(module_name: str) -> Iterator[DiagnosticRule]:
    """A rule is a module constant, or a value of a constant mapping."""
    for constant in list(vars(import_module(module_name)).values()):
        values = constant.values() if isinstance(constant, dict | frozendict) else (constant,)
        yield from (value for value in values if isinstance(value, DiagnosticRule))
