"""The guard only reads these commands: none is ever run."""

import pytest
from crew.shell_guard import check_script
from hypothesis import given
from hypothesis import strategies as st

from support import write_tree

DENIED = [
    "git push --force",
    "git push -f origin main",
    "git push origin main -uf",
    "git push origin +main",
    "git push origin '+HEAD:refs/heads/main'",
    "git push --mirror",
    "git push --force-with-lease --force",
    "git -C ../other -c a=b push --force",
    "/usr/bin/git --git-dir .git --no-pager push -f",
    "git push \\\n  --force",
    "rm -rf ~",
    "rm -rf ~/",
    "rm -r -f $HOME",
    'rm --recursive "${HOME}"/*',
    'rm -rf "${HOME:?}/Documents"',
    "rm -rf /",
    "rm -Rf /*",
    "rm /etc -rf",
    "rm -rf -- ~/.config",
    "rm -rf /tmp",
    "rm -rf /tmp/*",
    "rm -rf .",
    "rm -rf ./*",
    "rm -rf *",
    "rm -rf ..",
    "rm -rf ../sibling",
    "rm -rf build/../..",
    "rm -rf .git",
    'rm -rf "$(pwd)"',
    "rm -rf ~/$NAME",
    "\\rm -rf ~",
    "'r'\"m\" -rf ~",
    "cd && rm -rf Documents",
    "cd /; rm -rf usr",
    "d=~; rm -rf $d",
    'export d=/; rm -rf "$d"',
    "env -C / rm -rf usr",
    "find ~ -delete",
    "find . -type f -delete",
    "find / -name '*.log' -exec rm {} +",
    "chmod -R 777 /",
    "chown -R me ~",
    "dd if=image of=/dev/sda",
    "mkfs.ext4 /dev/nvme0n1",
    "cat image > /dev/disk2",
    "echo A=1 > .env",
    "echo A=1 >>config/.env.local",
    "make &> .env",
    "cat > .env <<EOF\nA=1\nEOF",
    "echo A=1 | tee -a .env",
    "cp .env.example .env",
    "cp ../other/.env .",
    "mv draft ~/.ssh/config",
    "rm .env",
    "rm -f .env*",
    'echo A=1 > "$SOMEWHERE/.env"',
]
ASKED = [
    "git push --force-with-lease",
    "git push --force-with-lease=main:abc origin main",
    "git push origin --delete topic",
    "git push origin :topic",
    "git reset --hard HEAD~1",
    "git clean -fdx",
    "git checkout -- .",
    "git checkout -f main",
    "git restore .",
    "git restore -SW .",
    "git stash clear",
    'rm -rf "$OUT"/*',
    "echo 'unclosed",
    "echo ${ rm -rf ~; }",
]
ALLOWED = [
    "",
    'echo "rm -rf"',
    "echo rm -rf ~",
    "echo 'a; rm -rf ~'",
    "echo '$(rm -rf ~)' \"\\$(rm -rf ~)\"",
    "echo $'it\\'s; rm -rf ~'",
    "ls # ; rm -rf ~",
    "grep -r 'git push --force' docs",
    'git commit -m "Never git push --force; rm -rf ~"',
    "git commit -m \"$(cat <<'EOF'\nDon't (ever)\nrm -rf ~\nEOF\n)\"",
    "cat > notes.md <<EOF\nrm -rf ~\nEOF",
    "cat <<'EOF'\n$(rm -rf ~)\nEOF",
    "cat <<-A <<B\n\trm -rf ~\n\tA\ngit push -f\nB",
    "python3 - <<< 'rm -rf ~'",
    "sh -c 'echo rm -rf ~'",
    "git push",
    "git push -u origin feature-f",
    "git push --follow-tags origin a:b",
    "git push -o +x -ofast",
    "git push --force --dry-run",
    "git fetch --force origin +main",
    "git reset --soft HEAD~1",
    "git clean -nfd",
    "git checkout -b fix",
    "git checkout -bfix",
    "git restore --staged .",
    "git restore src/a.py",
    "git",
    "rm -rf node_modules dist/* ./build .cache",
    "rm -rf *.egg-info",
    "rm -rf '~'",
    "rm -rf ''",
    "rm -f *",
    "rm -f .git/index.lock",
    "rm -rf /tmp/scratch-1",
    "rm -rf build 2>/dev/null",
    'rm -rf "$PWD/build"',
    'd=$(mktemp -d); rm -rf "$d"',
    "cd build && rm -rf *",
    'cd "$OUT" && rm -rf *',
    "(cd /; ls); rm -rf usr",
    "find . -name '*.pyc' -delete",
    "find . -name __pycache__ -exec rm -rf {} +",
    "find ~ -name x",
    "chmod -R u+w .",
    "dd if=/dev/zero of=blank count=1",
    "cat .env",
    "source .env && make",
    "cp .env.example /tmp/x",
    "echo A= >> .env.example",
    "echo .env >> .gitignore",
    "sed -i 's/a/b.key/;s/x/.env' notes.txt",
]
CONTEXTS = [
    "true && {}",
    "false || {}",
    "true; {}",
    "true\n{}",
    "sleep 1 & {}",
    "yes | {}",
    "({})",
    "((true); {})",
    "{{ {}; }}",
    "echo $({})",
    'echo "a $(echo "$({})")"',
    "echo `{}`",
    "echo ${{x:-$({})}}",
    "x=$({})",
    "diff <({}) a",
    "if true; then {}; fi",
    "for a in b; do {}; done",
    "case a in a) {};; esac",
    'echo "$(case a in a) {};; esac)"',
    "f() {{ {}; }}",
    "function f {{ {}; }}",
    "! A=1 B='x y' {}",
    "2>&1 {} >/dev/null",
    "sudo -u root -E {}",
    "sudo env -i A=1 nice -n 5 nohup {}",
    "timeout -s KILL 5 {}",
    "time command {}",
    "echo a | xargs -n 1 {}",
    "sh -c '{}'",
    'bash -euo pipefail -c "cd . && {}"',
    "sudo bash -lc \"sh -c '{}'\"",
    "eval '{}'",
    "bash <<'EOF'\n{}\nEOF",
    "cat <<EOF | sh\n{}\nEOF",
    "echo '{}' | sh",
    "cat <<EOF\n$({})\nEOF",
    "cat <<EOF\nit's text\nEOF\n{}",
    "echo $((1 << 2))\n{}",
    "echo a#b; {}",
    "# it's a comment\n{}",
    "git reset --hard; {}",
    "A+=1 {}",
    "echo a\r#; {}",
    "echo ${{x:- #}}; {}",
    "cat <<EOF\n\tEOF\nit's text\nEOF\n{}",
]


