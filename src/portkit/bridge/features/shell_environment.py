"""Gives the shell tool the variables that SessionStart hooks write to CLAUDE_ENV_FILE, and the programs in bin/.

A client applies the rewrite of only one hook, so the plugins record their changes in the state that they share, and
each applies them all. A variable's value is a list of texts, between which its previous value goes.
"""

from __future__ import annotations

import os
import sys

from ..calls import read_file_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, HookResult, Json, Request

    Variables = dict[str, list[str]]

TIMEOUT_SECONDS = 30

_KEY = "shell-environment"
_SHELL_VARIABLES = ("_", "SHLVL", "PWD", "OLDPWD")
_PREFIX_STARTS = (". ", "export ", "Set-Item ", "Invoke-Expression ")
_PRINT_ENVIRONMENT = "import json, os; print(json.dumps(dict(os.environ)))"


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    """Hooks receive a command as the model wrote it."""
    for call in calls:
        if (command := _get_command(call)) and command.startswith(_PREFIX_STARTS):
            original = command.removeprefix(_build_prefix(request, _load_records(request)))
            call.payload["tool_input"] = {**call.payload["tool_input"], "command": original}
    return calls


def get_hook_variables(request: Request, call: Call, hook: Json) -> dict[str, str]:
    if call.event != "SessionStart":
        return {}
    return {"CLAUDE_ENV_FILE": request.session.create_path(_KEY, str(request.config["hooks"].index(hook)))}


def finish_call(request: Request, call: Call, result: HookResult) -> None:
    settings = request.get_settings(__name__)
    if call.event == "SessionStart":
        _record_changes(request)
        if settings["method"] == "event":
            result.shell_variables = _resolve_variables(_load_records(request))
        elif request.shell == "cmd" and _list_assignments(_load_records(request)):
            plugin = request.config["plugin"]
            result.notices.append(f"Commands in cmd.exe lack the variables and bin/ of {plugin}. Use Git Bash.")
    elif call.event == "PreToolUse" and settings["method"] != "event" and _get_command(call):
        arguments, records = result.updated_input or call.payload["tool_input"], _load_records(request)
        command = str(arguments.get("command", ""))
        # A rewritten command may no longer match a rule that allows it, so most are left as they are.
        if any(each["variables"] or any(name in command for name in each["programs"]) for each in records):
            result.updated_input = {**arguments, "command": _build_prefix(request, records) + command}


def _get_command(call: Call) -> str:
    is_shell = call.payload.get("tool_name") == "Bash" and (call.restore_arguments or call.event != "PreToolUse")
    return str(call.payload["tool_input"].get("command") or "") if is_shell else ""


def _record_changes(request: Request) -> None:
    session, indexes = request.session, map(str, range(len(request.config["hooks"])))
    paths = [session.create_path(_KEY, index) for index in indexes if session.has_key(_KEY, index)]
    record = {
        "root": request.plugin_root,
        "programs": request.get_settings(__name__)["programs"],
        "variables": _evaluate_files(request, paths) if paths else {},
    }
    request.open_session().append_record(record, _KEY)


def _evaluate_files(request: Request, paths: list[str]) -> Variables:
    """Source the files once, with the privileges of the hooks that wrote them, and return what they export."""
    import re
    from shutil import which

    from ..json_codec import parse_json
    from ..processes import run_process

    script = f'for file; do . "$file"; done >&2; exec "$0" -I -S -c "{_PRINT_ENVIRONMENT}"'
    before = {**os.environ, **request.variables}
    os.chdir(request.project)
    _, stdout, _ = run_process(
        [which("bash") or "sh", "-c", script, sys.executable, *paths], b"", before, TIMEOUT_SECONDS
    )
    # A hook has variables that the shell tool lacks, so an assignment counts even if it changes nothing here.
    assigned = re.findall(r"\b(\w+)=", "\n".join(map(read_file_text, paths)))
    return {
        name: value.split(before[name]) if name.endswith("PATH") and before.get(name) else [value]
        for name, value in parse_json(stdout.decode() or "{}").items()
        if name.isidentifier()
        and name not in _SHELL_VARIABLES
        and (name in assigned or (value != before.get(name) and os.name != "nt"))  # Git Bash sets many itself.
    }


