"""What the tests share."""

from contextlib import chdir, nullcontext
from pathlib import Path

from click.testing import CliRunner

from portkit.cli.main import portkit as cli

REPOSITORY = Path(__file__).resolve().parent.parent


def write_tree(root, files):
    """Write `{path: text or bytes}` below `root`. A file that starts with `#!` is made executable."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)
    return Path(root)


def read_tree(root):
    """`{path: bytes}` of every file below `root`, outside `.git`."""
    paths = (path for path in sorted(Path(root).rglob("*")) if path.is_file())
    named = {path.relative_to(root).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if not name.startswith(".git/")}


def portkit(*args, cwd=None, input=None, env=None):
    """Run the command line in this process. A crash is raised, not turned into an exit code."""
    with chdir(cwd) if cwd else nullcontext():
        return CliRunner().invoke(cli, [str(arg) for arg in args], input=input, env=env, catch_exceptions=False)
