"""One pass over every thread of a run, to see whether all of them sleep."""

from typing import NamedTuple

from termverify.adapters.processes import procfs
from termverify.adapters.processes.tree import ProcessTree

_DEAD = (b"Z", b"X")
_STOPPED = (b"T", b"t")
_AT_REST = (b"S", *_STOPPED, *_DEAD)


class Thread(NamedTuple):
    pid: int
    tid: int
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


def scan(tree: ProcessTree) -> list[Thread] | Thread | None:
    """Return all threads if all are at rest; else the first busy one, or None if they changed."""
    roots = tree.roots()
    pids = list(roots)
    threads = []
    for pid in pids:
        tids = [pid]
        for tid in tids:
            try:
                thread, count = _read_thread(pid, tid)
                if thread is None or thread.state not in _AT_REST:
                    return thread
                if tid == pid and count > 1:
                    tids += [other for other in procfs.thread_ids(pid) if other != pid]
                elif thread.state in _DEAD and pid in roots:
                    tree.reap([pid])
                    return None
                pids += procfs.thread_children(pid, tid)
            except PermissionError:
                thread = Thread(pid, tid, b"S", 0, b"")
            threads.append(thread)
    return threads


def _read_thread(pid: int, tid: int) -> tuple[Thread | None, int]:
    folder = f"/proc/{pid}/task/{tid}/"
    # The state comes first: a thread that ran after it was read shows in its schedstat.
    fields = procfs.stat_fields(folder + "stat")
    if not fields:
        return None, 0
    thread = Thread(pid, tid, fields[0], int(fields[4]), procfs.read(folder + "schedstat"))
    return thread, int(fields[17])
