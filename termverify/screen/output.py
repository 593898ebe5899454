"""The text that a program printed, whatever became of it on the screen."""

import re

from termverify.transcript.observation import Excerpt

LIMIT = 16 * 1024 * 1024
_DROPPED = [chr(code) for code in (*range(0x20), 0x7F) if chr(code) not in "\t\n\r"]
_DROPPED_BEYOND_ASCII = _DROPPED + [chr(code) for code in range(0x80, 0xA0)]


class Output:
    """Collects pieces as they were printed, and tidies them only when somebody reads."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        """Append here, and call `gather` before long."""
        self.clear()

    def clear(self) -> None:
        self.pieces.clear()
        self._raw: list[str] = []
        self._raw_size = 0
        self._excerpt = Excerpt("")
        self._after_return = False

    def gather(self) -> None:
        """Bound the memory that the pieces take."""
        if self.pieces:
            self._raw.append("".join(self.pieces))
            self.pieces.clear()
            self._raw_size += len(self._raw[-1])
            if self._raw_size > LIMIT:
                self.read()

    def read(self) -> Excerpt:
        self.gather()
        if self._raw:
            text, cut = self._excerpt[:2]
            added = self._tidy("".join(self._raw))
            # With no other reference to it, CPython grows a string in place instead of copying it.
            self._excerpt = Excerpt("")
            text += added
            self._raw, self._raw_size = [], 0
            self._excerpt = Excerpt(text[-LIMIT:], cut or len(text) > LIMIT)
        return self._excerpt

    def _tidy(self, text: str) -> str:
        # One search for each control is many times faster than one pattern for them all.
        for control in _DROPPED if text.isascii() else _DROPPED_BEYOND_ASCII:
            if control in text:
                text = text.replace(control, "")
        if self._after_return:
            text = "\r" + text
        # What a final CR means depends on what follows it.
        self._after_return = text.endswith("\r")
        text = text.rstrip("\r").replace("\r\n", "\n")
        if "\r" not in text:
            return text
        if self._excerpt.text[-1:] in ("", "\n"):
            text = text.lstrip("\r")
        text = re.sub("\r\r+", "\r", text)
        return text.replace("\r\n", "\n").replace("\n\r", "\n").replace("\r", "\n")
