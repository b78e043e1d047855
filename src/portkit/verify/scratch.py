"""A temporary home directory and project, in which a real client runs against the scripted model.

with Scratch() as scratch:
    scratch.run_program("claude", "plugin", "marketplace", "add", marketplace).check_exit_code()
    session = scratch.ask("claude", Shell("git push --force"))
    assert session.steps[0].blocked
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from copy import replace
from pathlib import Path
from threading import Event
from typing import Self

from msgspec import Struct

from portkit.adapters import load_adapter
from portkit.verify.actions import Action
from portkit.verify.capture import FileCapture, TerminalCapture
from portkit.verify.drivers import DRIVERS
from portkit.verify.drivers.base import CommandNames, LaunchSpec
from portkit.verify.model_server import Reply, serve_model
from portkit.verify.sandbox import NamespaceSandbox, ProcessSandbox, Sandbox, get_unconfined_reason
from portkit.verify.script import Conversation, Request, Script, Step

DEFAULT_TIMEOUT_SECONDS = 60.0
DEFAULT_PROMPT = "Begin."
INHERITED_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC")
# Version managers install programs below the real home directory, where their shims on PATH must find them.
TOOLCHAIN_DIRECTORIES = {
    "PYENV_ROOT": ".pyenv",
    "ASDF_DATA_DIR": ".asdf",
    "VOLTA_HOME": ".volta",
    "RUSTUP_HOME": ".rustup",
}
GIT_CONFIG = """\
[user]
name = portkit
email = portkit@example.invalid
[init]
defaultBranch = main
[maintenance]
auto = false
"""


class ExecutionError(Exception):
    """A client or another program failed."""


@contextmanager
def wrap_protocol_errors(client: str) -> Iterator[None]:
    """Convert a driver's parse errors to `ExecutionError`, since any release of `client` may change its wire format."""
    try:
        yield
    except (LookupError, ValueError, TypeError) as error:
        tested = load_adapter(client).tested_versions
        raise ExecutionError(
            f"portkit cannot read what {client} sent ({error!r}); it was tested with {tested}"
        ) from error


class ProcessResult(Struct, frozen=True):
    """`code` is the exit code, or None if portkit killed the program: it had completed the script, or `timed_out`."""

    program: str
    code: int | None
    timed_out: bool
    stdout: str
    stderr: str

    @property
    def summary(self) -> str:
        output = " ".join((self.stderr.strip() or self.stdout).split())
        outcome = "timed out" if self.timed_out else "was killed" if self.code is None else f"exited {self.code}"
        return f"{self.program} {outcome}" + (f": {output[-300:]}" if output else "")

    def check_exit_code(self) -> Self:
        if self.code != 0:
            raise ExecutionError(self.summary)
        return self


class Session(Struct, frozen=True):
    """One run of a client. `steps` has one element for each action."""

    main: Conversation
    process: ProcessResult

    @property
    def steps(self) -> list[Step]:
        return self.main.steps

    @property
    def first_request(self) -> Request:
        """The first request to the model."""
        return self.main.requests[0]

    def has_sent_text(self, text: str) -> bool:
        """Whether any request of the main agent contains `text`."""
        return any(text in request for request in self.main.requests)


