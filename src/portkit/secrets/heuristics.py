"""Classifies a value that has no known token format, by its name and its characters."""

import re

# Names are matched in snake case.
_PASSWORD_NAME = r"pass_?(?:w(?:or)?d|phrase)"
_SHORT_PASSWORD_NAME = r"(?:^|_)(?:pass|pwd)"
_SECRET_NAME = (
    rf"{_PASSWORD_NAME}|{_SHORT_PASSWORD_NAME}|token|secret|credentials?|authorization|cookie|(?:^|_)(?:pat|auth)"
    r"|(?:api|access|secret|private|license|service|role|subscription|auth|app|account)_?keys?"
)
_NAME_QUALIFIER = r"_?\d*(?:_(?:r[ow]|prod(?:uction)?|staging|dev|test|admin|old|new))?$"
_POSSIBLE_SECRET_NAME = rf"(?:{_SECRET_NAME}|(?:^|_)(?:key|session(?:_?id)?))(?![a-z])"
_AMBIGUOUS_NAME = r"(?:(?:^|_)(?:pass|pwd|pat|auth)|authorization|cookie)"
_METADATA_NAME = (
    r"(?:^|_)pub(?:lic|lishable)?_key$|(?<!session)(?<!secret)_id$"
    r"|_(?:name|file|path|dir|type|algo(?:rithm)?|mint|address|arn|domain|host|tenant|audience|project)$"
)
_FLAG_NAME = r"(?:no|skip|disable|enable|use|require|ask|max|min)_[a-z]+"

_NON_LITERAL = r"\$\{|\{env:|^\$[A-Za-z_]\w*$|^\$\(|^`|^%\w+%$|^--|^-[A-Za-z]{1,3}$|^\w+://"
_PLACEHOLDER = r"(?i)^[<\[{(]|^(?:true|false|yes|no|on|off|0|1|none|null)$|your|xxx|\.\.\.|\*\*\*|here$|change.?me"
_PATH = r"(?i)^(?:[/~]|\.\.?/|[a-z]:\\)"
_FILE_NAME = r"[\w./~-]+\.(?:json|txt|pem|key|ya?ml)"
_WORDS = r"[A-Z]+(?:_[A-Z]+)+|[a-z]{1,12}(?:[ ,]+[a-z]{1,12})*"
# Values that are not secret under one name: an authentication method such as `azure-cli`, and the path of a key.
_NON_SECRET_VALUES_BY_NAME = {
    r"^(?:auth|credentials?)$": r"[a-z]+\d?(?:[-_][a-z]+\d?)+",
    r"(?:private_?key|credentials)$": r"[\w.-]+(?:/[\w.-]+)+",
}
_MIN_TOKEN_LENGTH = 8


def has_secret_name(name: str, *, strict: bool = False) -> bool:
    """Return whether `name` denotes a credential, as `apiKey` and `DB_PASSWORD_PROD` do and `token_file` does not.

    `strict` rejects the names that often denote something else, such as `auth` and `review_pass`.
    """
    name = _convert_to_snake_case(name)
    if strict and re.search(_AMBIGUOUS_NAME + _NAME_QUALIFIER, name):
        return False
    return bool(re.search(f"(?:{_SECRET_NAME}){_NAME_QUALIFIER}", name)) and not re.search(_METADATA_NAME, name)


def is_secret_value(name: str, value: str) -> bool:
    """Return whether the setting `name` holds a literal secret. An ambiguous `name` requires a random `value`."""
    name = _convert_to_snake_case(name)
    if not value or not re.search(_POSSIBLE_SECRET_NAME, name) or re.search(_METADATA_NAME, name):
        return False
    if re.search(_NON_LITERAL, value) or re.fullmatch(_FILE_NAME, value):
        return False
    if is_random(value) and not re.search(r"(?i)your|xxxx|^[~.]|^/.*[._-]", value):
        return True
    if re.fullmatch(_FLAG_NAME, name) or re.search(_PLACEHOLDER, value) or re.search(_PATH, value):
        return False
    if re.search(f"(?:{_PASSWORD_NAME}){_NAME_QUALIFIER}", name):
        return True
    if len(value) < _MIN_TOKEN_LENGTH or not has_secret_name(name):
        return False
    for name_pattern, value_pattern in _NON_SECRET_VALUES_BY_NAME.items():
        if re.search(name_pattern, name) and re.fullmatch(value_pattern, value):
            return False
    return bool(re.search(f"{_SHORT_PASSWORD_NAME}{_NAME_QUALIFIER}", name)) or not re.fullmatch(_WORDS, value)


def is_random(value: str) -> bool:
    """Return whether `value` has at least 16 characters, no whitespace, and is not mostly pronounceable words."""
    if not re.fullmatch(r"[\w+/=.~%-]{16,}", value) or not re.search(r"[A-Za-z]", value):
        return False
    if len(re.findall(r"\d[A-Za-z]", value)) > 2:
        return True
    words = re.findall(r"[A-Z]?[a-z]{2,}", value.lower() if value.isupper() else value)
    pronounceable_length = sum(len(word) for word in words if not re.search(r"(?i)[^aeiouy]{5}|q[^u]|^\w{16}", word))
    return pronounceable_length < 0.7 * sum(map(str.isalnum, value))


def may_contain_secret(line: str, *, is_markdown: bool) -> bool:
    """Return whether `line` is unsafe to quote in a log. False positives cost nothing here, so the test is broad."""
    name = r"(?i)(?:secret|token|passw|key|auth|cookie)" + (r"\w{0,40}+[\"']?[:=]" if is_markdown else "")
    long_words = re.findall(r"\w{20,}+" if is_markdown else r"[\w-]{20,}+", line)
    return bool(re.search(rf"{name}|://[^\s@]{{0,200}}+@", line) or re.search(r"\d", "".join(long_words)))


def _convert_to_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
