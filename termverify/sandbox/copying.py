"""Copies files into a run's root before it starts, and out of it after a failure."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator

from termverify.errors import RunError

MOST_SAVED_BYTES = 64 * 2**20
MOST_SAVED_ENTRIES = 10_000
OMISSIONS_FILE = "termverify-omitted.txt"
_CHUNK = 2**20


def copy_in(source: str, root: str) -> None:
    """Copy a file, or a folder's contents, into the root. Links inside a folder stay links."""
    if not os.path.isdir(source):
        target = os.path.join(root, os.path.basename(source))
        _copy_entry(source, os.stat(source), target)
        return
    # The source may hold the temporary folder, and so the very copy that is being made.
    workspace = os.path.dirname(root)
    for relative, path, status in _walk(os.path.realpath(source), _raise, skip=workspace):
        _copy_entry(path, status, os.path.join(root, relative))


def copy_out(root: str, destination: str) -> None:
    """Copy plain files and folders, within limits. A file in the copy lists what was left out."""
    omitted: list[str] = []

    def omit(path: str, reason: object) -> None:
        omitted.append(f"{os.path.relpath(path, root)!r}: {reason}\n")

    os.makedirs(destination, exist_ok=True)
    room = MOST_SAVED_BYTES
    entries = () if os.path.islink(root) else _walk(root, lambda at, why: omit(at, why.strerror))
    for count, (relative, path, status) in enumerate(entries):
        if count == MOST_SAVED_ENTRIES:
            omit(path, f"this and the rest are past the limit of {MOST_SAVED_ENTRIES:,} entries")
            break
        try:
            if stat.S_ISLNK(status.st_mode):
                omit(path, f"a link to {os.readlink(path)!r}")
            elif stat.S_ISREG(status.st_mode) and status.st_size > room:
                omit(path, f"past the limit of {MOST_SAVED_BYTES:,} bytes in all")
            elif stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                _copy_entry(path, status, os.path.join(destination, relative))
                room -= status.st_size
            else:
                omit(path, "a pipe, socket or device")
        except OSError as error:
            omit(path, error.strerror)
    if omitted:
        write_file(os.path.join(destination, OMISSIONS_FILE), "".join(omitted).encode())


def write_file(path: str, data: bytes, executable: bool = False) -> None:
    """Put a file in place of any file or link of that name. A replaced script stays executable."""
    if os.path.lexists(path):
        executable = executable or (os.path.isfile(path) and os.access(path, os.X_OK))
        os.unlink(path)
    with open(path, "xb") as file:
        file.write(data)
    os.chmod(path, 0o755 if executable else 0o644)


def _raise(path: str, error: OSError) -> None:
    raise error


def _walk(
    top: str, on_error: Callable[[str, OSError], None], skip: str = ""
) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield the relative path, path and status of all below `top`, each folder before its files."""
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(os.path.join(top, folder)) as listing:
                entries = sorted(
                    (entry.name, entry.stat(follow_symlinks=False)) for entry in listing
                )
        except OSError as error:
            on_error(os.path.join(top, folder), error)
            continue
        for name, status in entries:
            relative = os.path.join(folder, name)
            path = os.path.join(top, relative)
            if path != skip:
                yield relative, path, status
                if stat.S_ISDIR(status.st_mode):
                    pending.append(relative)


def _copy_entry(path: str, status: os.stat_result, target: str) -> None:
    if stat.S_ISDIR(status.st_mode):
        # An earlier copy may have left a link here, which would lead this one out of the root.
        if os.path.islink(target) or not os.path.isdir(target):
            _clear(target)
            os.mkdir(target)
    elif stat.S_ISLNK(status.st_mode):
        _clear(target)
        os.symlink(os.readlink(path), target, target_is_directory=os.path.isdir(path))
    elif stat.S_ISREG(status.st_mode):
        _clear(target)
        _copy_file(path, status, target)
    else:
        raise RunError(f"cannot copy {path}: it is a pipe, a socket or a device")


def _copy_file(path: str, status: os.stat_result, target: str) -> None:
    left = status.st_size
    with open(path, "rb") as source, open(target, "xb") as copy:
        while left and (chunk := source.read(min(left, _CHUNK))):
            left -= copy.write(chunk)
    os.chmod(target, status.st_mode & 0o777 | stat.S_IRUSR | stat.S_IWUSR)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _clear(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
