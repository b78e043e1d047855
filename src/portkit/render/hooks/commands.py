"""The command that starts the bridge, for a POSIX shell, PowerShell or cmd.exe, or for two of them at once."""

import re
import shlex
from typing import Self

from msgspec import Struct

from portkit.adapters import HookFormat
from portkit.bridge.protocols import HookCapabilities
from portkit.render.hooks.config import RUNTIME_DIRECTORY
from portkit.render.paths import format_project_search

# This is part of every registered command, and some clients ask for approval again when a command changes.
FAILURE_HINT = f"Install Python 3.9 or later, or reinstall the plugin if files are missing from {RUNTIME_DIRECTORY}"

# `fallback` is printable ASCII without the operators of cmd.exe. A line break or `#>` would also end a comment.
_POSIX_ARGUMENTS = r"""/launch\.sh"((?: [\w.-]++)++) \|\| echo ((?:'(?:(?![%&<>^|'])[ -~])*+'|"'")++)"""
# A POSIX shell reads one string here. For PowerShell the string ends at the second quote, and a block comment starts.
_OPEN_POWERSHELL_COMMENT = r'set portkitUnused "\" <#"'
# A POSIX shell takes the rest of this line for a comment. cmd.exe runs it, and reads no further line.
_OPEN_POSIX_COMMENT = "set portkitUnused= #"
_MAX_DIRECTORY_DEPTH = 64


def hide_from_powershell(command: str, variable: str) -> str:
    """Return the POSIX `command` in a form that PowerShell skips, or reports as an error if `variable` is set."""
    if "#>" in command:
        return command
    powershell = f"function run_hook {{ if ($env:{variable}) {{ throw 'This hook needs Git Bash' }} }}"
    return f"{_OPEN_POWERSHELL_COMMENT}; run_hook() {{ {command}\n}} #>; {powershell}\nrun_hook"


