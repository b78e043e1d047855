"""The body of `git.exe`, `bash.exe` and `sh.exe` under Wine: runs the host's program of that name.

Git for Windows cannot be used, because its MSYS2 runtime hangs in `fork` under Wine 8. Wine's pipes have no Unix
descriptor, and it cannot wait for a Unix process, so the standard streams and the exit code pass through files.
"""

import _winapi
import os
import sys
import time

del sys.argv[0]  # The launcher comes next.
DIRECTORY = os.path.dirname(os.path.dirname(os.path.dirname(sys.argv[0])))
HOST_DIRECTORY = DIRECTORY.removeprefix("Z:").replace("\\", "/")
HOST_DRIVE = f"{HOST_DIRECTORY}/wine/drive_c"
TIMEOUT_SECONDS = 120

# The defaults of Git for Windows. `git init` would write the host's values to the repository's config.
GIT_OPTIONS = ["-c", "core.fileMode=false", "-c", "core.symlinks=false", "-c", "core.ignoreCase=true"]
HOST_VARIABLES = {
    "PATH": "/usr/bin:/bin",
    "GIT_CONFIG_SYSTEM": f"{HOST_DIRECTORY}/git/config",
    "GIT_CEILING_DIRECTORIES": HOST_DRIVE,
}
# Git Bash runs any file that starts with `#!`.
MARK_SCRIPTS = """grep -rlZs --exclude-dir=portkit_bridge '^#!' "$CLAUDE_PLUGIN_ROOT" | xargs -0r chmod +x"""


def convert_paths(text):
    """Convert `text` if it is a path or `NAME=path`, and the paths in it that have forward slashes or single quotes."""
    text = "'".join(
        part.replace("\\", "/") if part.rpartition("=")[2].startswith(("C:\\", "Z:\\")) else part
        for part in text.split("'")
    )
    return text.replace("///C:/", "//C:/").replace("C:/", f"{HOST_DRIVE}/").replace("Z:/", "/")


def parse_as_msys(argument):
    """The C runtime has halved only the backslashes before a quote. MSYS2 halves all of them."""
    if "\\\\" not in argument:
        return argument
    import re

    return re.sub(r'\\\\(?=\\*[^\\"])', r"\\", argument)


def quote_word(text):
    return "'" + text.replace("'", "'\\''") + "'"


def format_script(name, host_stem):
    environment = {key: convert_paths(value) for key, value in os.environ.items() if key.isidentifier()}
    # The bridge puts its `python3` shim and a plugin's `bin/` on the PATH.
    directories = [convert_paths(each) for each in os.get_exec_path() if each.startswith("C:")]
    environment |= HOST_VARIABLES | {"PATH": ":".join([*directories, HOST_VARIABLES["PATH"]])}
    # Nothing else would end a program whose launcher was killed.
    words = ["timeout", str(TIMEOUT_SECONDS), "env", "-i", *map("=".join, environment.items()), name]
    words += GIT_OPTIONS if name == "git" else []
    arguments = sys.argv[1:] if name == "git" else map(parse_as_msys, sys.argv[1:])
    lines = [
        f"cd {quote_word(convert_paths(os.getcwd()))}",
        f"CLAUDE_PLUGIN_ROOT={quote_word(environment.get('CLAUDE_PLUGIN_ROOT', '/dev/null'))}",
        MARK_SCRIPTS,
        f"exec <{host_stem}.in >{host_stem}.out 2>{host_stem}.err",
        " ".join(map(quote_word, [*words, *map(convert_paths, arguments)])),
        f"echo $? >{host_stem}.tmp && mv {host_stem}.tmp {host_stem}.code",
    ]
    return "\n".join(lines).encode(errors="surrogateescape")


def run_program():
    name, file_name = os.path.basename(sys.argv[0]).partition(".")[0].lower(), os.urandom(8).hex()
    stem, host_stem = f"{DIRECTORY}/streams/{file_name}", quote_word(f"{HOST_DIRECTORY}/streams/{file_name}")
    input_data = sys.stdin.buffer.read() if sys.stdin else b""
    if "--stdin-paths" in sys.argv:
        input_data = "\n".join(map(convert_paths, input_data.decode().split("\n"))).encode()
    for suffix, data in ("in", input_data), ("sh", format_script(name, host_stem)):
        with open(f"{stem}.{suffix}", "wb") as file:
            file.write(data)
    _winapi.CreateProcess("Z:\\bin\\sh", f'sh "{convert_paths(stem)}.sh"', None, None, False, 0, None, None, None)
    while not os.path.exists(f"{stem}.code"):
        time.sleep(0.01)
    with open(f"{stem}.code", "rb") as file:
        exit_code = int(file.read())
    for suffix, stream in ("out", sys.stdout), ("err", sys.stderr):
        with open(f"{stem}.{suffix}", "rb") as file:
            stream.buffer.write(file.read().replace(HOST_DRIVE.encode(), b"C:"))
    for suffix in "in", "sh", "out", "err", "code":
        os.unlink(f"{stem}.{suffix}")
    return exit_code


sys.exit(run_program())
