"""Starts a program without a fork, where glibc 2.34 or later can do all that it takes.

A fork copies the page tables, and then each page that either side touches: a third of a short run.
Python's own `os.posix_spawn` cannot change the folder.
"""

import ctypes
import os
from collections.abc import Sequence
from functools import cache, lru_cache

from termverify.system.linux.libc import library
from termverify.system.process import Invocation

_DEFAULT_SIGNALS, _SIGNAL_MASK, _NEW_SESSION = 0x04, 0x08, 0x80
_EVERY_SIGNAL, _NO_SIGNAL = b"\xff" * 128, bytes(128)
_Structure = ctypes.c_char * 1024  # Opaque, and on x86-64 at most 336 bytes.


def is_available() -> bool:
    return hasattr(library(), "posix_spawn_file_actions_addclosefrom_np")


def spawn(invocation: Invocation, stdio: Sequence[int], terminal_path: str | None) -> int:
    """Return the pid of a new session's leader. The descriptors in `stdio` are all above 2."""
    libc, pid, actions = library(), ctypes.c_int(), _Structure()
    words = _strings("\0".join(invocation.words))
    variables = _strings("\0".join(map("=".join, invocation.environment.items())))
    _check(libc.posix_spawn_file_actions_init(actions))
    try:
        if terminal_path:
            # The first terminal that a session's leader opens becomes the session's own.
            path = os.fsencode(terminal_path)
            _check(libc.posix_spawn_file_actions_addopen(actions, 0, path, os.O_RDWR, 0))
        for number, descriptor in enumerate(stdio):
            _check(libc.posix_spawn_file_actions_adddup2(actions, descriptor, number))
        _check(libc.posix_spawn_file_actions_addchdir_np(actions, os.fsencode(invocation.folder)))
        _check(libc.posix_spawn_file_actions_addclosefrom_np(actions, 3))
        _check(
            libc.posix_spawn(ctypes.byref(pid), words[0], actions, _attributes(), words, variables)
        )
    finally:
        libc.posix_spawn_file_actions_destroy(actions)
    return pid.value


@cache
def _attributes() -> object:
    libc, chosen = library(), _Structure()
    _check(libc.posix_spawnattr_init(chosen))
    _check(libc.posix_spawnattr_setflags(chosen, _DEFAULT_SIGNALS | _SIGNAL_MASK | _NEW_SESSION))
    _check(libc.posix_spawnattr_setsigdefault(chosen, _EVERY_SIGNAL))
    _check(libc.posix_spawnattr_setsigmask(chosen, _NO_SIGNAL))
    return chosen


def _check(number: int) -> None:
    if number:
        raise OSError(number, os.strerror(number))


@lru_cache(maxsize=2)  # A run's commands mostly share their environment.
def _strings(joined: str) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = os.fsencode(joined).split(b"\0") if joined else []
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)
