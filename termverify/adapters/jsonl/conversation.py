"""Reads a child's messages by a deadline, in bounded memory, and only in their turn."""

import time
from typing import Literal

from termverify.adapters.jsonl.child import Child
from termverify.adapters.jsonl.messages import decode_message
from termverify.transcript.jsonlines import MIB, FormatError, check_length
from termverify.transcript.model import Aborted, Diagnostic
from termverify.transcript.observation import Json
from termverify.transcript.payloads import Payload, to_diagnostic

MAX_DIAGNOSTICS = 100
_MAX_DIAGNOSTIC_BYTES = 32 * MIB
_LONGEST_QUOTED_LINE = 2000
_ENDS = ("run.finished", "run.failed")
Turn = Literal["hello", "input", "idle", "finished"]
# What a child may send in each turn, and when that is.
_TURNS: dict[Turn, tuple[tuple[str, ...], str]] = {
    "hello": (
        ("diagnostic", "session.ready", "session.unsupported", "session.failed"),
        "in answer to session.hello",
    ),
    "input": (("diagnostic", "observation", *_ENDS), "in answer to an input"),
    "idle": (("diagnostic", *_ENDS), "with no input to answer"),
    "finished": ((), "after run.finished"),
}


class PeerError(Exception):
    """The child broke the protocol, or ran out of time."""

    def __init__(self, code: str, message: str, **details: Json) -> None:
        super().__init__(message)
        self.failed = Aborted(code, message, details)


class Conversation:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._diagnostics: list[Diagnostic] = []
        self._diagnostic_bytes = 0

    def take_diagnostics(self) -> tuple[Diagnostic, ...]:
        taken = tuple(self._diagnostics)
        self._diagnostics, self._diagnostic_bytes = [], 0
        return taken

    def receive(self, turn: Turn, deadline: float) -> tuple[str, Payload] | None:
        """Return the next message that is no diagnostic, or None once the child is gone."""
        pause = 0.0001
        while not (message := self.arrived(turn)):
            if self._child.is_silent and self._child.exit():
                if self._child.received:
                    raise self._malformed(FormatError("has no line feed"), self._child.received)
                return None
            left = deadline - time.monotonic()
            if left <= 0:
                raise self._timeout(turn)
            # Pipes close a moment before the exit can be collected, and nothing announces that.
            self._child.pump(min(left, pause) if self._child.is_silent else left)
            pause = min(pause * 1.5, 0.01) if self._child.is_silent else pause
        return message

    def arrived(self, turn: Turn) -> tuple[str, Payload] | None:
        """Return a message that has been read already, collecting the diagnostics before it."""
        received, (allowed, when) = self._child.received, _TURNS[turn]
        line = b""
        try:
            while (end := received.find(b"\n")) >= 0:
                line = bytes(received[:end])
                del received[: end + 1]
                kind, payload = decode_message(line)
                if kind not in allowed:
                    raise PeerError("peer-lifecycle", f"the subject sent {kind} {when}")
                if kind != "diagnostic":
                    return kind, payload
                self._collect(to_diagnostic(payload), len(line))
            line = b""
            check_length(len(received))
        except FormatError as error:
            raise self._malformed(error, line) from None
        return None

    def _collect(self, diagnostic: Diagnostic, size: int) -> None:
        self._diagnostic_bytes += size
        if (
            len(self._diagnostics) == MAX_DIAGNOSTICS
            or self._diagnostic_bytes > _MAX_DIAGNOSTIC_BYTES
        ):
            limit = f"{MAX_DIAGNOSTICS} diagnostics, or 32 MiB of them,"
            raise PeerError("peer-lifecycle", f"the subject sent more than {limit} in one epoch")
        self._diagnostics.append(diagnostic)

    def _malformed(self, error: FormatError, line: bytes | bytearray) -> PeerError:
        # A line is quoted whole or not at all, since a part of a secret would not be recognised.
        quoted = (
            {"line": line.decode(errors="replace")} if 0 < len(line) <= _LONGEST_QUOTED_LINE else {}
        )
        return PeerError("peer-malformed", f"the subject's message is malformed: {error}", **quoted)

    def _timeout(self, turn: Turn) -> PeerError:
        child = self._child
        if exit := child.exit():
            what = f"ended with {exit}, but a process that it left behind holds its pipes"
        elif child.is_sending or (turn == "input" and child.has_unread_input):
            what = "did not read its input"
        elif child.is_silent:
            what = "closed its output, but did not exit"
        elif turn in ("idle", "finished"):
            what = "did not exit"
        elif child.received:
            what = "did not end its message with a line feed"
        else:
            asked = "session.hello" if turn == "hello" else "the input"
            what = f"did not answer {asked}; does it flush stdout?"
        code = "handshake-timeout" if turn == "hello" else "epoch-timeout"
        during = "write" if child.is_sending else "read"
        return PeerError(code, f"at the deadline, the subject {what}", during=during)
