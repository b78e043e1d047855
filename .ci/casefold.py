"""casefold.py STORAGE MOUNT_POINT: a FUSE filesystem that, like APFS, ignores case and normalization in names."""

import os
import sys
import unicodedata
from errno import ENOTSUP

import mfusepy

_STATUS_FIELDS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")


def fold_name(name):
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def find_stored_path(path):
    """Return the path in STORAGE, with each name that exists there in its stored spelling."""
    stored = sys.argv[1]
    for name in filter(None, path.split("/")):
        if not os.path.lexists(f"{stored}/{name}") and os.path.isdir(stored):
            name = next((each for each in os.listdir(stored) if fold_name(each) == fold_name(name)), name)
        stored += f"/{name}"
    return stored


def forward_call(function):
    return lambda self, path, *args: function(find_stored_path(path), *args) or 0


class CasefoldFilesystem(mfusepy.Operations):
    use_ns = True
    chmod, mkdir, rmdir, unlink, readlink = map(forward_call, (os.chmod, os.mkdir, os.rmdir, os.unlink, os.readlink))
    chown, mknod, open = map(forward_call, (os.lchown, os.mknod, os.open))

    def getattr(self, path, fh=None):
        status = os.fstat(fh) if fh else os.lstat(find_stored_path(path))
        times = {name: getattr(status, f"{name}_ns") for name in ("st_atime", "st_mtime", "st_ctime")}
        return times | {name: getattr(status, name) for name in _STATUS_FIELDS}

    def readdir(self, path, fh):
        return [(name, self.getattr(f"{path}/{name}"), 0) for name in os.listdir(find_stored_path(path))]

    def create(self, path, mode, flags):
        return os.open(find_stored_path(path), flags, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def truncate(self, path, length, fh=None):
        return os.truncate(fh or find_stored_path(path), length) or 0

    def release(self, path, fh):
        return os.close(fh) or 0

    def utimens(self, path, times=None):
        return os.utime(find_stored_path(path), follow_symlinks=False, **{"ns": times} if times else {}) or 0

    def rename(self, old, new):
        return os.rename(find_stored_path(old), find_stored_path(new)) or 0

    def symlink(self, target, source):
        return os.symlink(source, find_stored_path(target)) or 0

    def link(self, target, source):
        return os.link(find_stored_path(source), find_stored_path(target)) or 0

    def listxattr(self, path):
        raise mfusepy.FuseOSError(ENOTSUP)


os.umask(0)
# The kernel must not cache names, since it does not know which of them are equal.
options = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0, "use_ino": True}
mfusepy.FUSE(CasefoldFilesystem(), sys.argv[2], foreground=True, nothreads=True, **options)
