"""The inside of a worker: it calls the functions that it is sent, one at a time."""

import os
import pickle
from importlib import import_module
from typing import Any, NamedTuple

from termverify.errors import RunError, TermVerifyError
from termverify.sandbox.removal import remove_tree
from termverify.system.host import warm_up
from termverify.system.worker import ParentLink, function_named


class Job(NamedTuple):
    function: str
    """A dotted name. It is called with the arguments, and then a folder for temporary files."""
    arguments: tuple[Any, ...]
    seconds: float = float("inf")
    """After this long the worker is taken to be stuck."""


def serve(parent: ParentLink, scratch: str) -> None:
    """Answer each job, until the parent closes their pipe."""
    os.mkdir(scratch, 0o700)
    try:
        parent.guard(lambda: remove_tree(scratch))
        _get_ready()
        with open(parent.jobs, "rb") as jobs, open(parent.results, "wb") as results:
            while jobs.peek(1):
                results.write(_answer(pickle.load(jobs), scratch))
                results.flush()
    finally:
        remove_tree(scratch)


def _get_ready() -> None:
    """Do what nearly every job needs, while the parent is still reading scenarios."""
    import_module("termverify.runner.execution")
    warm_up()


def _answer(job: Job, scratch: str) -> bytes:
    try:
        answer = function_named(job.function)(*job.arguments, scratch)
        return pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
    except TermVerifyError as error:
        return pickle.dumps(error)
    except Exception as error:
        import traceback

        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.name}, {place.filename}:{place.lineno}"
        return pickle.dumps(
            RunError(f"TermVerify itself failed, with {type(error).__name__}: {error} (in {where})")
        )
