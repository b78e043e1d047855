"""Runs the user's git, with their configuration and credentials, and never lets it prompt."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
lazy import shutil
lazy import subprocess
lazy import time

from portkit.cache.tracing import call_query, run_program
from portkit.findings import DiagnosticRule, FatalError, Severity

TIMEOUT_SECONDS = 120
_INDEX_ATTEMPT_COUNT = 6

GIT_FAILED = DiagnosticRule(
    "git-failed",
    Severity.ERROR,
    "portkit runs the git on your PATH to fetch plugins and to read a repository's history. It never asks for a "
    "password, so a private repository needs a credential helper or an SSH key that works without a prompt.",
)

# Options for a call with a temporary GIT_INDEX_FILE, so that git writes nothing about that index to the repository.
TEMPORARY_INDEX_OPTIONS = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")

# A git hook exports these for its repository. If inherited, they would override `cwd` in every call.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_NO_PROMPTS = frozendict(GIT_TERMINAL_PROMPT="0", GCM_INTERACTIVE="never", SSH_ASKPASS_REQUIRE="never")

# A repository's config is untrusted, and has two ways to run a program when git only reads the index: the filesystem
# monitor, and the transport that fetches a missing object of a partial clone.
_NO_FSMONITOR = ("-c", "core.fsmonitor=")
_NO_TRANSPORTS = frozendict(GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")
_LONG_PATHS = ("-c", "core.longpaths=true") if os.name == "nt" else ()
_LOCAL_SUBCOMMANDS = ("ls-files", "check-ignore", "cat-file")
_MERGE_FILES = ("AUTO_MERGE", "MERGE_HEAD", "MERGE_MSG", "REBASE_HEAD")

_EXCLUDES_FILE_SETTING = rb'(?im)^[ \t]*+excludesfile[ \t]*+=[ \t]*+"?([^"#;\n]++)'


class GitTimeout(FatalError):
    """git was killed because it did not exit within the timeout."""


def run_command(
    *args: str, cwd: Path, stdin: bytes = b"", env: Mapping[str, str] | None = None, timeout: float = TIMEOUT_SECONDS
) -> bytes:
    """Return the stdout of `git ARGS`. Raises `FatalError` with git's stderr if it fails."""
    process = _run_process(args, cwd, stdin, env or {}, timeout)
    if process.returncode:
        stderr = " ".join(process.stderr.decode(errors="replace").split())
        raise FatalError(GIT_FAILED, None, f"git {_get_subcommand(args)} failed: {remove_credentials(stderr)}")
    return process.stdout


def read_output(*args: str, cwd: Path) -> str:
    """Return the stdout of `git ARGS` as text, without the final newline."""
    return os.fsdecode(run_command(*args, cwd=cwd)).rstrip("\n")


def run_query(*args: str, cwd: Path) -> str | None:
    """Return the stdout of a query such as `rev-parse --verify` as text, or None if its exit code is not 0."""
    process = _run_process(args, cwd, b"", {}, TIMEOUT_SECONDS)
    return None if process.returncode else os.fsdecode(process.stdout).rstrip("\n")


def is_repository(directory: str | os.PathLike[str]) -> bool:
    """Whether `directory` is the root of a work tree. Some clients' sandboxes create an empty `.git`, which is not."""
    git_path = os.path.join(directory, ".git")
    return os.path.exists(git_path) and (os.path.isfile(git_path) or os.path.isfile(os.path.join(git_path, "HEAD")))


def find_repository_root(directory: str | os.PathLike[str]) -> Path | None:
    """Return the root of the work tree that contains `directory`, without running git."""
    path = os.path.realpath(directory)
    while not is_repository(path):
        if path == (path := os.path.dirname(path)):
            return None
    return Path(path)


def list_ignored_paths(directory: Path) -> list[str]:
    """Return the untracked paths below `directory` that git ignores, as POSIX paths relative to it.

    A directory that an ignore pattern matches is one entry with a trailing slash, `./` if it is `directory` itself.
    Nested repositories are not searched.
    """
    try:
        paths = _list_files(directory, "--others", "--ignored", "--exclude-standard", "--directory")
    except FatalError as error:
        # Some versions of git fail in a subdirectory of an ignored directory.
        if isinstance(error, GitTimeout) or run_query("check-ignore", "--quiet", ".", cwd=directory) is None:
            raise
        return ["./"]
    # git also lists a directory that no pattern matches if it has only ignored files, followed by those files.
    return [
        path
        for path, next_path in pairwise([*paths, None])
        if path and not (path.endswith("/") and next_path and next_path.startswith(path.removeprefix("./")))
    ]


def list_untracked_files(directory: Path) -> list[str]:
    """Return the files below `directory` that are neither tracked nor ignored, as POSIX paths relative to it.

    Submodules are searched too. Any other nested repository is one entry with a trailing slash. The result is empty
    outside a repository.
    """
    paths = _list_files(directory, "--others", "--exclude-standard")
    for entry in _list_files(directory, "--stage"):
        mode, path = entry.partition(" ")[0], entry.partition("\t")[2]
        if mode == "160000" and not (directory / path).is_symlink() and is_repository(directory / path):
            paths += [f"{path}/{name}" for name in list_untracked_files(directory / path)]
    return sorted(paths)


