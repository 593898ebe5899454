"""`prepare`: shell lines that run once for a whole call, however many scenarios share them.

They are for builds and downloads, and scenarios with different constraints share them, so they run
on the host, as a Makefile's would. The `prepare` of an inner file starts in a copy of what the
outer ones left. A scenario's `${{ prepared }}` is therefore the same whichever others are selected.
"""

import os
from typing import NamedTuple, Self

from termverify.errors import RunError, Source
from termverify.runner.workers.pool import Pool
from termverify.runner.workers.worker import Job
from termverify.scenario.model import Scenario
from termverify.scenario.variables import bind
from termverify.verdict.outcomes import bare_result
from termverify.verdict.results import Failure, Result

_SECONDS_FOR_A_LINE = 30 * 60


class _Outcome(NamedTuple):
    folder: str = ""
    failure: Failure | None = None


class Preparations:
    """Remembers what has been prepared, and removes the folders when it is closed."""

    def __init__(self) -> None:
        self._outcomes: dict[tuple[tuple[str, ...], ...], _Outcome] = {}
        self._folders: list[str] = []
        self._explained: set[Failure] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        self._outcomes.clear()
        while self._folders:
            from termverify.sandbox.removal import remove_tree

            remove_tree(self._folders.pop())

    def ready(self, scenario: Scenario, pool: Pool, explain: bool = True) -> Scenario | Result:
        """Return the scenario with `launch.prepared` set, or else its `error`.

        The pool must have no other jobs. The first error with `explain` has the details.
        """
        blocks = scenario.launch.prepare
        if not blocks:
            return scenario
        from termverify.runner.execution import why_skipped

        if why_skipped(scenario):
            return scenario
        outcome = _Outcome()
        for count, block in enumerate(blocks, 1):
            key = tuple(each.lines for each in blocks[:count])
            if key not in self._outcomes:
                self._outcomes[key] = self._run(block.lines, block.sources, outcome.folder, pool)
            outcome = self._outcomes[key]
            if outcome.failure:
                return self._error(scenario, outcome.failure, explain)
        return scenario._replace(launch=scenario.launch._replace(prepared=outcome.folder))

    def _run(
        self, lines: tuple[str, ...], sources: tuple[Source, ...], outer: str, pool: Pool
    ) -> _Outcome:
        from termverify.system.host import temporary_parent

        # The length is fixed so that a screen which shows the path wraps alike in every run.
        name = f"tv-prepared-{os.urandom(5).hex()}"
        folder = os.path.join(os.path.realpath(temporary_parent()), name)
        self._folders.append(folder)
        job = Job(f"{__name__}.{run_lines.__name__}", (lines, sources, outer, folder))
        try:
            return _Outcome(folder, pool.call(job))
        except RunError as error:
            return _Outcome(folder, Failure(f"`prepare` could not be run: {error}", sources[0]))

    def _error(self, scenario: Scenario, failure: Failure, explain: bool) -> Result:
        from termverify.verdict.secrecy import hidden_result

        if failure in self._explained or not explain:
            failure = Failure(f"not run, as the `prepare` at {failure.source} failed")
        else:
            self._explained.add(failure)
        result = bare_result(scenario, "error")._replace(failures=(failure,))
        return hidden_result(result, scenario.secrets)


def run_lines(
    lines: tuple[str, ...], sources: tuple[Source, ...], outer: str, folder: str, scratch: str
) -> Failure | None:
    """Fill a new folder, starting from a copy of `outer`, if given. This runs in a worker."""
    from termverify.sandbox.copying import copy_in
    from termverify.sandbox.setup_lines import finish_line, tail
    from termverify.system import host
    from termverify.system.process import Invocation, ToFile

    environment = os.environ | {"PWD": folder}
    processes = host.new_process_tree()
    try:
        os.mkdir(folder, 0o700)
        if outer:
            copy_in(outer, folder)
        for written, source in zip(lines, sources, strict=True):
            line = bind(written, {"prepared": folder}).strip()
            script = f"set -e; {line}" if "\n" in line else line
            log = os.path.join(scratch, f"prepare-{os.urandom(5).hex()}.log")
            shell = Invocation((host.shell(environment),), script, environment, folder, None)
            process = processes.start(shell, ToFile(log))
            if how := finish_line(processes, process, log, _SECONDS_FOR_A_LINE):
                return Failure(f"this `prepare` line {how}", source, detail=tail(log))
    except OSError as error:
        raise RunError(f"{error.strerror}: {error.filename or folder}") from None
    finally:
        processes.close()
    return None
