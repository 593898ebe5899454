"""What the adapters share whose subjects answer each input themselves."""

from termverify.transcript.inputs import Clipboard, Input, Mouse, Paste, Signal, Text

_TAIL_BYTES = 4096


def refusal_of(planned: Input, adapter: str) -> str | None:
    if isinstance(planned, Mouse | Signal | Clipboard):
        return f"the {adapter} adapter takes no {planned.kind} input; use `adapter: terminal`"
    return None


def as_sent(sent: Input) -> Input:
    """Without a terminal, nothing tells a paste from typing."""
    return Text(sent.text) if isinstance(sent, Paste) else sent


class Tail:
    """The end of a stream that may never stop."""

    def __init__(self) -> None:
        self._data = b""

    def add(self, data: bytes) -> None:
        self._data = (self._data + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def __str__(self) -> str:
        text = self._data.decode(errors="replace")
        if len(self._data) == _TAIL_BYTES:
            # The cut may have split a secret, whose remainder could no longer be recognised.
            text = "…\n" + (text.partition("\n")[2] or text)
        return text.rstrip()