class Scratch:
    """A temporary workspace. `root` is deleted on exit, and a confined program can write nowhere else.

    `env` is added to a minimal environment. A program is killed after `timeout` seconds without a request to the
    model, or when `cancelled` is set.
    """

    def __init__(
        self,
        env: Mapping[str, str] | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        cancelled: Event | None = None,
    ) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="portkit-", ignore_cleanup_errors=True)
        self.root = Path(self._directory.name).resolve()
        self.home, self.project, temporary = self.root / "home", self.root / "my project", self.root / "tmp"
        for directory in self.home, self.project, temporary:
            directory.mkdir()
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        (self.home / ".npmrc").write_text("offline=true\n")  # Some clients clear the environment of an MCP server.
        self._timeout, self._cancelled = timeout, cancelled or Event()
        self.env = {
            **{name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ},
            **{
                name: os.environ.get(name, str(Path.home() / directory))
                for name, directory in TOOLCHAIN_DIRECTORIES.items()
            },
            **{name: value for driver in DRIVERS.values() for name, value in driver.ENVIRONMENT.items()},
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "DO_NOT_TRACK": "1",
            "npm_config_offline": "true",
            **(env or {}),
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._directory.cleanup()

    def run_program(self, *argv: str | Path) -> ProcessResult:
        """Run any program in the project."""
        return self.launch(LaunchSpec([str(argument) for argument in argv]))

    def launch(self, launch: LaunchSpec) -> ProcessResult:
        with self._open_sandbox(launch) as (sandbox, capture):
            return self._run_process(sandbox, capture, launch, lambda: False, lambda: 0)

    def commit_project(self) -> None:
        """Make the project a git repository, and commit all of its files."""
        self.run_program(
            "sh", "-c", "git init -q && git add -A && git commit -q --allow-empty -m Start"
        ).check_exit_code()

    def add_bundle(self, client: str, marketplace: Path, plugin: str, marketplace_name: str | None = None) -> None:
        """Install from a built `dist/<client>/` with the client's own installer."""
        for argv in DRIVERS[client].build_install_commands(marketplace, plugin, marketplace_name or plugin):
            self.run_program(*argv).check_exit_code()

    def ask(self, client: str, *actions: Action, prompt: str = DEFAULT_PROMPT) -> Session:
        """Start the client with a prompt, and have the model perform the actions."""
        return self._run_conversation(client, DRIVERS[client].build_prompt_launch(prompt), actions)

    def invoke_command(self, client: str, command: str, arguments: str = "") -> Session:
        """Start `client` with a slash command as a user would type it. `command` is its name in that client."""
        return self._run_conversation(client, DRIVERS[client].build_command_launch(command, arguments), ())

    def list_commands(self, client: str, names: Sequence[str]) -> CommandNames:
        """Return the commands that `client` has loaded. The result may be limited to `names`."""
        driver = DRIVERS[client]
        sessions = [self.start_client(client, launch) for launch in driver.build_listing_launches(names)]
        for process in (session.process for session in sessions):
            if process.code or process.timed_out:
                raise ExecutionError(process.summary)
        requests = [request for session in sessions for request in session.main.requests]
        with wrap_protocol_errors(client):
            return driver.parse_command_listing(requests, [session.process.stdout for session in sessions])

    def _run_conversation(self, client: str, launch: LaunchSpec, actions: tuple[Action, ...]) -> Session:
        session = self.start_client(client, launch, actions)
        if not session.main.requests:
            raise ExecutionError(f"nothing was sent to the model: {session.process.summary}")
        return session

    def start_client(
        self, client: str, launch: LaunchSpec, actions: tuple[Action, ...] = (), replies: Sequence[str] = ()
    ) -> Session:
        """Run any launch of `client` against the scripted model, whose final messages are `replies`."""
        driver = DRIVERS[client]
        launch = driver.configure_trust(self.home, self.project, launch)
        script = Script(actions, self.home, self.project, replies)
        errors: list[ExecutionError] = []
        start_time, request_times = time.monotonic(), list[float]()

        def handle_request(path: str, body: dict[str, object]) -> Reply:
            request_times.append(time.monotonic())
            try:
                with wrap_protocol_errors(client):
                    return driver.build_reply(path, body, script)
            except ExecutionError as error:
                errors.append(error)
                return {}

        def is_idle() -> bool:
            # On a busy machine, a Stop hook is as much slower as the client's start-up.
            idle_seconds = launch.idle_seconds and max(launch.idle_seconds, request_times[0] - start_time)
            return time.monotonic() - request_times[-1] >= idle_seconds

        def is_done() -> bool:
            has_ended_turn = launch.use_terminal and bool(script.main.final_requests)
            return bool(errors) or script.is_exhausted or (has_ended_turn and is_idle())

        with self._open_sandbox(launch) as (sandbox, capture), serve_model(sandbox.listener, handle_request) as url:
            launch = replace(launch, env={**launch.env, **driver.configure_client(self.home, self.project, url)})
            process = self._run_process(sandbox, capture, launch, is_done, lambda: script.turn_count)
        if errors:
            raise errors[0]
        for step in script.steps:
            step.blocked = driver.is_blocked_by_hook(step, process.stdout)
            step.rejected_by_client = step.result.startswith(driver.CLIENT_REJECTION_PREFIXES)
        return Session(script.main, process)

    @contextmanager
    def _open_sandbox(self, launch: LaunchSpec) -> Iterator[tuple[Sandbox, FileCapture | TerminalCapture]]:
        with closing(TerminalCapture() if launch.use_terminal else FileCapture()) as capture:
            directories = [
                *self.env["PATH"].split(os.pathsep),
                self._find_executable(launch),
                sys.prefix,
                sys.base_prefix,
            ]
            visible_paths = [*directories, *map(os.path.realpath, directories)]
            sandbox: Sandbox = (
                ProcessSandbox(self.root, capture.streams)
                if get_unconfined_reason()
                else NamespaceSandbox(self.root, capture.streams, visible_paths)
            )
            with closing(sandbox):
                yield sandbox, capture

    def _find_executable(self, launch: LaunchSpec) -> str:
        name = launch.argv[0]
        if program := shutil.which(self.project / name if os.path.dirname(name) else name, path=self.env["PATH"]):
            return os.path.abspath(program)
        raise ExecutionError(f"`{name}` is not {'an executable file' if os.path.dirname(name) else 'on PATH'}")

    def _run_process(
        self,
        sandbox: Sandbox,
        capture: FileCapture | TerminalCapture,
        launch: LaunchSpec,
        is_done: Callable[[], bool],
        get_turn_count: Callable[[], int],
    ) -> ProcessResult:
        program = sandbox.start_process(
            [self._find_executable(launch), *launch.argv[1:]],
            {**self.env, **launch.env},
            self.project / launch.directory,
        )
        timeout = launch.timeout or self._timeout
        turn_count, deadline, timed_out = 0, time.monotonic() + timeout, False
        while program.returncode is None and not is_done() and not timed_out:
            if self._cancelled.is_set():
                raise CancelledError
            if (
                launch.use_terminal
                and (output := capture.read()[0])
                and launch.until_output
                and launch.until_output in output
            ):
                break
            if turn_count != get_turn_count():
                turn_count, deadline = get_turn_count(), time.monotonic() + timeout
            timed_out = time.monotonic() > deadline
            with suppress(subprocess.TimeoutExpired):
                program.wait(0.05)
        return ProcessResult(launch.argv[0], program.returncode, timed_out, *capture.read())
