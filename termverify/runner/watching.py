"""`run --watch`. It polls the scenarios and what they use, which works on any filesystem."""

import contextlib
import os
import re
import stat
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from termverify.errors import InvalidFileError, TermVerifyError
from termverify.report.console import print_error
from termverify.report.escape import one_line
from termverify.sandbox.programs import named_programs
from termverify.scenario.discovery import DEFAULTS_NAMES, is_searched, scenario_files
from termverify.scenario.loading import load
from termverify.scenario.model import Scenario
from termverify.scenario.variables import bind
from termverify.transcript.inputs import Run, Start

_PAUSE_SECONDS = 0.15
_MOST_FILES_IN_A_FOLDER = 20_000
_RUNS_TO_BE_AN_OUTPUT = 3
_MOST_NAMED = 3
_UNWATCHED = re.compile(r"\..*|.*~|#.*#|4913|__pycache__|node_modules")
"""Hidden files, caches, and what editors leave while they work."""
_State = dict[str, tuple[int, ...]]


class Watcher:
    def __init__(
        self, paths: Sequence[str], outputs: Sequence[str], sources: Sequence[str] = ()
    ) -> None:
        """Runs write the `outputs`. `sources` are further files and folders to watch."""
        self._paths = paths
        self._sources = list(map(os.path.abspath, sources))
        self._outputs = set(map(os.path.realpath, outputs))
        self._used: dict[str, set[str]] = {}
        self._state: _State = {}
        self._runs_changed_in: Counter[str] = Counter()

    def watch(self, run_once: Callable[[], int]) -> int:
        """Run after every change, until interrupted."""
        while True:
            self.begin_run()
            try:
                if run_once() == 130:
                    return 130
            except TermVerifyError as error:
                print_error(error, sys.stderr)
            for path in self.end_run():
                print(
                    f"note: {one_line(path)} changes during every run, so that will not start one"
                )
            print("watching for changes; Ctrl+C ends it", flush=True)
            changed = self.wait()
            more = f" and {len(changed) - _MOST_NAMED} more" if len(changed) > _MOST_NAMED else ""
            print(f"\nchanged: {one_line(', '.join(changed[:_MOST_NAMED]))}{more}", flush=True)

    def begin_run(self) -> None:
        """Look before the run, so that a change during it is not missed."""
        scenarios = self._look()
        files = scenario_files(self._paths, [])
        self._used = {file: self._used.get(file, set()) for file in files}
        for file in files:
            # A file that is invalid for now keeps what it used before.
            with contextlib.suppress(InvalidFileError):
                # Virtual time, as the loader refuses `advance` without a clock.
                loaded = load([file], virtual=True)
                self._used[file] = {path for each in loaded for path in _used(each)}
        self._state = {path: scenarios.get(path, now) for path, now in self._look().items()}

    def end_run(self) -> list[str]:
        """Overlook files that the runs themselves seem to write. Returns those newly found."""
        now = self._look()
        changed = [path for path in self._changed(now) if not path.endswith((".yaml", ".yml"))]
        counts = Counter({path: self._runs_changed_in[path] + 1 for path in changed})
        self._runs_changed_in = counts
        for path in changed:
            if counts[path] >= _RUNS_TO_BE_AN_OUTPUT:
                self._state.pop(path, None)
                self._state |= {path: now[path]} if path in now else {}
        return [_shown(path) for path in changed if counts[path] == _RUNS_TO_BE_AN_OUTPUT]

    def wait(self) -> list[str]:
        """Return the changed files once they hold still, as a save takes several steps."""
        last = self._state
        while True:
            began = time.monotonic()
            now = self._look()
            if now == last and (changed := self._changed(now)):
                return list(map(_shown, changed))
            last = now
            time.sleep(max(_PAUSE_SECONDS, 5 * (time.monotonic() - began)))

    def _changed(self, now: _State) -> list[str]:
        return sorted({path for path, _ in now.items() ^ self._state.items()})

    def _look(self) -> _State:
        files = list(map(os.path.abspath, scenario_files(self._paths, [])))
        folders = {folder for file in files for folder in _folders_above(file)}
        defaults = [os.path.join(folder, name) for folder in folders for name in DEFAULTS_NAMES]
        fixtures = [path for top in self._paths for path in _fixture_folders(top)]
        state: _State = {}
        for top in {*files, *defaults, *fixtures, *self._sources}.union(*self._used.values()):
            for path in islice(self._files_in(top), _MOST_FILES_IN_A_FOLDER):
                with contextlib.suppress(OSError, ValueError):
                    status = os.stat(path)
                    if stat.S_ISREG(status.st_mode) and not _is_console(status):
                        state[path] = (status.st_mtime_ns, status.st_size, *status[:2])
        return state

    def _files_in(self, top: str) -> Iterator[str]:
        if not os.path.isdir(top):
            yield from [] if os.path.realpath(top) in self._outputs else [top]
        for folder, folders, files in os.walk(top):
            real = os.path.realpath(folder)
            folders[:] = [name for name in folders if self._is_watched(real, name)]
            yield from (
                os.path.join(folder, name) for name in files if self._is_watched(real, name)
            )

    def _is_watched(self, folder: str, name: str) -> bool:
        written = name == "__snapshots__" or os.path.join(folder, name) in self._outputs
        return not written and not _UNWATCHED.fullmatch(name)


def _used(scenario: Scenario) -> Iterator[str]:
    """Yield the programs, what is copied, and the files and folders that commands name."""
    folder = scenario.launch.folder
    launch = bind(scenario.launch, {"here": folder})
    inputs = [each for step in scenario.steps for each in step.inputs]
    commands = [bind(it.command, {"here": folder}) for it in inputs if isinstance(it, Run | Start)]
    commands += [service.command for service in launch.services]
    commands += filter(None, [launch.program])
    search_path = dict(launch.env).get("PATH", os.environ.get("PATH", ""))
    texts = [*launch.setup, *dict(launch.env).values()]
    texts += [line for block in launch.prepare for line in block.lines]
    for command in commands:
        alone = launch._replace(command=command.words, shell=command.shell)
        yield from named_programs(alone, search_path, folder)
        yield from filter(os.path.isabs, command.words[:1])  # It may not have been built yet.
        texts += [*command.words, command.shell or ""]
    yield from launch.copy
    if launch.app:
        module = os.path.join(folder, re.split("[.:]", launch.app)[0])
        yield from (module, f"{module}.py")
    # The folder's own path may hold a blank or a colon.
    word = re.compile(rf"""(?:{re.escape(folder)}|[^\s=:;|&<>()'"])+""")
    for named in {*texts, *(each for text in texts for each in word.findall(text))}:
        path = os.path.normpath(os.path.join(folder, named))
        if not path.startswith(("/proc/", "/sys/")) and (
            named.startswith(folder) or os.path.isfile(path)
        ):
            yield path


def _folders_above(path: str) -> Iterator[str]:
    while (folder := os.path.dirname(path)) != path:
        yield (path := folder)


def _fixture_folders(top: str) -> Iterator[str]:
    top = os.path.abspath(top)
    if os.path.isfile(top):
        yield os.path.join(os.path.dirname(top), "fixtures")
    for folder, folders, _ in os.walk(top):
        yield from [os.path.join(folder, "fixtures")] if "fixtures" in folders else []
        folders[:] = filter(is_searched, folders)


def _is_console(status: os.stat_result) -> bool:
    """Whether our own output is redirected to this file."""
    return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))


def _shown(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))
