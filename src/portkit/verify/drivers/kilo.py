"""Kilo CLI, which has OpenCode's command line and wire format."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

from portkit.verify.drivers import opencode
from portkit.verify.drivers.base import LaunchSpec

ENVIRONMENT = {"KILO_DISABLE_AUTOUPDATE": "1", "KILO_DISABLE_MODELS_FETCH": "1", "KILO_TELEMETRY_LEVEL": "off"}
CLIENT_REJECTION_PREFIXES = opencode.CLIENT_REJECTION_PREFIXES
PREFIXES_BUNDLE_NAMES = opencode.PREFIXES_BUNDLE_NAMES


def configure_client(home: Path, project: Path, url: str) -> dict[str, str]:
    directories = [home / ".config" / "kilo", *home.glob(".kilo"), *project.glob("**/.kilo")]
    opencode.skip_npm_install(directories, "@kilocode/plugin")
    return {"KILO_CONFIG_CONTENT": opencode.format_provider_config(url)}


def build_prompt_launch(prompt: str) -> LaunchSpec:
    return _replace_program(opencode.build_prompt_launch(prompt))


def build_command_launch(command: str, arguments: str) -> LaunchSpec:
    return _replace_program(opencode.build_command_launch(command, arguments))


def build_listing_launches(names: Sequence[str]) -> list[LaunchSpec]:
    return list(map(_replace_program, opencode.build_listing_launches(names)))


def build_install_commands(marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
    """Kilo has no bundle."""
    return []


def _replace_program(launch: LaunchSpec) -> LaunchSpec:
    return replace(launch, argv=["kilo", *launch.argv[1:]])


build_reply = opencode.build_reply
configure_trust = opencode.configure_trust
is_blocked_by_hook = opencode.is_blocked_by_hook
parse_command_listing = opencode.parse_command_listing
parse_inventory = opencode.parse_inventory
