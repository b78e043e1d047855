"""A hook's command prints the same in a real shell after its token is replaced by a variable."""

import json
import os
import shutil
import subprocess
from random import Random

import pytest

from portkit import api
from secret_samples import generate_secret
from support import write_tree

TOKEN, _ = generate_secret(Random(0), "github")

needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")


def load_handler(directory, **handler):
    files = {"plugin.yaml": "name: sample", "hooks.yaml": json.dumps({"Stop": [{"hooks": [handler]}]})}
    source, report = api.load(write_tree(directory, files))
    return source.plugins[0].hooks[0].fields, {finding.rule.id for finding in report.findings}


def run_program(argv, **variables):
    return subprocess.run(argv, env=os.environ | variables, capture_output=True, text=True, check=True).stdout


@needs_bash
@pytest.mark.parametrize(
    "template",
    [
        "printf '[%s]' TOKEN",
        "printf '[%s]' 'Bearer TOKEN' \"it's TOKEN\"",
        "printf '[%s]' $'a\\tTOKEN\\tb'",
        "printf '[%s]' \"$(printf %s 'TOKEN')\" \"`printf %s 'TOKEN'`\"",
        "# it's TOKEN\nprintf '[%s]' 'TOKEN'",
        "cat <<EOF\n'TOKEN' \"TOKEN\"\nEOF",
        'X=TOKEN; printf \'[%s]\' "$X" "${UNSET_NAME:-TOKEN}"',
    ],
)
def test_redacted_command_prints_variable(tmp_path, template):
    handler, rule_ids = load_handler(tmp_path, command=template.replace("TOKEN", TOKEN))
    assert rule_ids == {"literal-secret", *(["bash-syntax"] if "$'" in template else [])}
    expected = run_program(["bash", "-c", template.replace("TOKEN", TOKEN)]).replace(TOKEN, "a  *")
    assert run_program(["bash", "-c", handler["command"]], STOP_TOKEN="a  *") == expected


@needs_bash
def test_exec_form_is_converted_to_equivalent_shell_form(tmp_path):
    args = ["[%s]", f"--token={TOKEN}", "$HOME `id` \\ \" '", "", "${CLAUDE_PROJECT_DIR}/a b"]
    handler, rule_ids = load_handler(tmp_path, command="printf", args=args)
    assert (rule_ids, "args" in handler) == ({"literal-secret"}, False)
    output = run_program(["bash", "-c", handler["command"]], STOP_TOKEN="value", CLAUDE_PROJECT_DIR="/p q")
    assert output == "[--token=value][$HOME `id` \\ \" '][][/p q/a b]"


@pytest.mark.parametrize(
    "handler",
    [
        {"command": f"cat <<'EOF'\n{TOKEN}\nEOF"},
        {"command": f"echo '{TOKEN}"},
        {"command": f"echo \\{TOKEN}"},
        {"command": f"Write-Output '{TOKEN}'", "shell": "powershell"},
        {"command": "notify", "args": [TOKEN, "${user_config.channel}"]},
        {"command": "true", "statusMessage": TOKEN},
        {"type": "prompt", "prompt": f"Use {TOKEN}"},
    ],
)
def test_token_is_error_where_no_variable_expands(tmp_path, handler):
    _, rule_ids = load_handler(tmp_path, **handler)
    assert rule_ids & {"exposed-secret", "literal-secret"} == {"exposed-secret"}
