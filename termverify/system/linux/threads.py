"""One pass over every thread of a run, to see whether all of them sleep."""

import os
import sys
from typing import NamedTuple

from termverify.system.linux import procfs
from termverify.system.posix.tree import PosixTree

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

_DEAD = (b"Z", b"X")
_STOPPED = (b"T", b"t")
_AT_REST = (b"S", *_STOPPED, *_DEAD)
# Opening a file of /proc costs several times more than reading it again. Descriptors are scarce,
# though, so only the first few stay open.
_MOST_OPEN_FILES = 24
_PAGE = 4096


class Thread(NamedTuple):
    pid: int
    tid: int
    root: int
    """The started program, or the orphan, that it descends from."""
    state: bytes
    terminal: int
    """The device number of its controlling terminal."""
    schedstat: bytes
    """Changes whenever the thread has run."""

    @property
    def stopped(self) -> bool:
        return self.state in _STOPPED

    @property
    def sleeping(self) -> bool:
        return self.state == b"S"

    def seconds(self) -> tuple[float, float]:
        """Return how long it has run, and how long it has waited for a core."""
        running, queued, _ = self.schedstat.split() or (b"0", b"0", b"0")
        return int(running) / 1e9, int(queued) / 1e9


class Scanner:
    def __init__(self, tree: PosixTree) -> None:
        self._tree = tree
        self._open: dict[tuple[int, str], int] = {}

    def scan(self) -> list[Thread] | Thread | None:
        """Return all threads if all are at rest; else a busy one, or None if they changed."""
        own, tree = os.getpid(), self._tree
        # Orphans go to our main thread, whichever thread started the program.
        others = tree.strangers | tree.helpers
        roots = [pid for pid in self._children(own, own) if pid not in others]
        roots += [pid for pid in tree.running if pid not in roots]
        processes = [(pid, pid) for pid in roots]
        threads = []
        for pid, root in processes:
            tids = [pid]
            for tid in tids:
                try:
                    thread, count = self._thread(pid, tid, root)
                    if thread is None or thread.state not in _AT_REST:
                        return thread
                    if tid == pid and count > 1:
                        tids += [other for other in procfs.thread_ids(pid) if other != pid]
                    elif thread.state in _DEAD and pid == root:
                        tree.reap([pid])
                        return None
                    processes += [(child, root) for child in self._children(pid, tid)]
                except PermissionError:
                    thread = Thread(pid, tid, root, b"S", 0, b"")
                threads.append(thread)
        self._keep_only({own, *(thread.tid for thread in threads)})
        return threads

    def close(self) -> None:
        self._keep_only(set())

    def _thread(self, pid: int, tid: int, root: int) -> tuple[Thread | None, int]:
        # The state comes first: a thread that ran after it was read shows in its schedstat.
        fields = procfs.split_stat(self._read(pid, tid, "stat"))
        if not fields:
            self._keep_only({known for known, _ in self._open} - {tid})
            return None, 0
        schedstat = self._read(pid, tid, "schedstat")
        return Thread(pid, tid, root, fields[0], int(fields[4]), schedstat), int(fields[17])

    def _children(self, pid: int, tid: int) -> list[int]:
        listed = self._read(pid, tid, "children")
        if len(listed) > _PAGE // 2:
            return procfs.thread_children(pid, tid)
        return [int(child) for child in listed.split()]

    def _read(self, pid: int, tid: int, name: str) -> bytes:
        descriptor = self._open.get((tid, name))
        try:
            if descriptor is None:
                path = f"/proc/{pid}/task/{tid}/{name}"
                if len(self._open) >= _MOST_OPEN_FILES:
                    return procfs.read(path)
                descriptor = self._open[tid, name] = os.open(path, os.O_RDONLY)
            return os.pread(descriptor, _PAGE, 0)
        except (FileNotFoundError, ProcessLookupError):
            return b""

    def _keep_only(self, tids: set[int]) -> None:
        for key in [key for key in self._open if key[0] not in tids]:
            os.close(self._open.pop(key))
