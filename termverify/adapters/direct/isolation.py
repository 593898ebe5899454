"""What stands in for a process of its own: an application's modules, streams and deadline."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any, TypeVar

from termverify.adapters.command import TAIL_BYTES, Stream
from termverify.adapters.direct.application import Application, Ports
from termverify.errors import RunError
from termverify.system.alarm import repeating_alarm

T = TypeVar("T")
_LONGEST_TIMER = 1e8


class NoFactoryError(RunError):
    """`app` names nothing that can be called."""


class Imports:
    """While it is entered, the folder is on the import path and its modules are in sys.modules."""

    def __init__(self, folder: str, app: str) -> None:
        self._folder, self._app = folder, app
        self._own: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}
        self._count = 0
        self._wrote_no_bytecode = False
        sys.path_importer_cache.pop(folder, None)
        self._names = self._importable_names()
        self._rivals = self._loaded()

    def _importable_names(self) -> set[str]:
        named = self._app.partition(":")[0].partition(".")[0]
        names = set()
        try:
            entries = list(os.scandir(self._folder))
        except OSError as error:
            raise RunError(f"cannot import from {self._folder}: {error.strerror}") from None
        for entry in entries:
            name = entry.name.removesuffix(".py")
            is_source = name != entry.name or os.path.isfile(os.path.join(entry, "__init__.py"))
            # A bare folder is a package only if no real one has its name.
            if is_source or (entry.is_dir() and (name == named or name not in sys.modules)):
                names.add(name)
        return names - (sys.stdlib_module_names - {named}) - {"termverify", "__main__"}

    def _loaded(self) -> list[str]:
        return [name for name in list(sys.modules) if name.partition(".")[0] in self._names]

    def __enter__(self) -> None:
        modules = sys.modules
        if len(modules) != self._count:
            self._rivals = self._loaded()
        self._displaced = {name: modules.pop(name) for name in self._rivals if name in modules}
        modules.update(self._own)
        self._count = len(modules)
        sys.path.insert(0, self._folder)
        # Bytecode is trusted by size and whole seconds, so it could hide a quick edit.
        self._wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True

    def __exit__(self, *_: object) -> None:
        modules = sys.modules
        sys.dont_write_bytecode = self._wrote_no_bytecode
        if self._folder in sys.path:
            sys.path.remove(self._folder)
        names = self._own if len(modules) == self._count else self._loaded()
        self._own = {name: modules.pop(name) for name in names if name in modules}
        modules.update(self._displaced)
        self._count = len(modules)

    def factory(self) -> Callable[[Ports], Application]:
        module, _, attribute = self._app.partition(":")
        if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
            raise NoFactoryError(f"`app` must look like module:factory, not {self._app}")
        try:
            found: object = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise NoFactoryError(f"no module {module} in {self._folder}, or installed") from None
        for name in attribute.split("."):
            found = getattr(found, name, None)
        if not callable(found):
            raise NoFactoryError(f"the module {module} has no function or class {attribute}")
        return found


class _Sink(io.RawIOBase):
    def __init__(self, printed: Stream) -> None:
        self._printed = printed

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._printed.add(bytes(data))
        return len(data)


class Surroundings:
    """While it is entered, prints go to `printed`, stdin is empty, and the root is the folder."""

    def __init__(self, root: str) -> None:
        self.printed = Stream(None, TAIL_BYTES)
        self._root = root
        self._stdin = io.TextIOWrapper(io.BytesIO(), "utf-8")
        self._stdout = io.TextIOWrapper(
            _Sink(self.printed),  # type: ignore[type-var]
            "utf-8",
            "backslashreplace",
            write_through=True,
        )
        self._null = os.open(os.devnull, os.O_WRONLY)
        self._console: dict[int, int] = {}
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):
                self._console[descriptor] = os.dup(descriptor)

    def __enter__(self) -> None:
        self._before = sys.stdin, sys.stdout, sys.stderr, os.getcwd()
        with contextlib.suppress(OSError):  # The application may have removed it.
            os.chdir(self._root)
        sys.stdin, sys.stdout, sys.stderr = self._stdin, self._stdout, self._stdout
        # C code and child processes write past sys.stdout.
        for descriptor in self._console:
            os.dup2(self._null, descriptor)

    def __exit__(self, *_: object) -> None:
        for descriptor, saved in self._console.items():
            os.dup2(saved, descriptor)
        sys.stdin, sys.stdout, sys.stderr, folder = self._before
        os.chdir(folder)

    def close(self) -> None:
        for descriptor in (self._null, *self._console.values()):
            os.close(descriptor)


class Expired(BaseException):
    """No Exception, so that `except Exception` lets it through."""


def call_within(seconds: float, function: Callable[[], T]) -> T:
    """Raise Expired inside `function` from the deadline on, and here even if it was caught there.

    It takes a signal, so this is for the main thread. What a signal cannot end is left to the
    runner, which replaces a worker that is stuck.
    """
    running, expired = True, False

    def ring(number: int, frame: FrameType | None) -> None:
        nonlocal expired
        if running:
            expired = True
            raise Expired

    silence = repeating_alarm(min(max(seconds, 1e-3), _LONGEST_TIMER), ring)
    try:
        result = function()
    finally:
        running = False
        silence()
    if expired:
        raise Expired
    return result
