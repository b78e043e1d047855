"""Outside Claude Code, an option of `userConfig` is an environment variable, under the name that hooks know it by."""

import json
import re

OPTION_VARIABLE_PREFIX = "CLAUDE_PLUGIN_OPTION_"


def get_option_variable(key: str) -> str:
    return OPTION_VARIABLE_PREFIX + re.sub(r"\W", "_", key, flags=re.ASCII).upper()


def format_option_value(value: object) -> str:
    """Format `value` as JavaScript does."""
    if isinstance(value, list):
        return ",".join(map(format_option_value, value))
    return value if isinstance(value, str) else json.dumps(value)
