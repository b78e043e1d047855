"""Configures a plugin for a project: variables, optional groups, `when` conditions and requirements."""

from portkit.configure.selection import Decision, Selection, choose_groups, describe_changes, select_components

__all__ = ["Decision", "Selection", "choose_groups", "describe_changes", "select_components"]
