"""What of a program's output is passed on to the user's terminal.

Only drawing is. Our own emulator answers the queries and encodes the keys, as it will in a run.
"""

import re

from termverify.screen import modes
from termverify.screen.tokens import Tokenizer

_DRAWING = re.compile(
    r"\x1b(?:\[[0-9;:]*[@A-MPSTXZ`abdefgmrsu]|\[\?[0-2]?[JK]|\[[0-6]? q|\[4[hl]"
    r"|[78DEHM]|[()][0AB]|#8)"
)
_PRIVATE_MODES = re.compile(r"\x1b\[\?([0-9;]*)([hl])")
_SHOWN_MODES = (modes.ORIGIN, modes.AUTOWRAP, modes.CURSOR_VISIBLE, modes.SAVE_CURSOR)
_ENQUIRY = "\x05"
_MOUSE_ON, _MOUSE_OFF = "\x1b[?1000h\x1b[?1006h", "\x1b[?1000l\x1b[?1006l"
# Setting the margins moves the cursor, so it is saved around that.
_DEFAULTS = "\x1b7\x1b[?6l\x1b[r\x1b8\x1b[?7h\x1b[4l\x1b(B\x0f\x1b[0 q\x1b[0m\x1b[?25h"


class Mirror:
    OPENING = "\x1b[?2004h"
    """Pastes are always bracketed, so that they can be told from typing."""

    def __init__(self) -> None:
        self._tokenizer = Tokenizer()
        self._alternate = False

    def shown(self, data: bytes) -> str:
        parts = self._tokenizer.split(data)
        parts[1::2] = map(self._sequence, parts[1::2])
        return "".join(parts).replace(_ENQUIRY, "")

    def closing(self) -> str:
        """Return what undoes everything that may have been passed on."""
        return self._screen(False) + _MOUSE_OFF + "\x1b[?2004l" + _DEFAULTS

    def _sequence(self, sequence: str) -> str:
        if match := _PRIVATE_MODES.fullmatch(sequence):
            numbers = [int(number) for number in match[1].split(";") if 0 < len(number) < 6]
            return "".join(self._mode(number, match[2]) for number in numbers)
        if sequence == "\x1bc":
            return self._screen(False) + _MOUSE_OFF + _DEFAULTS + "\x1b[H\x1b[2J"
        return sequence if _DRAWING.fullmatch(sequence) else ""

    def _mode(self, number: int, final: str) -> str:
        if number in modes.ALTERNATE_SCREENS:
            return self._screen(final == "h")
        if number in modes.MOUSE_TRACKING:
            return _MOUSE_ON if final == "h" else _MOUSE_OFF
        return f"\x1b[?{number}{final}" if number in _SHOWN_MODES else ""

    def _screen(self, alternate: bool) -> str:
        changes, self._alternate = alternate != self._alternate, alternate
        return f"\x1b[?1049{'h' if alternate else 'l'}" if changes else ""
