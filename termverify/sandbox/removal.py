"""Removes a folder, whatever a program has made of it."""

import contextlib
import os
import stat
import time

# Deeper folders are moved to the top first, so that no path outgrows the system's limit.
_LONGEST_DESCENT = 100
_PASSES = 5


def remove_tree(path: str) -> None:
    """Remove a folder and all in it. Links are never followed, and nothing is raised."""
    # A process that is still dying may add files, or on Windows hold them, so look again.
    for attempt in range(_PASSES):
        try:
            status = os.lstat(path)
        except OSError:
            return
        if attempt > 1:
            time.sleep(0.05 * attempt)
        if _is_folder(status):
            _remove_folder(path)
        else:
            _unlink(path)


def _remove_folder(top: str) -> None:
    pending, emptied = [top], []
    while pending:
        folder = pending.pop()
        with contextlib.suppress(OSError):
            if len(folder) - len(top) > _LONGEST_DESCENT:
                folder = _hoist(folder, top)
            pending += _remove_files(folder)
            emptied.append(folder)
    for folder in reversed(emptied):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _hoist(folder: str, top: str) -> str:
    nearer = os.path.join(top, os.urandom(6).hex())
    # Moving a folder rewrites its `..`, which takes the right to write to it.
    os.chmod(folder, stat.S_IRWXU)
    os.rename(folder, nearer)
    return nearer


def _remove_files(folder: str) -> list[str]:
    """Leave nothing but folders that hold something, and return those."""
    with contextlib.suppress(OSError):
        os.chmod(folder, stat.S_IRWXU)
    with os.scandir(folder) as listing:
        entries = list(listing)
    occupied = []
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            _unlink(entry.path)
            continue
        try:
            os.rmdir(entry.path)
        except OSError:
            with contextlib.suppress(OSError):
                if _is_folder(entry.stat(follow_symlinks=False)):
                    occupied.append(entry.path)
    return occupied


def _is_folder(status: os.stat_result) -> bool:
    # A Windows junction looks like a folder, but is a link.
    return stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0)


def _unlink(path: str) -> None:
    with contextlib.suppress(OSError):
        try:
            os.unlink(path)
        except PermissionError:
            # Windows does not remove a file that is marked read-only.
            if not os.path.islink(path):
                os.chmod(path, os.stat(path).st_mode | stat.S_IWRITE)
                os.unlink(path)
