"""The behavior that a build reported for one client: the actions that exercise it, and a check for each component."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from portkit.adapters import InstallMethod, load_adapter
from portkit.model import Activation, BaseComponent, Component, Hook, Kind
from portkit.render.diagnostics import LOST_RESTRICTION
from portkit.render.output import SupportLevel
from portkit.verify import evaluation, mcp_servers, probes
from portkit.verify.actions import Action, Delegate
from portkit.verify.drivers.base import Inventory
from portkit.verify.installation import Installation
from portkit.verify.results import Check, CheckResult, Status
from portkit.verify.scratch import Session
from portkit.verify.trace import HookInvocation


class RecordedBehavior(NamedTuple):
    """`session` ran the expected actions. `invocations` are from all sessions, by hook index."""

    session: Session
    inventory: Inventory
    invocations: Mapping[int, Sequence[HookInvocation]]


class ExpectedBehavior:
    def __init__(self, installation: Installation) -> None:
        self.installation, self.plugin, self.output = installation, installation.plugin, installation.output

    def list_actions(self) -> list[Action]:
        reads = dict.fromkeys(
            filter(None, map(probes.create_matching_read, self._list_rendered(Kind.RULE, Kind.SKILL)))
        )
        return [*probes.CONTROL_ACTIONS, *reads, *(probe for _, probe in self._iterate_probes())]

    def list_missing_names(self, inventory: Inventory) -> list[str]:
        """Return the names of user-invocable components that `inventory` does not list."""
        names = set()
        for component in self._list_rendered(Kind.SKILL, Kind.COMMAND, Kind.RULE):
            if not _is_automatic_rule(component):
                names |= {self._get_target_name(component)} - self._get_loaded_names(component, inventory)
        return sorted(names)

    def run_checks(self, recorded: RecordedBehavior) -> Iterator[Check]:
        for component in sorted(self.plugin.all_components, key=lambda component: list(Kind).index(component.kind)):
            if component.has_target(self.output.target):
                result = self._evaluate_component(component, recorded)
                yield Check(component.kind, component.name, *result, component.get_location())
        unenforced = {
            (finding.kind, finding.name) for finding in self.installation.findings if finding.rule is LOST_RESTRICTION
        }
        for agent, probe in self._iterate_probes():
            step = next(step for step in recorded.session.steps if step.action == probe)
            result = evaluation.evaluate_restriction(
                step, recorded.session.main, is_unenforced=(agent.kind, agent.name) in unenforced
            )
            yield Check("limit", agent.name, *result, agent.get_location())

    def _evaluate_component(self, component: BaseComponent, recorded: RecordedBehavior) -> CheckResult:
        session, inventory, invocations = recorded
        support_level, name = self._get_support_level(component), self._get_target_name(component)
        if support_level is SupportLevel.DROPPED:
            return CheckResult(Status.LIMITED, "the build reports it as dropped")
        if self._is_missing_from_bundle(component):
            return CheckResult(Status.LIMITED, "the build reports that a bundle cannot deliver it")
        is_weakened = support_level is SupportLevel.WEAKENED  # This never excuses a failure to load.
        if isinstance(component, Hook):
            index = next(index for index, hook in enumerate(self.plugin.hooks) if hook is component)
            return evaluation.evaluate_hook(
                component,
                invocations[index],
                session.main,
                str(self.installation.workspace.project),
                is_weakened=is_weakened,
            )
        if not isinstance(component, Component):
            result = self._evaluate_server(component, recorded)
            return evaluation.apply_reported_limitation(result, is_weakened=is_weakened)
        if _is_automatic_rule(component):
            return evaluation.evaluate_rule(component, session.main)
        if component.kind is Kind.AGENT and inventory.agents is None:
            return CheckResult(Status.UNCHECKED, "the client does not list its agents")
        if component.kind is Kind.COMMAND and name in inventory.commands.shadowed:
            return evaluation.evaluate_shadowed_command(name)
        return evaluation.evaluate_listing(name, self._get_loaded_names(component, inventory), session.process.stderr)

    def _evaluate_server(self, server: BaseComponent, recorded: RecordedBehavior) -> CheckResult:
        adapter = load_adapter(self.output.target)
        names = {
            other.name: self.output.names.get((other.kind, other.name), other.name) for other in self.plugin.servers
        }
        for name_prefix in ("", f"plugin_{self.installation.prefix}"):  # Claude Code's prefix in a bundle
            prefixes = {key: adapter.mcp_tool.format(server=name_prefix + name, tool="") for key, name in names.items()}
            if server.name in mcp_servers.find_connected_servers(prefixes, recorded.inventory.tools):
                return CheckResult(Status.PASSED, "started, tools offered")
        return mcp_servers.diagnose_server(server, self.installation.workspace, str(self.installation.root))

    def _iterate_probes(self) -> Iterator[tuple[Component, Delegate]]:
        for index, agent in enumerate(self._list_rendered(Kind.AGENT)):
            if probe := probes.create_restriction_probe(agent, self._get_target_name(agent), index):
                yield agent, probe

    def _list_rendered(self, *kinds: Kind) -> list[Component]:
        return [
            component
            for component in self.plugin.components
            if component.kind in kinds
            and component.has_target(self.output.target)
            and self._get_support_level(component) is not SupportLevel.DROPPED
            and not self._is_missing_from_bundle(component)
        ]

    def _is_missing_from_bundle(self, component: BaseComponent) -> bool:
        adapter = load_adapter(self.output.target)
        if component.kind is Kind.AGENT and adapter.install_methods[InstallMethod.BUNDLE].emulates_agents:
            return False
        return self.installation.method is InstallMethod.BUNDLE and bool(
            adapter.bundle and component.kind in adapter.bundle.missing_kinds
        )

    def _get_loaded_names(self, component: Component, inventory: Inventory) -> set[str]:
        """Return the names that should include that of `component`. A skill or on-demand rule may be a command too."""
        if component.kind is Kind.AGENT:
            return {self._get_target_name(component)} if inventory.agents is None else inventory.agents
        names = inventory.commands.loaded | (set() if component.kind is Kind.COMMAND else inventory.skills)
        prefix = self.installation.prefix  # Not every client that requires it lists it.
        return {prefix + name.removeprefix(prefix) for name in names}

    def _get_target_name(self, component: BaseComponent) -> str:
        return self.installation.get_invocation_name(component.name, component.kind)

    def _get_support_level(self, component: BaseComponent) -> SupportLevel:
        return self.output.fates.get((component.kind, component.name), SupportLevel.NATIVE)


def _is_automatic_rule(component: Component) -> bool:
    return component.kind is Kind.RULE and component.activation in (Activation.ALWAYS, Activation.PATHS)
