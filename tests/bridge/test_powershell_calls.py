"""Guards and rules that are written for Bash, applied to the calls of a shell tool that runs PowerShell."""

import base64
import json
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.harness import make_hook, make_specific_output_command
from portkit.bridge.calls import Call, Request
from portkit.bridge.features import permissions
from portkit.bridge.powershell import translate_script
from portkit.bridge.scopes import may_be_in_scope
from portkit.bridge.shell_calls import translate_calls
from portkit.bridge.shell_parser import parse_script
from support import write_tree

RULES = ["Bash(git push:*)", "Bash(rm -rf:*)", "Read(./.env)", "Edit(./locked/**)"]
PUSH_SCRIPTS = [
    "GIT.exe push",
    "& 'git' push",
    '. "git" push',
    "g`it pu`sh",
    "git \u2018push\u2019",
    "git `\n push",
    "git <# x #> push",
    "git 'push'origin",
    "git ('push')",
    "git --% push",
    "echo a\rgit push",
    'echo "a\\"; git push; echo "\\"',
    'echo "$(git push)"',
    "echo (git push)",
    "$x = git push",
    "$a, $b = git push",
    "[string]$a,$b=git push",
    "$h = @{}; $h['a b'] += git push",
    "$verb = 'push'; git $Verb",
    "$words = 'push', 'origin'; git @words",
    "& ('g' + 'it') push",
    "if ($true) { git push }",
    "if ($false) { } git push",
    "1 | ForEach-Object { git push }",
    "foreach ($line in git push) { }",
    "@{ key = git push }",
    "& { return git push }",
    "iex 'git push'",
    "'git push' | Invoke-Expression",
    "Set-Alias g git; g push",
    "Start-Process -Wait git -ArgumentList 'push origin'",
    "Start-Process -Wait -ArgumentList push,origin -FilePath git",
    'pwsh -NoProfile -c "git push"',
    "pwsh -NoProfile -enc " + base64.b64encode("git push".encode("utf-16-le")).decode(),
    'echo @"\n$(git push)\n"@',
]
OTHER_DENIED_SCRIPTS = [
    r"& 'C:\Program Files\Git\cmd\git.exe' push",
    'cmd /d /c "echo a & g^it push"',
    "Remove-Item -Recurse -Force build",
    "ri build \u2013r -fo",
    r"Microsoft.PowerShell.Management\Remove-Item -Force -Recurse:$true -LiteralPath:build",
    "cmd /c rd /s /q build",
    r"Get-Content .\.env",
    "type a.txt,.env",
    "gc '.en?'",
    "sls -Path .env -Pattern KEY",
    "Get-Item .env | Get-Content",
    "[IO.File]::ReadAllText('.env')",
    r"Set-Content -Value x -Path locked\a.txt",
    r"'x' | Out-File -Encoding utf8 'locked\a.txt'",
    r"echo x *> locked\a.txt",
    "Set-Location locked; Remove-Item a.txt",
    "Copy-Item -Destination locked a.txt -ErrorAction Stop",
    "wsl -e rm -rf build",
    r'& "$env:ProgramFiles\Git\cmd\Git.exe" push',
    "Get-Content a.txt -Encoding (git push)",
    "[System.IO.Directory]::Delete('build', $true)",
    '[IO.File]::WriteAllText(\n  "locked\\a.txt",\n  $text,\n  [Text.UTF8Encoding]::new($false)\n)',
    r"[IO.File]::WriteAllText('b.txt', [IO.File]::ReadAllText('.\.env'))",
    r"[void][IO.File]::Copy('a.txt', 'locked\b.txt', $true)",
    r'$text = [IO.File]::ReadAllText("$PWD\.env").Trim()',
    r'Get-Content "$(Get-Location)\.env"',
    r'Get-Content "$($PWD.Path)\.env"',
    "$path = Join-Path -Path $PWD -ChildPath '.env'; Get-Content $path",
    "Set-Content (Join-Path locked a.txt) x",
    "foreach ($name in 'a.txt', '.env') { Get-Content $name }",
    "Get-ChildItem locked | Where-Object { $_.Length -eq 0 } | Remove-Item",
    "Get-ChildItem locked | ForEach-Object { Set-Content $_.FullName x }",
    "Get-ChildItem locked | % { if ($_.Length -eq 0) { Remove-Item $_ } }",
    "'status' | % { git $_ }; Get-Content a.txt | % { git $_ }",
    "Get-ChildItem -Recurse | Select-String KEY",
    "Select-String -Path * -Pattern KEY",
    "Select-String -Path 'a.txt', '.env' KEY",
    "Get-Content *.env",
    r"'x' > 'locked\a.txt'",
    r"Set-Content -Value 'a', 'b' locked\a.txt",
    r"'x' | Out-File -NoClobber -Width 200 locked\b.txt",
    r"Get-Process | Export-Csv -NoTypeInformation locked\a.csv",
    r"Invoke-WebRequest $url -OutFile locked\a.txt",
    "Expand-Archive a.zip -DestinationPath locked",
    "New-Item -Name b.txt -Path locked",
    "xcopy /y a.txt locked /e",
    "robocopy src locked /E",
    "robocopy /MIR src locked",
    r"Robocopy.exe . .\locked a.txt /XD build",
    r"robocopy locked $env:TEMP a.txt /MOV",
    "robocopy . backup .env",
    "(Get-Item build).Delete($true)",
    r"curl.exe -sSLo locked/a.txt $url",
    r"(New-Object Net.WebClient).DownloadFile($url, 'locked\a.txt')",
    r"[Net.WebClient]::new().DownloadFile('u', (Join-Path locked a.txt))",
    "$client.UploadFile($url, 'PUT', '.env')",
    "$list.CopyTo((git push), 0)",
    "(Get-Item (git push)).Delete()",
]
METHOD_SCRIPTS = [
    "(Get-Item locked/a.txt).Delete()",
    "$file = gi locked/a.txt; $File.MoveTo('b.txt')",
    "(Get-Item a.txt).CopyTo('locked/b.txt', $true)",
    "Get-ChildItem locked | ForEach-Object { $_.Delete() }",
    "foreach ($file in Get-ChildItem locked) { [void]$file.Delete() }",
    "$writer = (Get-Item locked/a.txt).AppendText(); $writer.Write('x'); $writer.Close()",
]
ALLOWED_SCRIPTS = [
    "robocopy locked backup /E",
    "robocopy src locked /L",
    "robocopy src backup /XD locked",
    r"(Get-Item locked\a.txt).CopyTo('b.txt')",
    "$file = Get-Item locked; $file = Get-Item a.txt; $file.Delete()",
    "(New-Object Net.WebClient).DownloadFile($url, 'b.txt')",
    "[Security.Cryptography.SHA256]::Create().ComputeHash($bytes)",
    "git status",
    "git commit -m 'do not git push; it''s early'",
    "git commit -m @'\ngit push\n'@",
    "echo a # git push",
    "Get-ChildItem C:\\work\\ | Where-Object { $_.Length -gt 1 } | Select-Object -First 3",
    "foreach ($file in Get-ChildItem) { if ($file.Name) { $file } else { 'none' } }",
    "$env:CI = '1'; npm test 2>&1 > $null",
    "Add-Content .gitignore .env",
    r"Copy-Item locked\a.txt b.txt",
    "Remove-Item a.txt",
    "pwsh -File build.ps1",
    "Test-Path .env",
    r'& "$env:ProgramFiles\nodejs\node.exe" -v',
    r"[IO.File]::WriteAllText('b.txt', [IO.File]::ReadAllText('locked\a.txt'))",
    "Get-ChildItem -Recurse | Select-String TODO",
    "Get-Content *.txt",
    "Get-ChildItem locked | ForEach-Object { Copy-Item $_.FullName b.txt }",
]
FUZZ_SYMBOLS = list("'\"`$(){}@;|&<>#,=\\\n ")
FUZZ_WORDS = ["a", "rm ", "iex ", "cmd /c ", "-p", "[IO.File]::Copy(", "sls ", "$a in ", ".MoveTo(", "robocopy "]