def list_file_states(directory: Path) -> list[str]:
    """Return `MODE<tab>LINE_ENDING<tab>PATH` for each merged or untracked file below `directory` that is not ignored.

    MODE is the one in the index, or empty. LINE_ENDING is `converted` if the file has CRLF where a commit of it,
    checked out on Linux, has LF.
    """
    autocrlf = run_query("config", "--type=bool-or-str", "core.autocrlf", cwd=directory) or "false"
    rows = []
    for row in _list_files(directory, "--stage", "--others", "--exclude-standard", "--eol"):
        entry, eol_info, path = (f"  0\t{row}" if row.startswith("i/") else row).split("\t", 2)
        index_eol, disk_eol, *attributes = eol_info.replace("attr/", " ").split()
        is_text = {"-text", "eol=crlf"}.isdisjoint(attributes) and (attributes or autocrlf != "false")
        is_converted = is_text and disk_eol in ("w/crlf", "w/mixed") and index_eol not in ("i/crlf", "i/mixed")
        if entry.endswith(" 0"):
            rows.append(f"{entry.partition(' ')[0]}\t{'converted' if is_converted else ''}\t{path}")
    return rows


def set_index_modes(directory: Path, paths: list[str], *, is_executable: bool) -> None:
    """Change the mode of each of `paths` in the index, and stage no content."""
    options = "--intent-to-add", f"--chmod={'+' if is_executable else '-'}x", "--pathspec-from-file=-"
    stdin, env = os.fsencode("\0".join(paths)), {"GIT_LITERAL_PATHSPECS": "1"}
    for attempt in range(1, _INDEX_ATTEMPT_COUNT + 1):
        try:
            run_command("add", *options, "--pathspec-file-nul", cwd=directory, stdin=stdin, env=env)
            return
        except FatalError as error:  # git does not wait for the lock of an editor, or of another worker.
            if attempt == _INDEX_ATTEMPT_COUNT or "index.lock" not in str(error):
                raise
            time.sleep(attempt / 10)


def list_unmerged_files(directory: Path) -> list[str]:
    """Return the files below `directory` that have a conflict in the index, as POSIX paths relative to it."""
    if not (repository := find_repository_root(directory)):
        return []
    # Every command that can leave a conflict writes one of these, so the usual case starts no process.
    git_directory = repository / ".git"
    if git_directory.is_dir() and not any((git_directory / name).exists() for name in _MERGE_FILES):
        return []
    try:
        return call_query(_list_unmerged_files, directory)
    except FatalError:
        return []


def read_unmerged_blobs(directory: Path, path: str) -> dict[int, bytes]:
    """Return the content of an unmerged file by stage: 1 is the base, 2 is ours and 3 is theirs."""
    rows = (row.partition("\t")[0].split() for row in _list_files(directory, "--unmerged", "--", f":(literal){path}"))
    return {int(stage): run_command("cat-file", "blob", object_id, cwd=directory) for _, object_id, stage in rows}


def _list_unmerged_files(directory: Path) -> list[str]:
    return sorted({row.partition("\t")[2] for row in _list_files(directory, "--unmerged")})


def find_global_ignore_file() -> Path:
    """Return `core.excludesFile` of the user's configuration, or its default, without running git."""
    directory = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    for config_file in filter(Path.is_file, (Path.home() / ".gitconfig", directory / "config")):
        if values := re.findall(_EXCLUDES_FILE_SETTING, config_file.read_bytes()):
            return Path(os.path.expanduser(os.fsdecode(values[-1].strip())))
    return directory / "ignore"


def remove_credentials(message: str) -> str:
    """Remove `user:token@` from HTTP URLs, and the password from other URLs, whose user is a login such as `git`."""
    message = re.sub(r"(?i)(https?://)[^/\s]*@", r"\1", message)
    return re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", message)


def _list_files(directory: Path, *options: str) -> list[str]:
    if not (repository := find_repository_root(directory)):
        return []
    # Discovery would follow `core.worktree`, or stop at a bare repository that is committed in a subdirectory.
    environment = {"GIT_DIR": str(repository / ".git"), "GIT_WORK_TREE": str(repository)}
    return os.fsdecode(run_command("ls-files", "-z", *options, cwd=directory, env=environment)).split("\0")[:-1]


def _get_subcommand(args: tuple[str, ...]) -> str:
    return _get_subcommand(args[2:]) if args[0] == "-c" else args[0]


def _run_process(
    args: tuple[str, ...], cwd: Path, stdin: bytes, env: Mapping[str, str], timeout: float
) -> subprocess.CompletedProcess[bytes]:
    if not (executable := shutil.which("git")):
        raise FatalError(GIT_FAILED, None, "git is not on the PATH", "install git")
    subcommand = _get_subcommand(args)
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        return run_program(
            [executable, *_NO_FSMONITOR, *_LONG_PATHS, *args],
            cwd=cwd,
            input=stdin,
            env={**inherited, **_NO_PROMPTS, **(_NO_TRANSPORTS if subcommand in _LOCAL_SUBCOMMANDS else {}), **env},
            timeout=timeout,
            start_new_session=True,  # Without a controlling terminal, ssh cannot prompt either.
        )
    except subprocess.TimeoutExpired:
        raise GitTimeout(GIT_FAILED, None, f"git {subcommand} timed out after {timeout:g} seconds") from None
    except OSError as error:
        raise FatalError(GIT_FAILED, None, f"cannot run git {subcommand} in {cwd}: {error.strerror}") from None