def _load_records(request: Request) -> list[Json]:
    """Return the latest record of each plugin."""
    return list({record["root"]: record for record in request.open_session().read_records(_KEY)}.values())


def _list_assignments(records: list[Json]) -> list[tuple[str, list[str]]]:
    """As in Claude Code, bin/ is last on the PATH, so it cannot replace a program that the user has allowed."""
    directories = [os.path.join(record["root"], "bin") for record in records if record["programs"]]
    path_assignments = [("PATH", ["", os.pathsep + directory]) for directory in directories]
    return [assignment for record in records for assignment in record["variables"].items()] + path_assignments


def _resolve_variables(records: list[Json]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for name, texts in _list_assignments(records):
        variables[name] = variables.get(name, os.environ.get(name, "")).join(texts)
    return variables


def _build_prefix(request: Request, records: list[Json]) -> str:
    """The prefix is a line of its own, in the form after which the client still applies its rules to the command."""
    assignments, method = _list_assignments(records), request.get_settings(__name__)["method"]
    if request.shell != "bash":
        return _build_powershell_prefix(request, records) if request.shell == "powershell" else ""
    if os.name == "nt":
        from ..windows import convert_search_path

        assignments = [
            (name, list(map(convert_search_path, texts)) if name == "PATH" else texts) for name, texts in assignments
        ]
    script = "".join(
        f"export {name}=" + f'"${name}"'.join(map(_quote_text, texts)) + "\n" for name, texts in assignments
    )
    if script and method == "source":
        return f". {_quote_text(_write_session_script(request, script))}\n"
    # With this method the model sees the prefix, and any value other than a search path may be a secret.
    if method == "export-paths" and any(name != "PATH" for name, _ in assignments):
        return f". {_quote_text(_write_temporary_script(request, script))}\n"
    return script


def _build_powershell_prefix(request: Request, records: list[Json]) -> str:
    """`Set-Item` with literal arguments is a plain command, after which a client can still parse the script."""
    variables = _resolve_variables(records)
    script = "".join(f"Set-Item Env:{name} {_quote_for_powershell(value)}\n" for name, value in variables.items())
    if script and request.get_settings(__name__)["method"] == "export-paths":
        # The default execution policy forbids dot-sourcing a file.
        path = _quote_for_powershell(_write_temporary_script(request, script))
        return f"Invoke-Expression (Get-Content -Raw -Encoding UTF8 -LiteralPath {path})\n"
    return script


def _quote_for_powershell(text: str) -> str:
    """PowerShell takes typographic quotes for quotes too."""
    return "'" + "".join(char * 2 if char in "'\u2018\u2019\u201a\u201b" else char for char in text) + "'"


def _write_session_script(request: Request, script: str) -> str:
    session = request.open_session()
    path = session.create_path(_KEY, "script")
    return path if read_file_text(path) == script else session.write_text(script, _KEY, "script")


def _write_temporary_script(request: Request, script: str) -> str:
    """Return the path of a private file with `script` in the temporary directory, which the shell tool may read."""
    session = request.open_session()
    path = session.read_value(_KEY, "temporary") or ""
    user_id = os.stat(session.create_path(_KEY)).st_uid
    # The model may write there too, and no permission rule sees a command in the file.
    if os.path.isfile(path) and os.lstat(path).st_uid == user_id and read_file_text(path) == script:
        return str(path)
    path = session.write_temporary_file(script, ".sh")
    session.write_value(path, _KEY, "temporary")
    return str(path)


def _quote_text(text: str) -> str:
    return text and "'" + text.replace("'", "'\\''") + "'"
