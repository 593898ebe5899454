"""A Windows pseudoconsole, with the agent in it that starts the program."""

import os
import re
import sys
import time
from ast import literal_eval
from typing import Any

from termverify.errors import InputError, RunError
from termverify.screen.terminal import Terminal
from termverify.system.process import Invocation, LineMode
from termverify.system.windows import pipes
from termverify.system.windows.job import JobObject
from termverify.system.windows.winpty_threads import ThreadedPty

if sys.platform != "win32":
    raise ImportError("this module needs Windows")

_AGENT = os.path.join(os.path.dirname(__file__), "console_agent.py")
_LINE_INPUT, _ECHO_INPUT = 0x2, 0x4
_PATIENCE = 30.0
_SILENCE_THAT_ENDS_A_FLUSH = 2.0
# ConPTY asks for keys in a format of its own, but goes on taking xterm's if they never come.
_WIN32_INPUT_MODE = b"\x1b[?9001h"
# The end of the console's first frame, and the emptying of its title.
_REST_OF_PREAMBLE = re.compile(
    rb"(?:\x07|\x1b\\|\x1b\[\?25l(?=.*\x1b\[\?25h)|\x1b\[\?25h|\x1b\]0;)*"
)


class ConPty:
    def __init__(self, columns: int, rows: int, job: JobObject) -> None:
        self._channel = pipes.Pipe()
        self._has_printed = False
        self._unread = b""
        self._greeter: Terminal | None = Terminal(columns, rows)
        """Answers the questions that ConPTY asks, and waits on, before it runs anything."""
        # A virtual environment's python.exe only starts this one, as a further process.
        python = getattr(sys, "_base_executable", sys.executable)
        command = [python, "-I", "-S", _AGENT, str(os.getpid()), str(self._channel.theirs)]
        self._console, self._is_open = ThreadedPty(command, columns, rows), True
        try:
            self.agent_pid: int = self._ask("pid")
            if not self.agent_pid:
                shown = "\n".join(self._greeter.frame(False).unwrapped()).strip()
                raise RunError(f"cannot start {python} in a pseudoconsole\n{shown}".rstrip())
            self._channel.handed_over()
            job.adopt(self.agent_pid)
            self.flush()
        except BaseException:
            self.close()
            raise
        self._greeter, self._unread = None, b""

    def start(self, line: str, invocation: Invocation) -> int:
        """Return the program's pid. Raises OSError."""
        environment = dict(invocation.environment)
        started = self._ask("start", line, invocation.folder, environment, invocation.stdin)
        if started is None:
            raise OSError(0, "the agent in its pseudoconsole did not answer")
        if not isinstance(started, int):
            raise OSError(0, started[1], None, started[0])
        return started

    @property
    def has_output(self) -> bool:
        return bool(self._unread) or self._console.has_output

    @property
    def lost_input(self) -> str:
        return self._console.lost_input

    def event(self) -> int | None:
        """Return what to wait on for more output, or for an input to have been written."""
        return self._console.moved if self._is_open else None

    def read(self) -> bytes:
        data, self._unread = self._unread + self._console.read(), b""
        # To the adapter, the first output means that the program has started.
        if not self._has_printed and _REST_OF_PREAMBLE.fullmatch(data):
            return b""
        self._has_printed = True
        return data.replace(_WIN32_INPUT_MODE, b"")

    def write(self, data: memoryview) -> int:
        if self._console.is_writing or not self._is_open:
            return 0
        try:
            text = str(data, "utf-8")
        except UnicodeDecodeError:
            raise InputError("a pseudoconsole takes only UTF-8, and this input is not") from None
        # A line feed ends a cooked line on other systems, but here only Enter does.
        if "\n" in text and (mode := self.line_mode()) and mode.cooked:
            text = text.replace("\n", "\r")
        self._console.write(text)
        return len(data)

    def resize(self, columns: int, rows: int) -> None:
        self._console.resize(columns, rows)

    def has_unread_input(self) -> bool:
        return False

    def send_break(self) -> None:
        self._ask("send_break")

    def line_mode(self) -> LineMode | None:
        mode = self._ask("mode")
        if mode is None:
            return None
        cooked, echo = bool(mode & _LINE_INPUT), bool(mode & _ECHO_INPUT)
        return LineMode(cooked, echo, sys.maxsize, line_ends=b"\r\n\x03")

    def _ask(self, *request: object) -> Any:
        """Return the agent's answer; None if it is gone."""
        if not self._is_open or self._channel.is_closed:
            return None
        self._channel.write(b"%a\n" % (request,))
        answer, deadline = b"", time.monotonic() + _PATIENCE
        while not (answer := answer + self._channel.read()).endswith(b"\n"):
            if self._channel.is_closed or not self._console.is_alive or time.monotonic() > deadline:
                # A late answer would pass for that to the next request.
                self._channel.is_closed = True
                return None
            if event := self._channel.read_event():
                pipes.wait_for_any([event], 0.005)
            self._collect()
        return literal_eval(answer.decode())

    def flush(self) -> None:
        """Take in all that has been printed so far.

        ConPTY paints in its own time, and nothing says that it is done. But it paints the title
        last, so a token in the title follows all earlier text, and moves no cell.
        """
        token = b"{%s}" % os.urandom(8).hex().encode()
        self._ask("extend_title", token.decode())
        deadline = time.monotonic() + _PATIENCE
        while self._is_open and token not in self._unread and time.monotonic() < deadline:
            if not self._console.wait(_SILENCE_THAT_ENDS_A_FLUSH):
                break
            self._collect()
        self._unread = self._unread.replace(token, b"")

    def _collect(self) -> None:
        data = self._console.read()
        self._unread += data
        if self._greeter and (replies := self._greeter.feed(data)):
            self._console.write(replies.decode())

    def close(self) -> None:
        self._channel.close()
        if self._is_open:
            self._is_open = False
            self._console.close()
