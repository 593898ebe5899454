"""A person at the keyboard, and the program in the surroundings that a run will give it."""

import time
from collections import deque

from termverify.adapters.contract import Until
from termverify.adapters.terminal.adapter import TerminalAdapter
from termverify.adapters.terminal.readiness import interrupts
from termverify.errors import InputError, RunError
from termverify.launch import Launch
from termverify.record.console import UserTerminal
from termverify.record.files import added_lines, text_files
from termverify.record.keyboard import LINE_FEED, Keyboard
from termverify.record.moments import Moment, View, view_of
from termverify.sandbox.workspace import Workspace
from termverify.transcript.inputs import ENTER, ESCAPE, Input, Key, Paste, Resize

FINISH = Key(("Control", "]"))
"""Pressed twice, it ends the recording. Once, it is the program's."""
_TICK_SECONDS = 0.01
_ESCAPE_SECONDS = 0.03
_ECHO_SECONDS = 0.05
_PATIENCE_SECONDS = 3.0
_IN_FULL = Until(1.0, output=True, styles=True)


class LiveAdapter(TerminalAdapter):
    """Sends inputs as a run does, each once the last has been dealt with, and notes their effects.

    Keys that arrive in a burst are thereby recorded just as if they had been pressed one by one.
    """

    def __init__(self, launch: Launch, workspace: Workspace, user: UserTerminal) -> None:
        super().__init__(launch._replace(ready="auto"), workspace, None)
        self.moments: list[Moment] = []
        self._user = user
        self._keyboard = Keyboard()
        self._queue: deque[Input] = deque()
        self._sent_at = self._heard_at = self._typed_at = 0.0
        self._never_rests = False
        self._first_files: dict[str, str] = {}
        self._link.listener = self._show

    def launch(self) -> None:
        for receipt in self.negotiate():
            if receipt.tier is None:
                raise RunError(f"{receipt.constraint}: {receipt.mechanism}")
        self._sandbox.run_setup()
        self._first_files = text_files(self._root)
        self._sent_at = time.monotonic()
        self._pty.spawn(self._launch, self._sandbox, self._root)
        self._readiness = self._choose_readiness(self._sent_at)
        self.moments.append(Moment(None))

    def converse(self) -> None:
        """Go on until the program exits, the user finishes, or we are interrupted."""
        finished = False
        try:
            while self._pty.exit() is None and not (finished or self._user.interrupted):
                self._listen()
                if not self._queue:
                    self._link.pump(_TICK_SECONDS)
                elif (sent := self._queue.popleft()) == FINISH == self.moments[-1].sent:
                    finished = True
                else:
                    self._pass_on(sent)
        finally:
            if finished:
                self.moments.pop()
            else:
                self._close_moment()

    def _show(self, data: bytes) -> None:
        self._heard_at = time.monotonic()
        self._user.show(data)

    def _listen(self) -> None:
        size = self._user.size()
        if size and not self._queue and size != (self._terminal.columns, self._terminal.rows):
            self._queue.append(Resize(*size))
        if data := self._user.read(0):
            self._typed_at = time.monotonic()
        if data or time.monotonic() > self._typed_at + _ESCAPE_SECONDS:
            self._queue += self._keyboard.feed(data)

    def _pass_on(self, sent: Input) -> None:
        self._await_reaction(sent)
        if self._pty.exit() is not None:
            return
        mode = self._pty.line_mode()
        cooked, echo = (mode.cooked, mode.echo) if mode else (False, False)
        if cooked and sent == LINE_FEED:
            sent = ENTER
        if isinstance(sent, Paste) and not self._terminal.bracketed_paste:
            # The program reads such a paste as typing, and any line of it may answer a prompt.
            first = sent.text.partition("\n")[0] or "\n"
            sent, rest = Paste(first), sent.text[len(first) :]
            self._queue.extendleft([Paste(rest)] if rest else [])
        before = self._close_moment()
        sent_at = time.monotonic()
        try:
            self._send(sent, sent_at + self._launch.timeout)
        except InputError:
            self._user.ring()
        else:
            self._sent_at = sent_at
            self.moments.append(Moment(sent, before, before, cooked, echo))

    def _await_reaction(self, coming: Input) -> None:
        assert self._readiness is not None
        brief = self._never_rests or self.moments[-1].sent == ESCAPE
        deadline = self._sent_at + (_ECHO_SECONDS if brief else _PATIENCE_SECONDS)
        if interrupts(coming):
            deadline = min(deadline, self._sent_at + self._launch.horizon)
        self._never_rests = self._readiness.before_input(coming, deadline) == "busy"
        # Some programs paint on a timer, a frame after they have read the key.
        while self._heard_at < self._sent_at > time.monotonic() - _ECHO_SECONDS:
            self._link.pump(_TICK_SECONDS)

    def _close_moment(self) -> View:
        self._link.pump(0)
        ended = self._pty.exit() is not None
        seen = self._outcome("exited", _IN_FULL).observation if ended else self._observe(_IN_FULL)
        assert seen is not None
        view = view_of(seen)._replace(
            alternate=self._terminal.alternate_screen, prompt=self._terminal.cursor_line()
        )
        if ended:
            view = view._replace(files=added_lines(self._first_files, text_files(self._root)))
        seconds = max(0.0, self._heard_at - self._sent_at)
        self.moments[-1] = self.moments[-1]._replace(after=view, seconds=seconds)
        return view
