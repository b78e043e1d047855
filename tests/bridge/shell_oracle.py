"""Generates shell scripts, and records the commands that a real shell runs for them.

A script can run only the stub functions `a` and `b`: PATH is empty, and no generated text contains `/` or a loop
without an end.
"""

import re
import shutil
import subprocess

# bash flushes its output at each newline, which would interleave the records of a pipeline.
STUBS = """
newline='\n'
record() {
  line=
  for word do line="$line$word\x1f"; done
  [ -z "$BASH_VERSION" ] || eval 'line=${line//$newline/\x1d}'
  printf '%s\x1e' "$line" >>"$LOG"
}
a() { record a "$@"; }
b() { record b "$@"; }
trap wait EXIT
"""
WORDS = [
    *("x", "-f", "x#y", "x=1", "{}", "}", "if", "esac", "done", "é", "x\ry", "''", '""', "x\\\ny", "\\#", "\\'", "\\ "),
    *("'it is'", "'\"'", '"it\'s"', "'$(b)'", '"\\$(b)"', '"\\x"', '"a; b"', "'x\\\ny'", '"x\\\ny"', '"#"', "'a\nb'"),
]
REDIRECTIONS = [">out", ">> out", "2>&1", "2> out", "<input", ">| out", "3<>out"]
SEPARATORS = ["; ", "\n", " && ", " &&\n", " | ", " # it's (\n", " # x \\\n", " &\\\n& ", '\n\n# "\n']
COMPOUND_COMMANDS = [
    "( @\n)",
    "{ @\n}",
    "if @\nthen @\nfi",
    "for x in y; do @\ndone",
    "for x in y\ndo @\ndone >out",
    "case x in (y) ;; z|x) @\n;; esac",
    "case esac in\n# it's\n*) @\nesac",
    "x=$( @\n)",
    'x="it\'s $( @\n)"',
    "x=${y:-$( @\n)}",
    'x="${y:-"$( @\n)"}"',
    "x=$((1 << 2 $( @\n)))",
    "x=`y=\\`a\\` b 'y z'`",
    "{ a <<E\nit's $(b 'y z')\n\tE\n\\$(b no)\nE\n@\n}",
    "{ a <<'E'; b\n$(b no) \\\nE\n}",
    '{ a <<-E <<"F"\n\t\'\n\tE\nb no\nF\n}',
    "{ a <<E\nx\\\nE\nb no\nE\n}",
]
TOKENS = [
    *"'\"`\\#;&|()<>{}$= \n\t*",
    *(
        "a ",
        "b ",
        "a ",
        "b ",
        "\na ",
        ";b ",
        " x",
        "E",
        "\nE\n",
        "<<E",
        "<<'E'",
        "<<-E",
        "\\\n",
        " #",
        "2>",
        "&>",
        "$'",
    ),
    *("$(", "${x:-", "${x#", "$((", "))", "((", "<(", "case x in ", "x) ", ";;", " esac", "if ", ";then ", ";fi", "! "),
]


def generate_script(random, depth=2):
    """Return a valid POSIX script in which every command runs and has only literal words."""
    commands = [_generate_command(random, depth) for _ in range(random.randint(1, 3))]
    return "".join(command + random.choice(SEPARATORS) for command in commands[:-1]) + commands[-1]


def _generate_command(random, depth):
    if depth and random.random() < 0.5:
        return re.sub("@", lambda _: generate_script(random, depth - 1), random.choice(COMPOUND_COMMANDS))
    prefixes = random.sample(["X=1", "Y='a b'", *REDIRECTIONS], random.choice([0, 0, 1, 2]))
    program = random.choice(["a", "b", "'a'", "\\b", 'a""'])
    return " ".join([*prefixes, program, *random.sample(WORDS + REDIRECTIONS, random.randint(0, 3))])


def mutate_script(random):
    """Return a generated script with random tokens inserted, or random tokens alone. It is often invalid."""
    text = generate_script(random, 1) if random.random() < 0.5 else "a "
    for _ in range(random.randint(1, 3 if len(text) > 2 else 10)):
        index = random.randint(0, len(text))
        text = text[:index] + random.choice(TOKENS) + text[index:]
    may_define_function = re.search(r"\([ \t\\\n]*\)", text)  # A function could recurse without an end.
    return mutate_script(random) if may_define_function else text


def run_script(shell, text, directory):
    """Return the sorted argv of each stub call."""
    log = directory / ".log"
    log.write_bytes(b"")
    (directory / "input").touch()
    subprocess.run(
        [shutil.which(shell), "-c", STUBS + text],
        cwd=directory,
        env={"PATH": str(directory / "absent"), "LOG": str(log)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=30,
    )
    records = log.read_bytes().decode(errors="replace").replace("\x1d", "\n").split("\x1e")[:-1]
    return sorted(record.split("\x1f")[:-1] for record in records)


def could_produce(command, argv):
    """Whether a parsed command explains the call `argv`. After a dynamic word, any arguments are possible."""
    for index, word in enumerate(command.words):
        if word.expansions or word.has_wildcard or word.has_braces:
            return True
        if argv[index : index + 1] != [word.text]:
            return False
    return len(argv) == len(command.words)
