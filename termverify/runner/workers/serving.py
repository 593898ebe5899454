"""The inside of a worker: it calls the functions that it is sent, one at a time."""

import contextlib
import os
import pickle
import signal
import sys
from importlib import import_module
from typing import NoReturn

from termverify.errors import TermVerifyError
from termverify.sandbox.removal import remove_tree
from termverify.sandbox.workspace import temporary_parent


def serve(jobs: int, results: int, lifeline: int, scratch: str = "") -> NoReturn:
    """Serve until `jobs` is closed. Each job is a function's dotted name and its arguments."""
    status = 1
    try:
        _detach_streams()
        scratch = scratch or scratch_name()
        os.mkdir(scratch, 0o700)
        try:
            if sys.platform != "win32":
                from termverify.runner.workers.keeper import fork_under_keeper

                fork_under_keeper(lifeline, (jobs, results), lambda: remove_tree(scratch))
                signal.signal(signal.SIGTERM, _interrupt)
            _answer(jobs, results, scratch)
            status = 0
        finally:
            remove_tree(scratch)
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except (OSError, TermVerifyError) as error:
        print(f"termverify: a worker cannot run: {error}", file=sys.stderr)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        # A forked worker must never return into its parent's code.
        os._exit(status)


def serve_on_standard_streams() -> NoReturn:
    if sys.platform == "win32":
        # There is no keeper, so the parent names the folder that it will have to remove.
        serve(os.dup(0), os.dup(1), -1, sys.argv[1])
    serve(os.dup(0), os.dup(1), int(sys.argv[1]))


def scratch_name() -> str:
    return os.path.join(temporary_parent(), f"tv{os.urandom(4).hex()}")


def _answer(jobs: int, results: int, scratch: str) -> None:
    _get_ready()
    with open(jobs, "rb") as incoming, open(results, "wb") as outgoing:
        while incoming.peek(1):
            function, arguments = pickle.load(incoming)
            module, _, name = function.rpartition(".")
            try:
                answer = getattr(import_module(module), name)(*arguments, scratch)
            except TermVerifyError as error:
                answer = error
            outgoing.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
            outgoing.flush()


def _get_ready() -> None:
    """Do what nearly every job needs, while the parent is still reading scenarios."""
    import_module("termverify.runner.execution")
    import_module("termverify.adapters.terminal.adapter")
    if sys.platform == "linux":
        import_module("termverify.adapters.terminal.quiescence")
        with contextlib.suppress(TermVerifyError):
            import_module("termverify.system.linux.kernel").abilities()


def _detach_streams() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.close(nowhere)


def _interrupt(number: int, frame: object) -> None:
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
