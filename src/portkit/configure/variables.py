"""A plugin's variables: their types, the values that `--set` gives them, and those that still need a prompt."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, cast
lazy import json

from msgspec import Struct

from portkit.configure.names import require_declared
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, FatalError, Location, Severity
from portkit.model import Plugin
lazy from portkit.secrets import find_secrets, is_secret_value
lazy from portkit.secrets.heuristics import has_secret_name, is_random

INVALID_VALUE = DiagnosticRule(
    "variable-value",
    Severity.ERROR,
    "A variable has no value, or one that its `type` or `choices` do not allow. Set it with `--set NAME=VALUE`.",
)
SECRET_VALUE = DiagnosticRule(
    "variable-secret",
    Severity.ERROR,
    "A variable's value is a secret. Values are written into installed files and the receipt, which get committed. So "
    "no value may contain a token, and a variable that is named like a secret accepts only a reference to an "
    "environment variable, such as `${API_TOKEN}`.",
)

type Value = str | bool | int

_TYPES: dict[str, type] = {"string": str, "boolean": bool, "integer": int}
_TYPE_DESCRIPTIONS = {"string": "text", "boolean": "true or false", "integer": "an integer"}
# YAML 1.2, which portkit reads, takes these for strings.
_YAML_1_1_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False} | _YAML_1_1_BOOLEANS


class Variable(Struct, frozen=True):
    """`default` is None if the user must give a value. `question` is empty if an install need not prompt for one."""

    name: str
    type: str
    default: Value | None
    choices: tuple[Value, ...]
    question: str
    location: Location
    allowed_secrets: tuple[str, ...] = ()

    def parse_value(self, text: str) -> Value:
        """Return the value for `text`, as typed after `--set NAME=` or at a prompt."""
        value: object = text
        if self.type == "boolean":
            value = _BOOLEANS.get(text.strip().lower(), text)
        elif self.type == "integer" and re.fullmatch(r"\s*+[-+]?[0-9]{1,18}\s*", text):
            value = int(text)
        return self.validate_value(value)

    def validate_value(self, value: Any) -> Value:
        """Return `value` in the variable's type. Raises `FatalError` if it is a secret, or is not allowed."""
        if isinstance(value, str) and self._is_secret(value):
            reference = "${" + re.sub(r"\W", "_", self.name).upper() + "}"
            text = f"the value of `{self.name}` would write a secret into the project's files"
            hint = f"keep it in the environment, and use --set '{self.name}={reference}'"
            raise FatalError(SECRET_VALUE, self.location, text, hint)
        if self.type == "boolean":
            value = coerce_boolean(value)
        if type(value) is not _TYPES[self.type] or (self.choices and value not in self.choices):
            text = f"`{self.name}` takes {self.type_description}, not {format_value(value)}"
            raise FatalError(INVALID_VALUE, self.location, text, f"use --set {self.name}=VALUE")
        return cast(Value, value)

    @property
    def type_description(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(format_value, self.choices))
        return _TYPE_DESCRIPTIONS[self.type]

    def _is_secret(self, value: str) -> bool:
        if secrets := find_secrets(value):
            return any(secret.fingerprint not in self.allowed_secrets for secret in secrets)
        if self.type != "string" or self.choices or re.fullmatch(r"(\$\{[A-Za-z_]\w*\})?", value):
            return False
        return has_secret_name(self.name, strict=True) or (is_random(value) and is_secret_value(self.name, value))


def format_value(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def coerce_boolean(value: Any) -> Any:
    """Return the boolean for `yes`, `no`, `on` or `off`, and any other value unchanged."""
    return _YAML_1_1_BOOLEANS.get(value.lower(), value) if isinstance(value, str) else value


def parse_declarations(manifest: Fields) -> dict[str, Variable]:
    """Return the variables of a plugin's `manifest`. Without a `type`, `default: no` declares a boolean."""
    variables = {}
    allowed_secrets = tuple(manifest.get("allow-secrets", ()))
    for name, declaration in manifest.get("variables", {}).items():
        default, *choices = values = [declaration.get("default"), *declaration.get("choices", ())]
        booleans = list(map(coerce_boolean, values))
        if "type" not in declaration and all(isinstance(value, bool) for value in booleans):
            default, *choices = booleans
        default_type = next((type_name for type_name, type_ in _TYPES.items() if type(default) is type_), "string")
        variables[name] = Variable(
            name,
            declaration.get("type", default_type),
            default,
            tuple(choices),
            declaration.get("question", ""),
            manifest.get_location("variables", name),
            allowed_secrets,
        )
    return variables


def get_default_values(manifest: Fields) -> dict[str, Value]:
    variables = parse_declarations(manifest).values()
    return {variable.name: variable.default for variable in variables if variable.default is not None}


def parse_settings(plugins: Iterable[Plugin], settings: Iterable[str]) -> dict[str, Value]:
    """Return the values given as `--set NAME=VALUE`. Plugins that declare the same name share its value."""
    variables = {name: variable for plugin in plugins for name, variable in parse_declarations(plugin.fields).items()}
    values = {}
    for setting in settings:
        name, separator, text = setting.partition("=")
        if not separator:
            raise FatalError(INVALID_VALUE, None, "--set takes NAME=VALUE, but one argument has no `=`")
        require_declared("variable", name, variables)
        values[name] = variables[name].parse_value(text)
    return values


def list_unset_variables(plugin: Plugin, values: Mapping[str, Any]) -> list[Variable]:
    """Return the variables to prompt for: those missing from `values` that have a question or no default."""
    return [
        variable
        for name, variable in parse_declarations(plugin.fields).items()
        if name not in values and (variable.question or variable.default is None)
    ]


def resolve_values(plugin: Plugin, values: Mapping[str, Any]) -> dict[str, Value]:
    """Return a valid value for each declared variable: the one in `values`, or else its default."""
    resolved = {}
    for name, variable in parse_declarations(plugin.fields).items():
        value = values.get(name, variable.default)
        if value is None:
            raise FatalError(INVALID_VALUE, variable.location, f"`{name}` has no default", f"use --set {name}=VALUE")
        resolved[name] = variable.validate_value(value)
    return resolved
