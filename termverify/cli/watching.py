"""`run --watch`."""

import sys
from collections.abc import Callable, Sequence

from termverify.errors import TermVerifyError
from termverify.report.console import print_error
from termverify.report.escape import one_line
from termverify.runner.watching import Watcher

_MOST_NAMED = 3


def watch(paths: Sequence[str], run_once: Callable[[], int], outputs: Sequence[str]) -> int:
    """Run after every change, until interrupted. `outputs` are the paths that a run writes."""
    watcher = Watcher(paths, outputs)
    while True:
        watcher.begin_run()
        try:
            if run_once() == 130:
                return 130
        except TermVerifyError as error:
            print_error(error, sys.stderr)
        for path in watcher.end_run():
            print(f"note: {one_line(path)} changes during every run, so that will not start one")
        print("watching for changes; Ctrl+C ends it", flush=True)
        changed = watcher.wait()
        more = f" and {len(changed) - _MOST_NAMED} more" if len(changed) > _MOST_NAMED else ""
        print(f"\nchanged: {one_line(', '.join(changed[:_MOST_NAMED]))}{more}")
        sys.stdout.flush()
