import shutil
import subprocess
from random import Random

import pytest
from pathspec import GitIgnoreSpec

from portkit.bridge.globs import Glob, GlobLimitError, GlobList, convert_to_plain_globs, expand_braces
from support import write_tree

SEGMENTS = [
    "a",
    "b",
    "ab",
    "*",
    "**",
    "a*",
    "*b",
    "*a*b",
    "?",
    "?b",
    "[ab]",
    "[!a]",
    "[a-c]*",
    "*.py",
    "\\a",
    ".a",
    "a**",
]
NAMES = ["a", "b", "ab", "aab", "c", ".a", "a.py"]


def generate_pattern(random, segments=SEGMENTS):
    body = "/".join(random.choices(segments, k=random.randint(1, 3)))
    return random.choice(["", "", "/"]) + body + random.choice(["", "", "/"])


def generate_path(random):
    return "/".join(random.choices(NAMES, k=random.randint(1, 4)))


def is_ignored(globs, path):
    """Git skips an ignored directory, so a later `!` line cannot select a file inside it."""
    names = path.split("/")
    parents = ["/".join(names[:count]) + "/" for count in range(1, len(names))]
    return any(globs.match_path(each) for each in (*parents, path))


def test_single_pattern_agrees_with_pathspec():
    random = Random(0)
    for _ in range(1500):
        pattern = generate_pattern(random)
        if pattern.endswith("**/"):
            continue  # pathspec reads `a/**/` as `a/`, and git does not. The next test covers it.
        reference, globs = GitIgnoreSpec.from_lines([pattern]), GlobList([pattern])
        for path in (generate_path(random) for _ in range(10)):
            assert bool(globs.match_path(path, include_parents=True)) == reference.match_file(path), (pattern, path)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_pattern_lists_agree_with_git(tmp_path):
    random = Random(0)
    # Some versions of git let the `**` of `/a**/b` cross directories, contrary to the documentation.
    segments = [segment for segment in SEGMENTS if segment != "a**"]
    segments += ["[[:alpha:]]", "[]a]", "[c-a]", "[a", "[^b-]", "a ", "a\\", "#a", ""]
    lists = {
        f"d{index}": [random.choice(["", "", "!"]) + generate_pattern(random, segments) for _ in range(3)]
        for index in range(200)
    }
    write_tree(tmp_path, {f"{name}/.gitignore": "\n".join(lines) for name, lines in lists.items()})
    cases = [(name, generate_path(random)) for name in lists for _ in range(20)]
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    command = ["git", "-c", "core.ignoreCase=false", "check-ignore", "--stdin"]
    output = subprocess.check_output(command, input="\n".join(map("/".join, cases)).encode(), cwd=tmp_path).decode()
    ignored = set(output.splitlines())
    for name, path in cases:
        assert is_ignored(GlobList(lists[name]), path) == (f"{name}/{path}" in ignored), (lists[name], path)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("*a" * 200 + "*b", "b" + "a" * 2000), ("**/a/" * 100 + "b", "a/" * 500 + "c"), ("[" * 20_000, "a")],
    ids=["stars", "globstars", "brackets"],
)
def test_adversarial_pattern_terminates(pattern, path):
    assert not Glob(pattern).covers_path(path)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.{ts,t{s,z}x}", ["*.ts", "*.tsx", "*.tzx"]),
        ("{a,b}/{,c}", ["a/", "a/c", "b/", "b/c"]),
        ("*.{ts}", ["*.ts"]),
        ("a,{b", ["a,{b"]),
        ("{a{b,c}", ["{ab", "{ac"]),
        ("\\{a,b}{}", ["\\{a,b}{}"]),
        ("{" * 2000 + "a" + "}" * 2000, ["a"]),
    ],
    ids=range(7),
)
def test_expand_braces_returns_alternatives(pattern, expected):
    assert expand_braces(pattern) == expected


@pytest.mark.parametrize("pattern", ["{a,b}" * 10, "{a," * 1001 + "}" * 1001, "{a," * 2000 + "}" * 2000], ids=range(3))
def test_expand_braces_rejects_pattern_above_limit(pattern):
    with pytest.raises(GlobLimitError):
        expand_braces(pattern)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("docs/v1.0", ["docs/v1.0", "docs/v1.0/**"]),
        (".github", ["**/.github", "**/.github/**"]),
        ("./docs/", ["docs/**"]),
        ("packages/*", ["packages/*", "packages/*/**"]),
        ("docs/v*.0", ["docs/v*.0", "docs/v*.0/**"]),
        ("*.xcodeproj", ["**/*.xcodeproj", "**/*.xcodeproj/**"]),
        ("etc/*.d", ["etc/*.d", "etc/*.d/**"]),
        ("src/*.Tests", ["src/*.Tests", "src/*.Tests/**"]),
        ("*.{swift,xcassets}", ["**/*.{swift,xcassets}", "**/*.{swift,xcassets}/**"]),
        ("/src/**", ["src/**"]),
        ("*.{ts,tsx}", ["**/*.{ts,tsx}"]),
        ("{src/*.ts,*.md}", ["src/*.ts", "**/*.md"]),
    ],
)
def test_plain_globs_cover_same_files(pattern, expected):
    assert convert_to_plain_globs(pattern) == expected


def test_plain_globs_can_exclude_braces():
    assert convert_to_plain_globs("*.{ts,tsx}", keep_braces=False) == ["**/*.ts", "**/*.tsx"]