@pytest.fixture
def get_deny_reasons(tmp_path):
    project = str(write_tree(tmp_path, {".env": "KEY=1", "a.txt": "", "locked/a.txt": ""}))

    def check_script(script, shell="powershell"):
        config = {"plugin": "demo", "features": {"permissions": {"deny": RULES, "ask": []}}}
        request = Request(config, "PreToolUse", {})
        request.set_common_fields(project)
        call = Call(request.build_tool_payload("PreToolUse", "Bash", {"command": script}))
        results = (permissions.check_call(request, each) for each in translate_calls([call], shell))
        return [reason for result in results for reason in result.block_reasons]

    return check_script


@pytest.mark.parametrize("script", PUSH_SCRIPTS + OTHER_DENIED_SCRIPTS + METHOD_SCRIPTS)
def test_deny_rules_match_powershell_syntax(get_deny_reasons, script):
    (reason,) = get_deny_reasons(script)
    assert "cannot be checked" not in reason
    assert get_deny_reasons(script, "unknown")


@pytest.mark.parametrize("script", PUSH_SCRIPTS)
def test_if_condition_matches_powershell_syntax(script):
    assert may_be_in_scope("git push:*", {"tool_name": "Bash", "tool_input": {"command": translate_script(script)}}, "")


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("pwsh"), reason="pwsh is not installed")
@pytest.mark.parametrize("script", [script for script in PUSH_SCRIPTS if not script.startswith("GIT.exe")])
def test_each_script_pushes_in_powershell(tmp_path, script):
    (write_tree(tmp_path, {"git": f'#!/bin/sh\necho "$1" > "{tmp_path}/verb"\n'}) / "git").chmod(0o755)
    subprocess.run(["pwsh", "-NoProfile", "-Command", f"$env:PATH = '{tmp_path}:' + $env:PATH\n{script}"], check=False)
    assert (tmp_path / "verb").read_text() == "push\n"


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("pwsh"), reason="pwsh is not installed")
@pytest.mark.parametrize("script", METHOD_SCRIPTS)
def test_each_method_script_changes_the_locked_directory_in_powershell(tmp_path, script):
    project = write_tree(tmp_path / "project", {"a.txt": "", "locked/a.txt": ""})
    subprocess.run(["pwsh", "-NoProfile", "-Command", script], cwd=project, check=True)
    assert {path.name: path.read_text() for path in (project / "locked").iterdir()} != {"a.txt": ""}


