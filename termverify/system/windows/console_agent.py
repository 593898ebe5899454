"""A script that runs inside a pseudoconsole, and does there what cannot be done from outside.

pywinpty cannot start a process suspended or in a job. So it starts this, which is put in the job
and only then told to start the program. Requests and answers are Python literals, one a line.
It runs isolated, and can import nothing of TermVerify.
"""

import _winapi
import contextlib
import ctypes
import msvcrt
import os
import signal
import subprocess
import sys
import threading
from ast import literal_eval
from ctypes import wintypes
from typing import IO

if sys.platform != "win32":
    raise ImportError("only Windows has pseudoconsoles")

_UTF_8 = 65001
_kernel = ctypes.windll.kernel32


class ConsoleAgent:
    """Each public method is a request."""

    def __init__(self) -> None:
        # The standard handles may be copies of the runner's.
        self._input = os.open("CONIN$", os.O_RDWR)
        self._output = os.open("CONOUT$", os.O_RDWR)
        self._program: subprocess.Popen[bytes] | None = None
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, signal.SIG_IGN)
        # Unlike those handlers, the runner's deafness to Ctrl+C would be inherited.
        _kernel.SetConsoleCtrlHandler(None, False)
        _kernel.SetConsoleCP(_UTF_8)
        _kernel.SetConsoleOutputCP(_UTF_8)

    def pid(self) -> int:
        return os.getpid()

    def start(
        self, line: str, folder: str, environment: dict[str, str], stdin: bytes | None
    ) -> int | tuple[int, str]:
        """Return the program's pid, or the number and text of an error."""
        _kernel.SetConsoleTitleW("")
        try:
            self._program = subprocess.Popen(
                line,
                stdin=self._input if stdin is None else subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                cwd=folder,
                env=environment,
            )
        except OSError as error:
            return error.winerror or 0, str(error.strerror)
        if stdin is not None:
            threading.Thread(target=_feed, args=(self._program.stdin, stdin), daemon=True).start()
        return self._program.pid

    def mode(self) -> int | None:
        mode, handle = wintypes.DWORD(), wintypes.HANDLE(msvcrt.get_osfhandle(self._input))
        return mode.value if _kernel.GetConsoleMode(handle, ctypes.byref(mode)) else None

    def extend_title(self, text: str) -> None:
        title = ctypes.create_unicode_buffer(4096)
        _kernel.GetConsoleTitleW(title, len(title))
        _kernel.SetConsoleTitleW(title.value + text)

    def send_break(self) -> None:
        # Group 0 is every process on this pseudoconsole, and no other.
        _kernel.GenerateConsoleCtrlEvent(signal.CTRL_BREAK_EVENT, 0)


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with contextlib.suppress(OSError), pipe:
        pipe.write(data)


def _serve(runner: int, handle: int) -> None:
    source = _winapi.OpenProcess(_winapi.PROCESS_DUP_HANDLE, False, runner)
    ours = _winapi.DuplicateHandle(
        source, handle, _winapi.GetCurrentProcess(), 0, False, _winapi.DUPLICATE_SAME_ACCESS
    )
    _winapi.CloseHandle(source)
    agent = ConsoleAgent()
    with open(msvcrt.open_osfhandle(ours, 0), "rb") as requests:
        for request in requests:
            name, *arguments = literal_eval(request.decode())
            os.write(requests.fileno(), b"%a\n" % (getattr(agent, name)(*arguments),))


if __name__ == "__main__":
    _serve(int(sys.argv[1]), int(sys.argv[2]))
