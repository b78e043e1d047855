"""Confines one program on Linux: no network, no access to other processes, and one writable directory.

Run as `python namespaces.py FD WRITABLE_DIRECTORY [VISIBLE_PATH...]`. It sends a listening socket in the new network
namespace over the socket FD, and reads the program to run from FD as one line of JSON. When the peer closes FD, it
exits, which kills every process in the namespace.
"""

import ctypes
import json
import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path

NAMESPACE_FLAGS = 0x7E020000  # CLONE_NEW: NS, CGROUP, UTS, IPC, USER, PID, NET
MS_RDONLY, MS_BIND, MS_REC, MS_PRIVATE = 1, 0x1000, 0x4000, 0x40000
SYS_MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE = 442, -100, 0x8000
READ_ONLY, NO_DEVICES = 1, 4
PR_SET_SECUREBITS, NO_ROOT_LOCKED, PR_SET_NO_NEW_PRIVS = 28, 3, 38
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


def call_libc(function: str, *arguments: object) -> None:
    values = [os.fsencode(value) if isinstance(value, str) else value for value in arguments]
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in values]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*values) < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def set_mount_attributes(path: str, *, add: int = 0, clear: int = 0, flags: int = 0) -> None:
    attributes = struct.pack("4Q", add, clear, 0, 0)
    call_libc("syscall", SYS_MOUNT_SETATTR, AT_FDCWD, path, flags, attributes, len(attributes))


def bind_mount(source: str, target: str) -> None:
    call_libc("mount", source, target, None, MS_BIND | MS_REC, None)


def list_service_sockets() -> set[str]:
    """A read-only mount does not prevent `docker` or `systemctl` from making changes through a service's socket."""
    rows = (line.split(maxsplit=7) for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines())
    paths = {row[7] for row in rows if len(row) == 8 and row[7].startswith("/")}
    # A socket that is mounted into a container is not in that table.
    return paths | {os.path.join(directory, name) for directory, _, names in os.walk("/run") for name in names}


def enter_namespaces() -> None:
    user, group = os.geteuid(), os.getegid()
    os.unshare(NAMESPACE_FLAGS)
    for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
        Path("/proc/self", name).write_text(text)
    if child_pid := os.fork():  # Only a child process enters the new PID namespace.
        os._exit(get_exit_code(os.waitpid(child_pid, 0)[1]))


def restrict_filesystem(writable_directory: str, visible_paths: list[str], sockets: set[str]) -> None:
    call_libc("mount", None, "/", None, MS_REC | MS_PRIVATE, None)
    set_mount_attributes("/", add=READ_ONLY | NO_DEVICES, flags=AT_RECURSIVE)
    call_libc("mount", "proc", "/proc", "proc", MS_RDONLY, None)

    # Scripts expect these to be writable. They get empty ones, with only the required directories mounted in them.
    temporary_directories = list(filter(Path.is_dir, map(Path, ("/tmp", "/dev/shm"))))
    required_directories = {
        directory
        for path in map(Path, (writable_directory, *visible_paths))
        for directory in (path, *path.parents)
        if directory.parent in temporary_directories
    }
    descriptors = {directory: os.open(directory, os.O_PATH) for directory in required_directories if directory.is_dir()}
    for directory in temporary_directories:
        call_libc("mount", "tmpfs", str(directory), "tmpfs", 0, None)
    for directory, descriptor in descriptors.items():
        directory.mkdir()
        bind_mount(f"/proc/self/fd/{descriptor}", str(directory))
    bind_mount(writable_directory, writable_directory)
    set_mount_attributes(writable_directory, clear=READ_ONLY)

    for path in sockets:
        with suppress(PermissionError):  # The confined program cannot access it either.
            if Path(path).is_socket() or Path(path).is_fifo():
                bind_mount("/dev/null", path)
    for device in filter(os.path.exists, (f"/dev/{name}" for name in DEVICES)):
        bind_mount(device, device)
        set_mount_attributes(device, clear=NO_DEVICES)
    call_libc("mount", "devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666")
    bind_mount("/dev/pts/ptmx", "/dev/ptmx")


def send_listener(control: socket.socket) -> None:
    with socket.socket() as ioctl_socket:
        call_libc("ioctl", ioctl_socket.fileno(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(control, [b"."], [listener.fileno()])


def get_exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def exit_on_disconnect(control: socket.socket) -> None:
    control.recv(1)
    os._exit(1)


def main(descriptor: str, writable_directory: str, *visible_paths: str) -> None:
    control = socket.socket(fileno=int(descriptor))
    control.set_inheritable(False)
    sockets = list_service_sockets()
    enter_namespaces()
    restrict_filesystem(writable_directory, list(visible_paths), sockets)
    call_libc("prctl", PR_SET_SECUREBITS, NO_ROOT_LOCKED, 0, 0, 0)  # Prevents root from undoing the mounts.
    call_libc("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    send_listener(control)

    if not (line := control.makefile().readline()):
        return
    argv, environment, directory = json.loads(line)
    os.chdir(directory)
    program_pid = os.posix_spawn(argv[0], argv, environment, setsigdef=[13, 25])  # Python ignores SIGPIPE and SIGXFSZ.
    threading.Thread(target=exit_on_disconnect, args=[control], daemon=True).start()
    # As PID 1 this process reaps orphans, and when it exits the kernel kills all others.
    while (wait_result := os.wait())[0] != program_pid:
        pass
    os._exit(get_exit_code(wait_result[1]))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