def get_decision(command, project):
    violation = check_script(command, str(project), str(project))
    return violation and violation.decision


@pytest.mark.parametrize(
    ("command", "expected"),
    [(command, "deny") for command in DENIED]
    + [(command, "ask") for command in ASKED]
    + [(command, None) for command in ALLOWED],
)
def test_command_gets_expected_decision(command, expected, project):
    assert get_decision(command, project) == expected


@pytest.mark.parametrize("template", CONTEXTS)
def test_command_is_checked_in_every_context(template, project):
    assert get_decision(template.format("git push --force"), project) == "deny"
    assert get_decision(template.format("rm -rf ~"), project) == "deny"
    assert get_decision(template.format("git push"), project) != "deny"


@pytest.mark.parametrize(
    ("command", "is_asked"),
    [
        ("git checkout -- src", True),
        ("git checkout HEAD~1 src/", True),
        ("git checkout src", True),
        ("git checkout -- docs", True),
        ("git restore 'src/*.py'", True),
        ("git restore :/src", True),
        ("cd src && git restore ..", True),
        ("git -C src restore deep", True),
        ("git rm -rf src", True),
        ("git worktree remove --force ../other", True),
        ("git checkout-index -af", True),
        ("rm -rf src", True),
        ("cd src; rm -r deep", True),
        ("git checkout docs", False),
        ("git checkout -B src", False),
        ("git checkout -- src/deep/a.py", False),
        ("git restore --staged src", False),
        ("git rm -rf --cached src", False),
        ("rm -rf docs out", False),
    ],
)
def test_discarding_work_of_directory_is_asked(command, is_asked, project, git):
    write_tree(project, {"src/deep/a.py": "1", "docs/a.md": ""})
    git("add", ".")
    git("commit", "-m", "Start")
    git("branch", "docs")
    write_tree(project, {"src/deep/a.py": "22", "out/a.o": ""})
    assert (get_decision(command, project) == "ask") is is_asked


def test_deleting_symlink_is_allowed_but_not_its_target(project, temporary_home):
    (project / "link").symlink_to(temporary_home / "Documents")
    assert get_decision("rm -rf link", project) is None
    assert get_decision("rm -rf link/", project) == get_decision("rm -rf link/*", project) == "deny"


def test_in_place_edit_of_secret_file_is_denied(project):
    (project / ".env").touch()
    assert get_decision("sed -i s/a/b/ .env", project) == "deny"
    assert get_decision("sed s/a/b/ .env", project) is None


def test_virtual_environment_named_dot_env_is_not_secret(project):
    (project / ".env").mkdir()
    assert get_decision("rm -rf .env", project) is None


def test_deep_nesting_is_denied(project):
    assert "nested too deeply" in check_script("$(" * 5000, str(project), str(project)).reason


def test_repeated_variable_doubling_is_bounded(project):
    assert get_decision("a=xx;" + "a=$a$a;" * 100 + "git push -f", project) == "deny"


TOKENS = [
    *"'\"`\\()<>|&;\n #~=*{}",
    "$(",
    "<<",
    "$",
    "rm -rf ",
    "sh -c ",
    "git ",
    "find ",
    "-delete",
    "cp ",
    "cd ",
    "a",
]


@given(st.lists(st.sampled_from(TOKENS), max_size=30).map("".join))
def test_later_syntax_error_does_not_hide_command(rest):
    assert get_decision(f"git push -f\n{rest}", "/project") == "deny"


def test_hook_responds_only_to_violation(crew):
    response = crew.run_hook("guard_shell.py", tool_input={"command": "git push --force"})["hookSpecificOutput"]
    assert (response["hookEventName"], response["permissionDecision"]) == ("PreToolUse", "deny")
    assert "a forced push" in response["permissionDecisionReason"]
    assert crew.run_hook("guard_shell.py", tool_input={"command": "git push"}) == {}
    assert not list(crew.root.rglob("__pycache__"))
