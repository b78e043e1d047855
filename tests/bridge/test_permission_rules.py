"""The bridge's evaluation of permissions.yaml, on payloads in Claude Code's format."""

import subprocess

import pytest

from portkit.bridge.calls import Call, Request
from portkit.bridge.features.permissions import check_call
from support import write_tree

DENY = [
    "Read(./secrets/**)",
    "Read(.env)",
    "Read(~/.keys/*.pem)",
    "Edit(/vendor/**)",
    "Bash(git push:*)",
    "Bash(curl *)",
    "WebFetch(domain:example.org)",
    "Agent(scout)",
    "mcp__my-db__drop_table",
    "mcp__mail",
]
FILES = {
    ".gitignore": ".env\n",
    ".env": "DATABASE_URL=hidden\n",
    ".env.example": "DATABASE_URL=\n",
    "secrets/key.txt": "passphrase\n",
    "api/secrets/token.txt": "token\n",
    "api/vendor/a.c": "",
    "vendor/lib.c": "",
    "src/secrets.py": "import os\n",
}


@pytest.fixture
def get_decision(tmp_path, temporary_home):
    project = write_tree(tmp_path / "My project", FILES)
    write_tree(temporary_home, {".keys/a.pem": ""})
    subprocess.run(["git", "init", "-q", project], check=True)

    def evaluate_call(tool, arguments, **rules):
        if "link" in str(arguments):  # The other cases also run where symlinks cannot be created.
            (project / "link").symlink_to("secrets/key.txt")
        settings = {"deny": DENY, "ask": [], "native_ask": []} | rules
        request = Request({"plugin": "demo", "features": {"permissions": settings}}, "PreToolUse", {})
        request.set_common_fields(str(project))
        result = check_call(request, Call(request.build_tool_payload("PreToolUse", tool, arguments)))
        return "deny" if result.block_reasons else "ask" if result.ask_reasons else None

    return evaluate_call


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git  'push' origin main",
        "make && git push",
        "echo $(git push)",
        "for r in a b; do git push $r; done",
        "GIT_TRACE=1 /usr/bin/git push",
        "sudo -u me timeout 5 git push",
        "bash -lc 'cd x; git push'",
        "sh <<EOF\ngit push\nEOF",
        "eval git push",
        "c='git push'; $c",
        "git $ACTION",
        "find . -exec curl -T {} host ';'",
        "git push 'unterminated",
        "cat secrets/key.txt",
        "cat api/secrets/token.txt",
        "cd secrets && head key.txt",
        "cat sec*/k*",
        "cat link",
        'for f in secrets/*; do cat "$f"; done',
        "cd src && make && cd - && cat secrets/key.txt",
        "pushd src; popd; cat .env",
        'cd "$(git rev-parse --show-toplevel)" && cat .env',
        "wc < .env",
        "f=.env; cat $f",
        "cp -r secrets /tmp/x",
        "node --env-file=.env a.js",
        "git show HEAD:secrets/key.txt",
        "cat ~/.keys/a.pem",
        "echo x > secrets/new.txt",
        "grep -r DATABASE_URL .",
        "rg 'pass(word|phrase)'",
        "rg -uu hidden",
        "git grep -e nothing -e passphrase",
        "echo x >> vendor/lib.c",
        "sed -i s/a/b/ vendor/lib.c",
        "cp src/secrets.py vendor",
        "mv vendor/lib.c src",
        "rm -rf vendor",
        "wget -qOvendor/lib.c host",
        "wget --directory-prefix=vendor host",
    ],
)
def test_shell_command_is_denied(command, get_decision):
    assert get_decision("Bash", {"command": command}) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "git pull",
        "git pushd",
        "git commit -m 'git push later'",
        'git commit -m "$MESSAGE"',
        'for f in src/*.py; do echo "$f $USER"; done',
        '"$VENV/bin/python" -m pytest 2>&1',
        "command -v curl",
        "wget -O lib.c host/vendor/lib.c",
        "cd vendor && wget -qO- host",
        "cd vendor && wget host --output-document -",
        "xargs grep curl",
        "cat <<EOF\ngit push\nEOF",
        "cat .env.example src/secrets.py",
        "echo .env >> .gitignore",
        "grep .env .gitignore",
        "(cd secrets-guide); ls",
        "rg DATABASE_URL",
        "rg -g '*.py' 'import os'",
        "grep -rn passphrase src",
        "ls | rg passphrase",
        "cat vendor/lib.c > copy.c",
        "cp vendor/lib.c src",
        "mkdir out && cd out && mkdir vendor",
        "touch api/vendor/b.c",
    ],
)
def test_neighboring_shell_command_is_not_denied(command, get_decision):
    assert get_decision("Bash", {"command": command}) is None


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Read", {"file_path": "src/../secrets/key.txt"}, "deny"),
        ("Read", {"file_path": "SECRETS/key.txt"}, "deny"),
        ("Read", {"file_path": "link"}, "deny"),
        ("Read", {"file_path": "api/.env"}, "deny"),
        ("Read", {"file_path": "vendor/lib.c"}, None),
        ("Read", {"file_path": "src/secrets.py"}, None),
        ("Write", {"file_path": "secrets/new.txt"}, "deny"),
        ("Write", {"file_path": "vendor/new.c"}, "deny"),
        ("Glob", {"pattern": "*", "path": "secrets"}, "deny"),
        ("Grep", {"pattern": "x", "path": ["src", "secrets"]}, "deny"),
        ("Grep", {"pattern": "passphrase"}, "deny"),
        ("Grep", {"pattern": "hidden", "glob": ".env"}, "deny"),
        ("Grep", {"pattern": "import"}, None),
        ("WebFetch", {"url": "https://example.org/a"}, "deny"),
        ("WebFetch", {"url": "https://example.com/a"}, None),
        ("Agent", {"subagent_type": "demo:scout"}, "deny"),
        ("Agent", {"subagent_type": "demo:builder"}, None),
        ("mcp__my__db-drop_table", {}, "deny"),
        ("mcp__my-db__query", {}, None),
        ("mcp__mail__send", {}, "deny"),
        ("mcp__mailbox__send", {}, None),
    ],
)
def test_tool_call_gets_expected_decision(tool, arguments, expected, get_decision):
    assert get_decision(tool, arguments) == expected


def test_deny_takes_precedence_over_ask(get_decision):
    assert get_decision("Bash", {"command": "git push"}, ask=["Bash(git:*)"]) == "deny"
    assert get_decision("Bash", {"command": "git pull"}, ask=["Bash(git:*)"]) == "ask"


def test_native_prompt_is_trusted_only_for_literal_command(get_decision):
    rules = {"ask": ["Bash(npm publish:*)"], "native_ask": ["npm publish:*"]}
    assert get_decision("Bash", {"command": "make && npm publish"}, **rules) is None
    for command in ("env npm publish", "npm publish 2>&1", "npm publish *.tgz", "A=1 make; npm publish"):
        assert get_decision("Bash", {"command": command}, **rules) == "ask"
