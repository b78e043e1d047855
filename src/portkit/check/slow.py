"""The checks that only `validate` and `release --check` run, because they start processes or read clients' files."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain

from portkit.check import budgets, native, references, syntax, versions, windows, wording
from portkit.check.handlers import add_frontmatter_hooks
from portkit.check.parsers import NodeParser
from portkit.check.problem import FixableFinding, suggest_name
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model import Source
from portkit.targets import list_core_targets, list_expected_targets
lazy from portkit.check.registry import list_rules

RULE_NOT_IGNORED = DiagnosticRule(
    "rule-not-ignored", Severity.WARNING, "`ignore-rules` names a rule that does not exist, or one that is an error."
)


def run_slow_checks(
    source: Source, report: Report, fast_problems: Iterable[FixableFinding], node: NodeParser | None
) -> None:
    """`fast_problems` is lazy, and is consumed while Node.js is parsing."""
    with nullcontext(node) if node else NodeParser() as parser:
        syntax_errors = syntax.check_syntax(map(add_frontmatter_hooks, source.plugins), parser)
        checks = (
            references.check_body_references,
            budgets.check_budgets,
            wording.check_wording,
            windows.check_windows_support,
        )
        slow_problems = (run_check(plugin) for plugin in source.plugins for run_check in checks)
        report.extend(problem.finding for problem in chain(fast_problems, *slow_problems, _check_ignored_rules(source)))
        reported_locations = {
            finding.location for finding in report.findings if finding.location and finding.location[1:] != (1, 1)
        }
        report.extend(
            problem.finding for problem in _check_native_files(source) if problem.location not in reported_locations
        )
        report.extend(problem.finding for problem in syntax_errors)


def _check_ignored_rules(source: Source) -> Iterator[FixableFinding]:
    all_manifests = (source.fields, *(plugin.fields for plugin in source.plugins))
    manifests = [manifest for manifest in all_manifests if manifest.get("ignore-rules")]
    rules = {rule.id: rule for rule in list_rules()} if manifests else {}
    for manifest in manifests:
        for index, rule_id in enumerate(manifest["ignore-rules"]):
            location = manifest.get_location("ignore-rules", index)
            if rule_id not in rules:
                hint = suggest_name(rule_id, rules, "`portkit explain` lists the rules")
                yield FixableFinding(RULE_NOT_IGNORED, location, rule_id, "no rule has this id", hint)
            elif rules[rule_id].severity is Severity.ERROR:
                yield FixableFinding(
                    RULE_NOT_IGNORED, location, rule_id, "an error cannot be ignored", "remove it from the list"
                )


def _check_native_files(source: Source) -> Iterator[FixableFinding]:
    plugins = () if source.is_project else source.plugins
    expected_targets = {target for plugin in source.plugins for target in list_expected_targets(plugin)}
    targets = sorted({*list_core_targets(), *expected_targets, *filter(None, [source.native_target])})
    bundle_roots = dict.fromkeys(plugin.root for plugin in plugins)
    documents_by_root = {
        root.path: [
            document
            for target in targets
            for document in native.read_documents(
                root, target, is_bundle=target == source.native_target and root.path in bundle_roots
            )
        ]
        for root in map(native.NativeDirectory, dict.fromkeys((source.root, *bundle_roots)))
    }
    for document in chain.from_iterable(documents_by_root.values()):
        yield from native.check_document(document)
    for plugin in plugins:
        yield from versions.check_versions(plugin, documents_by_root[plugin.root], documents_by_root[source.root])
