"""Checks a plugin's `requires` on this machine. No program is run, and no environment value is printed."""

import os
import shutil
from collections.abc import Iterable, Mapping

from portkit.findings import DiagnosticRule, Report, Severity

MISSING_PROGRAM = DiagnosticRule(
    "required-program",
    Severity.WARNING,
    "The plugin lists a program under `requires:` that is not on the PATH. The components that run it will fail.",
)
MISSING_VARIABLE = DiagnosticRule(
    "required-env",
    Severity.WARNING,
    "The plugin lists an environment variable under `requires:` that is unset or empty here. portkit never stores its "
    "value: the client reads it from the environment that it is started in.",
)


def check_requirements(plugin_name: str, requires: Mapping[str, Iterable[str]], report: Report) -> None:
    """`requires` is the value of that key in plugin.yaml, from the source or from a receipt."""
    for program in requires.get("programs", ()):
        if shutil.which(program) is None:
            text = f"{plugin_name} needs this program, which is not on the PATH"
            report.add(MISSING_PROGRAM, None, text, "install it", subject=program)
    for name in requires.get("env", ()):
        if not os.environ.get(name):
            text = f"{plugin_name} needs this environment variable, which is not set"
            report.add(MISSING_VARIABLE, None, text, "set it before you start the client", subject=name)
