"""Starts a program without a fork, where glibc 2.34 or later can do all that it takes.

A fork copies the page tables, and then each page that either side touches: a third of a short run.
Python's own `os.posix_spawn` cannot change the folder.
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator, Sequence

from termverify.system.linux.libc import library
from termverify.system.process import Invocation

_DEFAULT_SIGNALS, _SIGNAL_MASK, _NEW_SESSION = 0x04, 0x08, 0x80
_EVERY_SIGNAL, _NO_SIGNAL = b"\xff" * 128, bytes(128)
_STRUCTURE_BYTES = 1024  # Opaque, and on x86-64 at most 336.


def is_available() -> bool:
    return hasattr(library(), "posix_spawn_file_actions_addclosefrom_np")


def spawn(invocation: Invocation, stdio: Sequence[int], terminal_path: str | None) -> int:
    """Return the pid of a new session's leader. The descriptors in `stdio` are all above 2."""
    pid = ctypes.c_int()
    words = _strings(invocation.words)
    variables = _strings(list(map("=".join, invocation.environment.items())))
    steps: list[tuple[object, ...]] = []
    if terminal_path:
        # The first terminal that a session's leader opens becomes the session's own.
        steps.append(("open", 0, os.fsencode(terminal_path), os.O_RDWR, 0))
    steps += [("dup2", descriptor, number) for number, descriptor in enumerate(stdio)]
    steps += [("chdir_np", os.fsencode(invocation.folder)), ("closefrom_np", 3)]
    with _structure("posix_spawn_file_actions") as actions, _structure("posix_spawnattr") as chosen:
        _call("posix_spawnattr_setflags", chosen, _DEFAULT_SIGNALS | _SIGNAL_MASK | _NEW_SESSION)
        _call("posix_spawnattr_setsigdefault", chosen, _EVERY_SIGNAL)
        _call("posix_spawnattr_setsigmask", chosen, _NO_SIGNAL)
        for name, *arguments in steps:
            _call(f"posix_spawn_file_actions_add{name}", actions, *arguments)
        _call("posix_spawn", ctypes.byref(pid), words[0], actions, chosen, words, variables)
    return pid.value


def _call(function: str, *arguments: object) -> None:
    if number := getattr(library(), function)(*arguments):
        raise OSError(number, os.strerror(number))


@contextlib.contextmanager
def _structure(kind: str) -> Iterator[object]:
    memory = ctypes.create_string_buffer(_STRUCTURE_BYTES)
    _call(f"{kind}_init", memory)
    try:
        yield memory
    finally:
        _call(f"{kind}_destroy", memory)


def _strings(texts: Sequence[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = os.fsencode("\0".join(texts)).split(b"\0") if texts else []
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)
