"""The process that stands over a POSIX worker, and cleans up however that or its parent ends."""

import os
import select
import signal
import sys
from collections.abc import Callable

from termverify.system.posix.starting import poll_child
from termverify.system.posix.streams import StandardStreams
from termverify.system.posix.tree import PosixTree

assert sys.platform != "win32"

_GRACE_SECONDS = 2.0
_LOOK_EVERY = 0.25


def fork_under_keeper(lifeline: int, pipes: tuple[int, ...], clean_up: Callable[[], None]) -> None:
    """Return in a new child. This process stays behind until that ends or `lifeline` is closed."""
    # In a session of its own, it outlives a signal to the runner's whole group.
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    worker_gone, held_by_worker = os.pipe()
    tree = PosixTree()
    worker = os.fork()
    if worker == 0:
        os.close(lifeline)
        os.close(worker_gone)
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    for descriptor in (held_by_worker, *pipes):
        os.close(descriptor)
    process = tree.adopt(worker, lambda: poll_child(worker), StandardStreams())
    while (
        process.exit() is None
        and not select.select([lifeline, worker_gone], [], [], _LOOK_EVERY)[0]
    ):
        pass
    if process.exit() is None and not select.select([worker_gone], [], [], 0)[0]:
        os.kill(worker, signal.SIGTERM)
        select.select([worker_gone], [], [], _GRACE_SECONDS)
    tree.close()
    clean_up()
    os._exit(0)
