"""A worker process, as its parent sees it."""

import contextlib
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import IO, Any, NamedTuple

from termverify.errors import RunError

_SERVE = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from termverify.runner.workers.serving import serve_on_standard_streams as serve; serve()"
)


class Job(NamedTuple):
    function: str
    """A dotted name. It is called with the arguments, and then a folder for temporary files."""
    arguments: tuple[Any, ...]
    seconds: float = float("inf")
    """After this long the worker is taken to be stuck."""


class Worker:
    def __init__(self, jobs: IO[bytes], results: IO[bytes], join: Callable[[], object]) -> None:
        self._jobs = jobs
        self._results = results
        self._join = join
        self.lifeline: int | None = None

    def descriptors(self) -> list[int]:
        lifeline = [] if self.lifeline is None else [self.lifeline]
        return [self._jobs.fileno(), self._results.fileno(), *lifeline]

    def fileno(self) -> int:
        return self._results.fileno()

    def send(self, job: Job) -> None:
        # If the worker is dead, `receive` says so.
        with contextlib.suppress(OSError):
            self._jobs.write(pickle.dumps(job[:2], pickle.HIGHEST_PROTOCOL))
            self._jobs.flush()

    def receive(self) -> Any:
        """Raises EOFError if the worker has died."""
        try:
            return pickle.load(self._results)
        except (OSError, pickle.UnpicklingError):
            raise EOFError from None

    def dismiss(self) -> None:
        """Have it end, in the middle of a job if need be."""
        for pipe in (self._jobs, self._results):
            with contextlib.suppress(OSError):
                pipe.close()
        if self.lifeline is not None:
            os.close(self.lifeline)
            self.lifeline = None

    def join(self) -> None:
        """Wait until a dismissed worker has ended its processes and removed its folders."""
        with contextlib.suppress(ChildProcessError):
            self._join()


def start(may_fork: bool, others: Sequence[Worker]) -> Worker:
    """A fork is far quicker, but is only safe in a process of our own, and cheap in a small one."""
    try:
        return _forked(others) if may_fork and sys.platform == "linux" else _spawned()
    except OSError as error:
        raise RunError(f"cannot start a worker process: {error.strerror}") from None


def _forked(others: Sequence[Worker]) -> Worker:
    if sys.platform == "win32":
        raise AssertionError("Windows has no fork")
    jobs, results, lifeline = os.pipe(), os.pipe(), os.pipe()
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        try:
            held_elsewhere = [fd for other in others for fd in other.descriptors()]
            for descriptor in (jobs[1], results[0], lifeline[1], *held_elsewhere):
                os.close(descriptor)
            from termverify.runner.workers.serving import serve

            serve(jobs[0], results[1], lifeline[0])
        finally:
            os._exit(1)
    for descriptor in (jobs[0], results[1], lifeline[0]):
        os.close(descriptor)
    worker = Worker(
        os.fdopen(jobs[1], "wb"), os.fdopen(results[0], "rb"), lambda: os.waitpid(pid, 0)
    )
    worker.lifeline = lifeline[1]
    return worker


def _spawned() -> Worker:
    import subprocess

    if sys.platform == "win32":
        from termverify.runner.workers.serving import scratch_name
        from termverify.runner.workers.windows import spawn

        scratch = scratch_name()
        return Worker(*spawn([sys.executable, "-c", _SERVE, scratch, *sys.path], scratch))
    watched, lifeline = os.pipe()
    try:
        process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, str(watched), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=(watched,),
        )
    finally:
        os.close(watched)
    assert process.stdin is not None
    assert process.stdout is not None
    worker = Worker(process.stdin, process.stdout, process.wait)
    worker.lifeline = lifeline
    return worker


def answered(workers: Sequence[Worker], seconds: float) -> list[Worker]:
    """Wait until some workers have an answer or have died, and return those."""
    if sys.platform == "win32":
        from termverify.runner.workers.windows import readable

        pipes = readable([worker.fileno() for worker in workers], seconds)
        return [worker for worker in workers if worker.fileno() in pipes]
    import select

    waiting = select.poll()
    for worker in workers:
        waiting.register(worker, select.POLLIN)
    ready = dict(waiting.poll(seconds * 1000))
    return [worker for worker in workers if worker.fileno() in ready]
