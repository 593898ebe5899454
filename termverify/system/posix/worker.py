"""A worker on POSIX, and the keeper that stands over it to clean up after it."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import IO

from termverify.system.posix.streams import StandardStreams, ready

if sys.platform == "win32":
    raise ImportError("this module needs POSIX")

_Started = tuple[IO[bytes], IO[bytes], IO[bytes], Callable[[], object]]
_GRACE_SECONDS = 2.0
_LOOK_EVERY = 0.25


def fork(run: Callable[[int, int, int], None], held_for_others: Sequence[int]) -> _Started:
    jobs, results, lifeline = os.pipe(), os.pipe(), os.pipe()
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        try:
            # In a session of its own, it outlives a signal to the runner's whole group.
            os.setsid()
            for descriptor in (jobs[1], results[0], lifeline[1], *held_for_others):
                os.close(descriptor)
            run(jobs[0], results[1], lifeline[0])
        finally:
            os._exit(1)
    for descriptor in (jobs[0], results[1], lifeline[0]):
        os.close(descriptor)
    pipes = os.fdopen(jobs[1], "wb"), os.fdopen(results[0], "rb"), os.fdopen(lifeline[1], "wb")
    return *pipes, lambda: os.waitpid(pid, 0)


def spawn(command: Callable[[int], list[str]]) -> _Started:
    import subprocess

    watched, lifeline = os.pipe()
    try:
        process = subprocess.Popen(
            command(watched),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=(watched,),
            start_new_session=True,
        )
    finally:
        os.close(watched)
    assert process.stdin is not None
    assert process.stdout is not None
    return process.stdin, process.stdout, os.fdopen(lifeline, "wb"), process.wait


def readable(pipes: Sequence[int], seconds: float) -> set[int]:
    return ready(pipes, [], seconds)


def fork_under_keeper(lifeline: int, pipes: tuple[int, ...], clean_up: Callable[[], None]) -> None:
    """Return in a new child. This process stays behind until that ends or `lifeline` is closed."""
    from termverify.system.posix.starting import poll_child
    from termverify.system.posix.tree import PosixTree

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    worker_gone, held_by_worker = os.pipe()
    tree = PosixTree()
    pid = os.fork()
    if pid == 0:
        os.close(lifeline)
        os.close(worker_gone)
        signal.signal(signal.SIGTERM, _interrupt)
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    for descriptor in (held_by_worker, *pipes):
        os.close(descriptor)
    worker = tree.adopt(pid, lambda: poll_child(pid), StandardStreams())
    while worker.exit() is None and not readable([lifeline, worker_gone], _LOOK_EVERY):
        pass
    if worker.exit() is None and not readable([worker_gone], 0):
        os.kill(pid, signal.SIGTERM)
        readable([worker_gone], _GRACE_SECONDS)
    tree.close()
    clean_up()
    os._exit(0)


def _interrupt(number: int, frame: object) -> None:
    signal.signal(number, lambda *_: None)
    # Python prints an exception that is raised in a finalizer or an import's callback.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    raise KeyboardInterrupt
