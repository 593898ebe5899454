"""Starts a program on a pty without a fork, where glibc 2.34 or later can do all that it takes.

A fork copies the page tables, and then each page that either side touches: a third of a short run.
Landlock and seccomp bind one thread and what it starts, so a thread stands in for the forked child.
"""

import _thread
import contextlib
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from termverify.system.linux.libc import library

if sys.platform != "linux":
    raise ImportError("this module needs Linux")

_DEFAULT_SIGNALS, _SIGNAL_MASK, _NEW_SESSION = 0x04, 0x08, 0x80
_EVERY_SIGNAL, _NO_SIGNAL = b"\xff" * 128, bytes(128)
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STRUCTURE_BYTES = 1024  # Opaque, and on x86-64 at most 336.


def is_available() -> bool:
    return hasattr(library(), "posix_spawn_file_actions_addclosefrom_np")


def spawn(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: str,
    terminal: str,
    stdin: int | None,
) -> int:
    """Return the pid of a session's leader, with the pty at the path `terminal` as its own."""
    pid = ctypes.c_int()
    words = _strings(command)
    variables = _strings(f"{name}={value}" for name, value in environment.items())
    with _structure("posix_spawn_file_actions") as actions, _structure("posix_spawnattr") as chosen:
        _call("posix_spawnattr_setflags", chosen, _DEFAULT_SIGNALS | _SIGNAL_MASK | _NEW_SESSION)
        _call("posix_spawnattr_setsigdefault", chosen, _EVERY_SIGNAL)
        _call("posix_spawnattr_setsigmask", chosen, _NO_SIGNAL)
        for name, *arguments in (
            ("open", 0, os.fsencode(terminal), os.O_RDWR, 0),
            ("dup2", 0, 1),
            ("dup2", 0, 2),
            ("dup2", stdin or 0, 0),
            ("chdir_np", os.fsencode(folder)),
            ("closefrom_np", 3),
        ):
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


def _strings(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = list(map(os.fsencode, texts))
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


@contextlib.contextmanager
def confined_thread(confine: Callable[[], None], start: Callable[[], None]) -> Iterator[None]:
    """Call both functions in a new thread, and raise here what they raised.

    It lives until this is left, as a program may ask to die with the thread that started it.
    """
    raised: list[BaseException] = []
    done, needed = _thread.allocate_lock(), _thread.allocate_lock()
    done.acquire()

    def work() -> None:
        try:
            confine()
            start()
        except BaseException as error:
            raised.append(error)
        done.release()
        needed.acquire()

    with needed:
        # An interrupt now would have the run cleaned up before its program exists. The thread
        # keeps this mask, so later ones come to us.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
        try:
            _thread.start_new_thread(work, ())
            done.acquire()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if raised:
            raise raised[0]
        yield
