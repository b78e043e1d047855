"""Replaces literal secrets in settings with references to environment variables.

A secret is left where no client or shell would expand the reference, and `check.secrets` reports it as an error.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import Any

from portkit.fields import Fields, Keys
from portkit.findings import DiagnosticRule, Report, Severity
from portkit.model.values import as_list
from portkit.secrets import find_secrets, is_secret_value
from portkit.secrets.heuristics import is_random
from portkit.secrets.scan import replace_secrets
lazy from portkit.secrets.commands import convert_to_shell_form, redact_command

LITERAL_SECRET = DiagnosticRule(
    "literal-secret",
    Severity.WARNING,
    "A server's or hook's settings contain a literal token or password. Bundles and imported sources get published, so "
    "portkit replaces it with a reference to an environment variable. Set that variable, and revoke the token if the "
    "file was ever shared.",
)

# A name and a value within one string. The groups are the text before the value, the name and the value.
_ASSIGNMENT_PATTERNS = (
    r"((?<![\w-])-*+([\w-]++)(?:=|: )[\"']?)((?!\w++://|[{\[])[^\s&;\"']++)",
    r"((?<![\w-])--([\w-]++) ++[\"']?)(?![$-])([^\s&;|<>)\"']++)",
    r'("([\w-]++)" ?: ?")([^"\\]++)',
    r"(?i)((?<![\w/.-])(x-[\w-]++|api-?key|authorization):)(\S++)",
)
_SERVER_TABLE_KEYS = {"mcpServers", "mcp_servers", "mcp-servers", "lspServers", "mcp", "servers"}
_SETTINGS_KEYS = {*_SERVER_TABLE_KEYS, "auth", "hooks", "settings"}
_CONNECTION_KEYS = {"url", "headers", "env"}
# Under these keys a value is code or a pattern. A guard may well search for `password=`.
_HANDLER_KEYS = {"hooks", "statusLine"}
_CODE_KEYS = {*_HANDLER_KEYS, "apiKeyHelper", "permissions", "permission", "tools"}
_SHELL_COMMAND_KEYS = {"command", "bash"}


def redact_secrets(fields: Fields, owner: str, report: Report, *, parent_keys: Keys = ()) -> Fields:
    """Return `fields` with references in place of secrets.

    `owner` is the name of the server or hook, and the prefix of new variable names. `parent_keys` is the path of
    `fields`.
    """
    return fields.replace_data(_SecretRedactor(fields, owner, report, parent_keys).redact_value(fields.data, (), ""))


def redact_settings_secrets(fields: Fields, report: Report) -> Fields:
    """Redact the settings in frontmatter or a manifest. Its other keys hold text, where `token: x` is no secret."""

    def redact_settings(data: dict[str, Any]) -> dict[str, Any]:
        tables = {key: value for key, value in data.items() if key in _SETTINGS_KEYS}
        if isinstance(tables.get("settings"), list):  # Gemini CLI's `settings` describe prompts for the user.
            del tables["settings"]
        return data | redact_secrets(fields.replace_data(tables), "mcp", report).data if tables else data

    if _SETTINGS_KEYS.isdisjoint(fields.data) and "overrides" not in fields:
        return fields
    data = redact_settings(fields.data)
    if "overrides" in data:
        data = data | {"overrides": {target: redact_settings(native) for target, native in data["overrides"].items()}}
    return fields.replace_data(data)


class _SecretRedactor:
    def __init__(self, fields: Fields, owner: str, report: Report, parent_keys: Keys) -> None:
        self._fields = fields
        self._owner = owner
        self._report = report
        self._parent_keys = parent_keys
        self._current_keys: Keys = ()
        self._variable_names: dict[tuple[str, str], str] = {}
        self._name_counts: Counter[str] = Counter()

    def redact_value(self, value: Any, keys: Keys, name: str) -> Any:
        """`name` is the key of `value`, or the command-line flag before it."""
        if isinstance(value, dict):
            return self._redact_mapping(value, keys)
        if isinstance(value, list):
            flags = ["", *(item if isinstance(item, str) and re.fullmatch(r"-[\w-]+", item) else "" for item in value)]
            return [
                self.redact_value(item, (*keys, index), flags[index].lstrip("-")) for index, item in enumerate(value)
            ]
        if not isinstance(value, str):
            return value
        schema_keys = self._list_schema_keys(keys)
        if _CONNECTION_KEYS.isdisjoint(schema_keys) and (name == "description" or _CODE_KEYS.intersection(schema_keys)):
            return value
        self._current_keys = keys
        return self._redact_text(value, name, is_variable=len(keys) > 1 and keys[-2] == "env")

    def _redact_mapping(self, mapping: dict[str, Any], keys: Keys) -> dict[str, Any]:
        schema_keys = self._list_schema_keys(keys)
        if len(schema_keys) in (2, 3) and (schema_keys[0], schema_keys[-1]) == ("settings", "env"):
            return self._remove_secret_variables(mapping, keys)
        # Claude Code expands variables only in the headers of an HTTP hook.
        literal_key = "url" if "hooks" in schema_keys and mapping.get("type") == "http" else None
        redacted = {
            key: item if key == literal_key else self.redact_value(item, (*keys, key), key)
            for key, item in mapping.items()
        }
        if _HANDLER_KEYS.intersection(schema_keys):
            if redacted.get("headers") != mapping.get("headers"):
                redacted = _allow_header_variables(redacted)
            if _CONNECTION_KEYS.isdisjoint(schema_keys):
                redacted = self._redact_handler(redacted, keys)
        return redacted

    def _remove_secret_variables(self, variables: dict[str, Any], keys: Keys) -> dict[str, Any]:
        """A client does not expand a reference in the `env` setting, and it would shadow the inherited variable."""
        dry_run = _SecretRedactor(self._fields, self._owner, Report(), self._parent_keys)
        kept = {}
        for name, value in variables.items():
            if dry_run.redact_value(value, (*keys, name), name) == value:
                kept[name] = value
            else:
                text, hint = "contains a literal secret, so it is removed", f"set {name} in the environment instead"
                self._report.add(LITERAL_SECRET, self._fields.get_location(*keys, name), text, hint, subject=name)
        return kept

    def _redact_handler(self, handler: dict[str, Any], keys: Keys) -> dict[str, Any]:
        if handler.get("shell", "bash") != "bash":
            return handler
        if "args" in handler:
            return self._redact_exec_form(handler, keys)
        commands = _select_commands(handler)
        return handler | {key: self._redact_command(command, (*keys, key)) for key, command in commands.items()}

    def _redact_exec_form(self, handler: dict[str, Any], keys: Keys) -> dict[str, Any]:
        """No shell reads `args`, so a handler with a secret there is converted to the shell form."""
        argv = [handler.get("command"), *handler["args"]] if isinstance(handler["args"], list) else [None]
        words = [word for word in argv if isinstance(word, str)]
        if words != argv or not find_secrets(" ".join(words)) or not (command := convert_to_shell_form(words)):
            return handler
        if (redacted := self._redact_command(command, (*keys, "args"))) == command:
            return handler
        return {key: value for key, value in handler.items() if key != "args"} | {"command": redacted}

    def _redact_command(self, command: str, keys: Keys) -> str:
        if not find_secrets(command):  # This spares most builds the import of the shell parser.
            return command
        self._current_keys = keys
        return redact_command(command, lambda secret: self._assign_variable(secret.value, "token"))

    def _list_schema_keys(self, keys: Keys) -> list[str]:
        """Return the keys without list indexes and server names: a server may be named `tools`."""
        names = [key for key in (*self._parent_keys, *keys) if isinstance(key, str)]
        return [key for parent, key in pairwise(["", *names]) if parent not in _SERVER_TABLE_KEYS]

    def _redact_text(self, text: str, name: str, *, is_variable: bool) -> str:
        """With `is_variable`, `name` is an environment variable, and a reference to the whole value keeps that name."""
        text = re.sub(r"\$\{(\w++):-([^{}]++)\}", lambda match: self._redact_default(match, name), text)
        if scheme := re.search(r"\b(?:[Bb]earer|Basic|Token) ++([^\s\"']+)", text):
            if is_secret_value("token", scheme[1]):
                text = text.replace(scheme[1], self._create_reference(scheme[1], "token"))
        elif is_secret_value(name, text):
            return self._create_reference(text, name, is_variable=is_variable)
        text = re.sub(r"(://[^/\s:@]*+:)([^/\s]+)(?=@)", lambda match: self._redact_pair(*match.group(1, 2)), text)
        text = re.sub(r"(?<=://)[^/\s:@]++(?=@)", self._redact_url_user, text)
        for pattern in _ASSIGNMENT_PATTERNS:
            text = re.sub(pattern, lambda match: self._redact_pair(*match.group(1, 3, 2)), text)
        if is_variable and [secret.value for secret in find_secrets(text)] == [text]:
            return self._create_reference(text, name, is_variable=True)
        return replace_secrets(text, lambda secret: self._create_reference(secret.value, "token"))

    def _redact_default(self, match: re.Match[str], name: str) -> str:
        variable, default = match.groups()
        if not (is_secret_value(variable, default) or is_secret_value(name, default) or find_secrets(default)):
            return match[0]
        self._report_variable(variable)
        return f"${{{variable}}}"

    def _redact_url_user(self, user: re.Match[str]) -> str:
        return self._create_reference(user[0], "token") if is_random(user[0]) else user[0]

    def _redact_pair(self, prefix: str, value: str, name: str = "password") -> str:
        return prefix + (self._create_reference(value, name) if is_secret_value(name, value) else value)

    def _create_reference(self, secret: str, name: str, *, is_variable: bool = False) -> str:
        return f"${{{self._assign_variable(secret, name, is_variable=is_variable)}}}"

    def _assign_variable(self, secret: str, name: str, *, is_variable: bool = False) -> str:
        """Return the variable for `secret`. Different secrets never share one."""
        base_name = re.sub(r"^(?=\d)|[^A-Za-z0-9_]+", "_", name if is_variable else f"{self._owner}_{name}".upper())
        if (base_name, secret) not in self._variable_names:
            variable = base_name
            while self._name_counts[variable]:
                self._name_counts[base_name] += 1
                variable = f"{base_name}_{self._name_counts[base_name]}"
            self._name_counts[variable] = 1
            self._variable_names[base_name, secret] = variable
        self._report_variable(self._variable_names[base_name, secret])
        return self._variable_names[base_name, secret]

    def _report_variable(self, variable: str) -> None:
        text = f"contains a literal secret, which is replaced by `${{{variable}}}`"
        hint = f"write `${{{variable}}}` here, and set {variable} in the environment"
        self._report.add(
            LITERAL_SECRET, self._fields.get_location(*self._current_keys), text, hint, subject=self._owner
        )


def _select_commands(handler: dict[str, Any]) -> dict[str, str]:
    return {key: value for key, value in handler.items() if key in _SHELL_COMMAND_KEYS and isinstance(value, str)}


def _allow_header_variables(handler: dict[str, Any]) -> dict[str, Any]:
    """Claude Code expands only the variables that an HTTP hook lists in `allowedEnvVars`."""
    names = [*as_list(handler.get("allowedEnvVars", [])), *re.findall(r"\$\{(\w+)\}", str(handler["headers"]))]
    return handler | {"allowedEnvVars": list(dict.fromkeys(map(str, names)))}
