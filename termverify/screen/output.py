"""The text that a program printed, whatever became of it on the screen.

It is kept in two forms. `text` is the characters in the order in which they came. That is not
enough for curses, which turns "enter" into "error" by printing "rror". So a row on which text was
put together with other text is kept too, as it was before and after: what the second has more of
has been printed.
"""

import re

from termverify.transcript.observation import Excerpt, Painted

LIMIT = 16 * 1024 * 1024
_DROPPED = [chr(code) for code in (*range(0x20), 0x7F) if chr(code) not in "\b\t\n\r"]
_DROPPED_BEYOND_ASCII = _DROPPED + [chr(code) for code in range(0x80, 0xA0)]
# Bold is a character struck twice, and underlining is `_` with the character in either order.
_STRUCK_OVER = re.compile(r"([^\x08\t\r\n])\x08(?=\1)|_\x08(?=[^\x08\s])|\+\x08(?=o)")
_UNDERLINE_AFTER = re.compile(r"(?<=[^\x08\s])\x08_")


def readable(printed: str, at_line_start: bool = True) -> str:
    """Drop the controls, but for tabs and line breaks. A CR between two texts is a line break."""
    # One search for each control is many times faster than one pattern for them all.
    for control in _DROPPED if printed.isascii() else _DROPPED_BEYOND_ASCII:
        if control in printed:
            printed = printed.replace(control, "")
    if "\b" in printed:
        printed = _UNDERLINE_AFTER.sub("", _STRUCK_OVER.sub("", printed)).replace("\b", "")
    text = printed.rstrip("\r").replace("\r\n", "\n")
    if "\r" not in text:
        return text
    text = re.sub("\r\r+", "\r", text.lstrip("\r") if at_line_start else text)
    return text.replace("\r\n", "\n").replace("\n\r", "\n").replace("\r", "\n")


class Output:
    """Collects pieces as they were printed, and makes them readable only when somebody reads."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        """Append here, and call `gather` before long."""
        self.clear()

    def clear(self) -> None:
        self.pieces.clear()
        self._raw: list[str] = []
        self._raw_size = 0
        self._settled = ""
        """The readable text up to a point that nothing printed later can alter."""
        self._cut = False
        self._painted: dict[Painted, int] = {}
        """Each row's text before and after, with its number."""
        self._painted_size = 0

    def gather(self) -> None:
        """Bound the memory that the pieces take."""
        if self.pieces:
            self._raw.append("".join(self.pieces))
            self.pieces.clear()
            self._raw_size += len(self._raw[-1])
            if self._raw_size > LIMIT:
                self._settle()

    def add_painted(self, painted: Painted, number: int) -> None:
        if painted not in self._painted:
            self._painted_size += len(painted.was) + len(painted.now)
            if self._painted_size > LIMIT:
                self._painted, self._painted_size, self._cut = {}, 0, True
            self._painted[painted] = number

    def forget_painted(self, number: int, holding: str) -> list[Painted]:
        gone = [
            each for each, row in self._painted.items() if row == number and holding in each.now
        ]
        for each in gone:
            del self._painted[each]
        return gone

    def read(self, more: str, unfinished: Painted | None) -> Excerpt:
        """Return the output as it would be with some more text, and a row painted thus far."""
        self.gather()
        self._settle()
        text = self._settled + self._readable("".join(self._raw) + more)
        painted = tuple(self._painted | {unfinished: 0} if unfinished else self._painted)
        return Excerpt(text[-LIMIT:], self._cut or len(text) > LIMIT, painted)

    def _settle(self) -> None:
        raw = "".join(self._raw)
        # The last line may yet be struck over, or go on after a CR, so it waits unless it is huge.
        end = raw.rfind("\n") + 1
        if len(raw) - end > LIMIT // 2:
            end = len(raw.removesuffix("\r"))
        text = self._settled + self._readable(raw[:end])
        self._settled, self._cut = text[-LIMIT:], self._cut or len(text) > LIMIT
        self._raw, self._raw_size = [raw[end:]], len(raw) - end

    def _readable(self, raw: str) -> str:
        return readable(raw, self._settled[-1:] in ("", "\n"))
