"""A program on a Windows pseudoconsole, started by the launcher that runs there."""

import os
import re
import sys
import time
from ast import literal_eval
from typing import Any

from termverify.adapters.terminal.binding import LineMode
from termverify.adapters.terminal.pseudoconsole import Pseudoconsole
from termverify.errors import InputError, RunError
from termverify.launch import Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.screen.terminal import Terminal
from termverify.system.windows import pipes
from termverify.system.windows.program import Program, start_failure
from termverify.transcript.inputs import Input, Signal
from termverify.transcript.model import Finished
from termverify.transcript.observation import Exit

if sys.platform != "win32":
    raise ImportError("only Windows has pseudoconsoles")

_LAUNCHER = os.path.join(os.path.dirname(__file__), "launcher.py")
_LINE_INPUT, _ECHO_INPUT = 0x2, 0x4
_LEAST_PATIENCE = 10.0
_SILENCE_THAT_ENDS_A_FLUSH = 2.0
# ConPTY asks for keys in a format of its own, but goes on taking xterm's if they never come.
_WIN32_INPUT_MODE = b"\x1b[?9001h"
# The end of the console's first frame, and the emptying of its title.
_REST_OF_PREAMBLE = re.compile(
    rb"(?:\x07|\x1b\\|\x1b\[\?25l(?=.*\x1b\[\?25h)|\x1b\[\?25h|\x1b\]0;)*"
)
_NO_SIGNALS = "Windows has no signals; use `press: Ctrl+C` or `stop: true`"


class ConPty:
    _console: Pseudoconsole

    def __init__(self) -> None:
        self._channel = pipes.Pipe()
        self._program: Program | None = None
        self._patience = _LEAST_PATIENCE
        self._is_open = self._is_flushed = self._has_printed = False
        self._greeter: Terminal | None = None
        """Answers the questions that ConPTY asks, and waits on, before it runs anything."""
        self._unread = b""

    def refusal(self, planned: Input) -> str | None:
        return _NO_SIGNALS if isinstance(planned, Signal) else None

    def spawn(self, launch: Launch, sandbox: Sandbox, root: str) -> None:
        line = sandbox.command_line()
        stdin = None if launch.stdin is None else launch.stdin.encode("utf-8", "surrogateescape")
        self._patience = max(launch.timeout, _LEAST_PATIENCE)
        try:
            self._open(launch.constraints.columns, launch.constraints.rows, sandbox)
            started = self._ask("start", line, root, sandbox.environment, stdin)
            if started is None:
                raise RunError("cannot start the program: its launcher did not answer")
            if not isinstance(started, int):
                raise OSError(0, started[1], None, started[0])
            self._program = Program(started, sandbox.job)
        except OSError as error:
            raise RunError(start_failure(sandbox.command()[0], error)) from None

    def wait(self, seconds: float, writing: bool) -> bool:
        if self._console.lost_input and self.exit() is None:
            raise RunError(f"the pseudoconsole did not take an input: {self._console.lost_input}")
        return bool(self._unread) or self._console.wait(seconds, writing)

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

    def signal(self, name: str) -> None:
        raise InputError(_NO_SIGNALS)

    def ask_to_stop(self, attempt: int) -> bool:
        if attempt == 0:
            self._ask("send_break")
        elif attempt == 1:
            # Shells ignore a break, but not the closing of their console.
            self._flush()
            self._hang_up()
        return attempt < 2

    def line_mode(self) -> LineMode | None:
        mode = self._ask("mode")
        if mode is None:
            return None
        cooked, echo = bool(mode & _LINE_INPUT), bool(mode & _ECHO_INPUT)
        return LineMode(cooked, echo, sys.maxsize, line_ends=b"\r\n\x03")

    def pids(self) -> list[int]:
        return self._program.job.pids() if self._program else []

    def exit(self) -> Exit | None:
        ended = self._program.exit() if self._program else None
        if ended is not None and not self._is_flushed:
            self._is_flushed = True
            self._flush()
        return ended

    def close(self) -> Finished | None:
        program, self._program = self._program, None
        try:
            # First, or the program would race to exit at the closing of its console.
            return program.end() if program else None
        finally:
            self._hang_up()

    def _open(self, columns: int, rows: int, sandbox: Sandbox) -> None:
        # A virtual environment's python.exe only starts this one, as a further process.
        python = getattr(sys, "_base_executable", sys.executable)
        command = [python, "-I", "-S", _LAUNCHER, str(os.getpid()), str(self._channel.theirs)]
        self._console, self._is_open = Pseudoconsole(command, columns, rows), True
        self._greeter = Terminal(columns, rows)
        launcher = self._ask("pid")
        if launcher is None:
            shown = "\n".join(self._greeter.frame(False).unwrapped()).strip()
            raise RunError(f"cannot start {python} in a pseudoconsole\n{shown}".rstrip())
        self._channel.handed_over()
        sandbox.job.adopt(launcher)
        self._flush()
        self._greeter, self._unread = None, b""

    def _ask(self, *request: object) -> Any:
        """Return the launcher's answer; None if it is gone."""
        if not self._is_open or self._channel.is_broken:
            return None
        self._channel.write(b"%a\n" % (request,))
        answer, deadline = b"", time.monotonic() + self._patience
        while not (answer := answer + self._channel.read()).endswith(b"\n"):
            if self._channel.is_broken or not self._console.is_alive or time.monotonic() > deadline:
                # A late answer would pass for that to the next request.
                self._channel.is_broken = True
                return None
            pipes.wait([self._channel], [], 0.005)
            self._collect()
        return literal_eval(answer.decode())

    def _flush(self) -> None:
        """Take in all that has been printed so far.

        ConPTY paints in its own time, and nothing says that it is done. But it paints the title
        last, so a token in the title follows all earlier text, and moves no cell.
        """
        token = b"{%s}" % os.urandom(8).hex().encode()
        self._ask("extend_title", token.decode())
        deadline = time.monotonic() + self._patience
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

    def _hang_up(self) -> None:
        self._channel.close()
        if self._is_open:
            self._is_open = False
            self._console.close()
