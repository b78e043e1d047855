import shutil
from pathlib import Path
from random import Random

import pytest

from bridge.shell_oracle import could_produce, generate_script, mutate_script, run_script
from portkit.bridge import shell_parser
from portkit.bridge.shell_parser import parse_script
from portkit.resources import BUILTIN_PLUGIN
from portkit.shell import quote_variables


@pytest.fixture(params=["sh", "bash"])
def shell(request):
    return request.param if shutil.which(request.param) else pytest.skip(f"needs {request.param}")


def list_argv(text):
    return [command.argv for command in parse_script(text).list_commands() if command.words]


def test_builtin_plugin_has_identical_copy():
    copy = BUILTIN_PLUGIN / "scripts/crew/shell_parser.py"
    assert copy.read_text("utf-8") == Path(shell_parser.__file__).read_text("utf-8")


def test_generated_scripts_parse_to_commands_that_shell_runs(shell, tmp_path):
    for seed in range(120):
        text = generate_script(Random(seed))
        assert parse_script(text).is_certain, text
        assert sorted(list_argv(text)) == run_script(shell, text, tmp_path), text


def test_mutated_scripts_hide_no_command_unless_uncertain(shell, tmp_path):
    call_count = 0
    for seed in range(400):
        script = parse_script(text := mutate_script(Random(seed)))
        for argv in run_script(shell, text, tmp_path) if script.is_certain else ():
            assert any(could_produce(command, argv) for command in script.list_commands()), text
            call_count += 1
    assert call_count > 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# let's go\ntouch 'x'", [["touch", "x"]]),
        ("echo a\r#; touch x", [["echo", "a\r#"], ["touch", "x"]]),
        ("cat <<E\n\tE\nit's\nE\ntouch x", [["cat"], ["touch", "x"]]),
        ('echo "$\\\n(touch x)"', [["touch", "x"], ["echo", "$\\\n(touch x)"]]),
        ("A+=1 b[0]=2 >log touch x", [["touch", "x"]]),
        ("echo ${x:- #}; touch x", [["echo", "${x:- #}"], ["touch", "x"]]),
        ("time { touch x; }", [["time"], ["touch", "x"]]),
        ("function f { touch x; }", [["touch", "x"]]),
        ("for x do touch x; done", [["touch", "x"]]),
        ("diff <(ls) x", [["ls"], ["diff", "<(ls)", "x"]]),
    ],
)
def test_script_parses_to_expected_commands(text, expected):
    assert list_argv(text) == expected
    assert parse_script(text).is_certain


@pytest.mark.parametrize(
    "text",
    [
        *("echo 'x", 'echo "x', "echo `x", "echo $(x", "echo ${x", "cat <<E\nx", "case x in", "echo >", "x)"),
        *("echo ${ touch x; }", "echo $[1<<2]", "echo \"${x:-'}'}\"", "ls @(a)#b; touch x", "echo $(('1'))"),
        *("echo $'\\''; touch x #'", "((touch x))", "echo &>log touch x", "echo $(cat <<E\nE)"),
        *('echo $"x"', "echo $'x'", 'echo "${x:-"$\\(touch x)"}"', "cat <<E\n$('tou\\\nch' x)\nE"),
    ],
)
def test_invalid_or_shell_dependent_script_is_uncertain(text):
    assert not parse_script(text).is_certain


def test_bash_syntax_is_parsed_as_bash_reads_it():
    assert list_argv("echo $'a\\tb'") == [["echo", "a\tb"]]
    assert list_argv("cat <<E\n$('tou\\\nch' x)\nE") == [["touch", "x"], ["cat"]]


@pytest.mark.parametrize("opening", ["$(", "( ", "${x:-", '"$(', "$(( ", "case x in x) ", "cat <<E\n$("])
def test_deep_nesting_is_error_and_keeps_earlier_commands(opening):
    script = parse_script("touch x; " + opening * 5000)
    assert script.error == shell_parser.NESTING_ERROR
    assert script.commands[0].argv == ["touch", "x"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a @", shell_parser.UNQUOTED),
        ("a 'x\"@'", shell_parser.SINGLE_QUOTED),
        ('a "it\'s @"', shell_parser.DOUBLE_QUOTED),
        ('a "$(b @)"', shell_parser.UNQUOTED),
        ("a \"$(b '@')\"", shell_parser.SINGLE_QUOTED),
        ('a "`b \\"\\$x\\$y @\\"`"', shell_parser.DOUBLE_QUOTED),
        ("a $'@'", shell_parser.ANSI_C_QUOTED),
        ("a # it's @", shell_parser.COMMENT),
        ("# it's\na @", shell_parser.UNQUOTED),
        ("a <<E\n'@'\nE", shell_parser.HERE_DOCUMENT),
        ("a <<E\n$(b '@')\nE", shell_parser.SINGLE_QUOTED),
        ("a <<'E'\n@\nE", shell_parser.LITERAL_HERE_DOCUMENT),
    ],
)
def test_get_quoting_returns_innermost_context(text, expected):
    assert parse_script(text).get_quoting(text.index("@")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# it's\nsh $ROOT/x", '# it\'s\nsh "$ROOT"/x'),
        ("cat <<E\n$ROOT\nE\nsh ${ROOT}", 'cat <<E\n$ROOT\nE\nsh "${ROOT}"'),
        ("x=`cat \\$y $ROOT`", 'x=`cat \\$y "$ROOT"`'),
        ("x=`cat \\$ROOT`", "x=`cat \\$ROOT`"),
        ('echo "${x:-$ROOT}" # $ROOT', 'echo "${x:-$ROOT}" # $ROOT'),
    ],
)
def test_quote_variables_uses_quoting_context(text, expected):
    assert quote_variables(text, ["ROOT"]) == expected
