"""Lends an application the process's streams and working folder, for one call at a time."""

import contextlib
import io
import os
import sys
from typing import Any

from termverify.adapters.answering import Tail


class _Sink(io.RawIOBase):
    def __init__(self, tail: Tail) -> None:
        self._tail = tail

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._tail.add(bytes(data))
        return len(data)


class Surroundings:
    """While it is entered, prints go to `printed`, stdin is empty, and the root is the folder."""

    def __init__(self, root: str) -> None:
        self.printed = Tail()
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
