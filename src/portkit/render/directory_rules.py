"""Prepares the rules that have a `directory`, so that no other renderer knows that key."""

import re
from copy import replace

from portkit.model import Component, Kind, Plugin
from portkit.model.values import omit_keys
from portkit.render.output import Placement


def resolve_directory_rules(plugin: Plugin, placement: Placement) -> Plugin:
    """A rule that is placed in its directory's instruction file is always on there. Any other gets `paths`."""

    def resolve_rule(rule: Component) -> Component:
        if rule.kind is not Kind.RULE or not (directory := rule.fields.get("directory")):
            return rule
        data = omit_keys(rule.fields, "directory", "paths", "activation")
        destination = placement.destinations.get((Kind.RULE, rule.name))
        if not (destination and destination.path.rpartition("/")[0] == directory):
            data["paths"] = [re.sub(r"[*?\[\]{}]|^[!#]", r"\\\g<0>", directory) + "/**"]
        return replace(rule, fields=rule.fields.replace_data(data))

    return replace(plugin, components=tuple(map(resolve_rule, plugin.components)))
