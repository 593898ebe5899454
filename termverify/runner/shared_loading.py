"""The files of a large suite, read by all workers at once: nothing may run until that is done."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from termverify.runner.workers.pool import Pool
from termverify.runner.workers.worker import Job
from termverify.scenario.loading import Part, load, read_part
from termverify.scenario.shelf import Shelf

# Work is counted in bytes of YAML.
_WORK_OF_OPENING = 500
_LEAST_WORK_TO_SHARE = 250_000
_PARTS_PER_WORKER = 4


def load_with(pool: Pool, paths: Iterable[str]) -> Shelf:
    """Gives what `load` gives, and raises what it raises."""
    return load(paths, lambda files: _read_parts(pool, files))


def read_in_worker(
    files: Sequence[str], share: float, identities: list[object], scratch: str
) -> Part | None:
    # A name such as /dev/stdin means another file here.
    return read_part(files, share) if list(map(_identity, files)) == identities else None


def _read_parts(pool: Pool, files: Sequence[str]) -> list[Part]:
    batches = _batches(files, pool.size * _PARTS_PER_WORKER) if pool.size > 1 else []
    if len(batches) < 2:
        return [read_part(files)]
    function = f"{__name__}.{read_in_worker.__name__}"
    jobs = (Job(function, (names, share, list(map(_identity, names)))) for names, share in batches)
    answers = dict(pool.run(jobs))
    return [
        answer if isinstance(answer := answers[number], Part) else read_part(*batch)
        for number, batch in enumerate(batches)
    ]


def _batches(files: Sequence[str], most: int) -> list[tuple[list[str], float]]:
    """Cut the list into pieces of about equal work, each with its share of the whole."""
    works = [_WORK_OF_OPENING + _size(file) for file in files]
    total = sum(works)
    if total < _LEAST_WORK_TO_SHARE:
        return []
    names: dict[int, list[str]] = defaultdict(list)
    shares: dict[int, float] = defaultdict(float)
    for file, work, before in zip(files, works, accumulate(works, initial=0), strict=False):
        number = before * most // total
        names[number].append(file)
        shares[number] += work / total
    return [(names[number], shares[number]) for number in names]


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except (OSError, ValueError):
        return 0


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