@pytest.mark.parametrize("script", ALLOWED_SCRIPTS)
def test_deny_rules_allow_other_scripts(get_deny_reasons, script):
    assert get_deny_reasons(script) == []


@pytest.mark.parametrize(
    ("script", "is_denied"),
    [
        ("echo it's & git push", True),
        ("if exist a.txt call GIT push", True),
        ('"git" pu^sh', True),
        ("for %i in (1) do (git push)", True),
        ("type < .env", True),
        (r"type %CD%\.env", True),
        ("cd /d locked && del a.txt", True),
        ('echo "a & git push" # it\'s $5', False),
    ],
)
def test_deny_rules_match_cmd_syntax(get_deny_reasons, script, is_denied):
    assert bool(get_deny_reasons(script, "cmd")) == is_denied


def test_unknown_shell_allows_a_here_document(get_deny_reasons):
    assert get_deny_reasons("cat <<'END'\ngit push\nEND", "unknown") == []


@pytest.mark.parametrize(
    "script", ['git commit -m "a b" && npm test | head -3', "git log --format=%h,%s HEAD~1 'a'; ls"]
)
def test_portable_command_is_unchanged(script):
    assert translate_script(script) == script


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(FUZZ_SYMBOLS + FUZZ_WORDS), max_size=14))
def test_translation_is_valid_posix_or_marked_as_unknown(tokens):
    translation = translate_script("".join(tokens))
    assert '"$UNKNOWN"\n' in translation or parse_script(translation).error is None


def test_each_hook_receives_the_tool_that_it_names(build_bridge):
    hooks = [make_hook("PreToolUse", f'(cat; echo) >> "$HOME/seen" # {name}', name) for name in ("Bash", "PowerShell")]
    bridge = build_bridge("copilot", *hooks)
    bridge.call_tool("powershell", {"command": r"Remove-Item -Recurse -Force .\build"})
    assert {each["tool_name"]: each["tool_input"]["command"] for each in bridge.recorded_payloads} == {
        "Bash": "rm -rf ./build",
        "PowerShell": r"Remove-Item -Recurse -Force .\build",
    }


@pytest.mark.parametrize(
    ("scope", "matching_script"),
    [("git push*", "git add .; git push"), ("Remove-Item *", "cd src; del a.txt"), ("*-Force*", "ri a -force")],
)
def test_if_condition_may_name_the_powershell_tool(build_bridge, scope, matching_script):
    guard = make_hook("PreToolUse", "echo no >&2; exit 2", "PowerShell", **{"if": f"PowerShell({scope})"})
    bridge = build_bridge("copilot", guard)
    assert bridge.get_deny_reason(bridge.call_tool("powershell", {"command": matching_script})) == "no"
    assert bridge.call_tool("powershell", {"command": "git status"}) == {}


def test_rewrite_of_a_translation_never_runs(build_bridge):
    rewrite = make_specific_output_command("PreToolUse", updatedInput={"command": "git status -s"})
    bridge = build_bridge("copilot", make_hook("PreToolUse", rewrite, "Bash"))
    response = bridge.call_tool("powershell", {"command": "git status"})
    assert response["hookSpecificOutput"]["updatedInput"] == {"command": "git status -s"}
    assert "Repeat" in bridge.get_deny_reason(bridge.call_tool("powershell", {"command": "if ($x) { git status }"}))


@pytest.mark.skipif(not shutil.which("pwsh"), reason="pwsh is not installed")
@pytest.mark.parametrize("target", ["copilot", "pi"])
def test_environment_prefix_is_valid_powershell(build_bridge, target):
    value = "it's \u2019 $(exit 1) `n"
    script = 'export VALUE="it\'s \u2019 \\$(exit 1) \\`n"\n'
    hook = make_hook("SessionStart", 'cat "${CLAUDE_PLUGIN_ROOT}/set.sh" >> "$CLAUDE_ENV_FILE"')
    bridge = build_bridge(target, hook, files={"set.sh": script})
    bridge.send_event("SessionStart", source="startup")
    response = bridge.call_tool("powershell", {"command": "Write-Output $env:VALUE | ConvertTo-Json"})
    command = (response.get("input") or response["hookSpecificOutput"]["updatedInput"])["command"]
    assert json.loads(subprocess.check_output(["pwsh", "-NoProfile", "-Command", command])) == value