class BridgeCommand(Struct, frozen=True):
    """`plugin_root` is POSIX shell text for use inside double quotes.

    The shell prints `fallback` if the bridge cannot start, because each client treats an exit status differently.
    """

    plugin_name: str
    plugin_root: str
    arguments: str
    fallback: str

    @classmethod
    def parse_command(cls, command: str, plugin_name: str, plugin_root: str) -> Self | None:
        """Extract the parameters of `command`. It is generated only if `format_command` then reproduces it."""
        match = re.search(_POSIX_ARGUMENTS, command)
        return cls(plugin_name, plugin_root, match[1].lstrip(), shlex.split(match[2])[0]) if match else None

    def list_accepted_commands(self, hook_format: HookFormat, capabilities: HookCapabilities) -> set[str]:
        """Return each form that starts the bridge and does nothing else, those of version 0.1.0 included."""
        posix_forms = {self.format_posix(is_grouped=is_grouped) for is_grouped in (False, True)}
        return posix_forms | {self.format_command(hook_format, capabilities, is_guard=each) for each in (False, True)}

    def format_command(self, hook_format: HookFormat, capabilities: HookCapabilities, *, is_guard: bool) -> str:
        """Return the handler's `command`, which is valid in each shell that the client may pass it to."""
        if hook_format.powershell_key == "command":
            return self.format_polyglot(is_grouped=capabilities.appends_here_document)
        if is_guard and capabilities.guard_filter:
            posix = f"{self.format_posix(is_grouped=True)} | {capabilities.guard_filter}"
        else:
            posix = self.format_posix(is_grouped=capabilities.appends_here_document)
        if not hook_format.cmd_quoting:
            return posix
        return f"{_OPEN_POSIX_COMMENT}& {self._format_cmd(hook_format, is_guard=is_guard)}\n{posix}"

    def format_posix(self, *, is_grouped: bool = False) -> str:
        """With `is_grouped`, a here-document that the client appends reaches the bridge."""
        launcher = f"{self.plugin_root}/{RUNTIME_DIRECTORY}/launch.sh"
        command = f'sh "{launcher}" {self.arguments} || echo {shlex.quote(self.fallback)}'
        return f"{{ {command}; }}" if is_grouped else command

    def format_powershell(self, *, reads_payload_variable: bool = False) -> str:
        """Do what `launch.sh` does, inline, since the default execution policy of Windows forbids script files.

        This avoids `||`, which PowerShell 5.1 lacks. Variables have a prefix, because a client may replace `$NAME`.
        """
        search, root = "", self.plugin_root
        if (posix_search := format_project_search(self.plugin_name)) in root:
            root = root.replace(posix_search, "$portkitProject")
            search = (
                "$portkitProject = (Get-Location).ProviderPath; "
                f'while (!(Test-Path -LiteralPath "$portkitProject/.portkit/plugins/{self.plugin_name}") '
                "-and (Split-Path $portkitProject)) { $portkitProject = Split-Path $portkitProject }; "
            )
        root = re.sub(r"\$\{(?!HOME\})([A-Z_]+)\}", r"${env:\1}", root)
        call = f'& $portkitName $portkitOption -I -S "{root}/{RUNTIME_DIRECTORY}/__main__.py" {self.arguments}'
        if reads_payload_variable:
            encoding = "$global:OutputEncoding = [Text.UTF8Encoding]::new($false)"
            call = f"if ($portkitPayload) {{ {encoding}; $portkitPayload | {call} }} else {{ {call} }}"
        fallback = self.fallback.replace("'", "''")
        return (
            f"{search}foreach ($portkitPython in 'python3', 'python', 'py -3') {{ "
            "$portkitName, $portkitOption = -split $portkitPython; "
            f"try {{ {call}; if ($LASTEXITCODE -eq 0) {{ exit 0 }} }} catch {{}} }}; '{fallback}'; exit 0"
        )

    def format_polyglot(self, *, is_grouped: bool = False) -> str:
        """Return a command in which each shell takes the other's part for a comment.

        With `is_grouped`, the client may also append a here-document, or in PowerShell pipe the payload into the
        command. There the first `set` stores the payload; in a POSIX shell it only sets an unused parameter.
        """
        posix = self.format_posix(is_grouped=is_grouped)
        powershell = self.format_powershell(reads_payload_variable=is_grouped)
        if not is_grouped:
            return f"{_OPEN_POWERSHELL_COMMENT}; {posix} #>; {powershell}"
        definitions = f"start_bridge() {posix} #>; function start_bridge {{ {powershell} }}"
        return f"set portkitPayload; {_OPEN_POWERSHELL_COMMENT}; {definitions}\nstart_bridge"

    def _format_cmd(self, hook_format: HookFormat, *, is_guard: bool) -> str:
        """Call `launch.cmd`, which restores the working directory, and returns only if the bridge cannot start.

        A client with `cmd_quoting: escaped` puts a backslash before each quote, which cmd.exe does not remove. Its
        command therefore has no quotes, and reports a failure by its exit status, and by `{}` in place of `fallback`.
        """
        root, is_verbatim = self.plugin_root, hook_format.cmd_quoting == "verbatim"
        if (posix_search := format_project_search(self.plugin_name)) in root:
            root = root.removeprefix(f"{posix_search}/").replace("/", "\\")
            loop = f"for /l %i in (1,1,{_MAX_DIRECTORY_DEPTH}) do @if not exist {root} cd .."
            change_directory = f"pushd .& ({loop})& cd {root}"
        else:
            root = root.replace("${HOME}", "%USERPROFILE%").replace("/", "\\")
            root = root if hook_format.substitutes_plugin_root else re.sub(r"\$\{(\w+)\}", r"%\1%", root)
            change_directory = f'pushd "{root}"' if is_verbatim else f"pushd {root}"
        launcher = f"{RUNTIME_DIRECTORY}/launch.cmd".replace("/", "\\")
        if is_verbatim:
            failure = f"echo {self.fallback}& exit 0"
        else:
            message = f"The hooks of the plugin {self.plugin_name} cannot run. {FAILURE_HINT}."
            failure = f"echo {message} 1>&2& echo {{}}& exit {2 if is_guard else 1}"
        return f"{change_directory}&& call {launcher} {self.arguments}& {failure}"
