"""Spreads jobs over workers, and survives the death of any of them."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, Self

from termverify.errors import RunError
from termverify.runner.workers.worker import Job, Worker, answered, start
from termverify.system.host import usable_cores

_LOOK_EVERY = 1.0


class Pool:
    def __init__(self, size: int | None, may_fork: bool = False) -> None:
        """With no size, there is a worker for each core."""
        self.may_fork = may_fork
        self.size = size or usable_cores()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, tuple[int, float]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def warm_up(self) -> None:
        """Start a worker now, so that it gets ready while the caller prepares the jobs."""
        self._idle.append(self._start())

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[int, Any]]:
        """Yield each job's number and answer as it finishes. An answer may be one of our errors."""
        pending = enumerate(jobs)
        self._hand_out(pending)
        while self._busy:
            finished = [self._collect(worker) for worker in answered(list(self._busy), _LOOK_EVERY)]
            finished += self._abandon_stuck()
            # Workers get their next jobs before the caller gets these answers.
            self._hand_out(pending)
            yield from finished

    def call(self, job: Job) -> Any:
        """Run one job, and raise if it did."""
        ((_, answer),) = self.run([job])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        workers, self._idle, self._busy = [*self._idle, *self._busy], [], {}
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.join()

    def _start(self) -> Worker:
        return start(self.may_fork, [*self._idle, *self._busy])

    def _hand_out(self, pending: Iterator[tuple[int, Job]]) -> None:
        while len(self._busy) < self.size and (numbered := next(pending, None)):
            number, job = numbered
            worker = self._idle.pop() if self._idle else self._start()
            self._busy[worker] = (number, time.monotonic() + job.seconds)
            worker.send(job)

    def _collect(self, worker: Worker) -> tuple[int, Any]:
        try:
            answer = worker.receive()
        except EOFError:
            return self._retire(worker, "the worker process that ran this died")
        self._idle.append(worker)
        return self._busy.pop(worker)[0], answer

    def _abandon_stuck(self) -> list[tuple[int, Any]]:
        stuck = [worker for worker, (_, limit) in self._busy.items() if time.monotonic() > limit]
        return [
            self._retire(worker, "the worker process that ran this got stuck") for worker in stuck
        ]

    def _retire(self, worker: Worker, reason: str) -> tuple[int, Any]:
        worker.dismiss()
        worker.join()
        return self._busy.pop(worker)[0], RunError(reason)
