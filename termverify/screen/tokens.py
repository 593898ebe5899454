"""Finds escape sequences in text, by the rules of DEC's parser."""

import codecs
import re

LONGEST = 600
"""Characters in a control sequence. Python may refuse to read a number of over 640 digits."""
LONGEST_STRING = 4096
LONGEST_COPY = 1024 * 1024
"""Characters in a request to set the clipboard, which holds whole files."""
COPY = "\x1b]52;"

STRING_OPENERS = ("]", "P", "X", "^", "_")
CANCELS = ("\x18", "\x1a")

# Inside a sequence, controls other than CAN, SUB and ESC take effect and the sequence goes on.
_CONTROLS = r"\x00-\x17\x19\x1c-\x1f\x7f"
# Every ending is optional: a sequence that is broken off is consumed too. A string stops before
# the ESC of its terminator, which is then a sequence of its own.
_split = re.compile(
    rf"(\x1b[{_CONTROLS}]*+(?:"
    rf"\[[ -?{_CONTROLS}]*+[@-~]?"
    r"|\][^\x07\x18\x1a\x1b]*+[^\x1b]?"
    r"|[PX^_][^\x18\x1a\x1b]*+[^\x1b]?"
    rf"|[ -/{_CONTROLS}]*+[0-~]?))"
).split

_EMBEDDED = "".join(chr(code) for code in (*range(0x18), 0x19, *range(0x1C, 0x20), 0x7F))


class Tokenizer:
    """Cuts a stream into text and whole sequences, however it was cut into reads."""

    def __init__(self) -> None:
        self._partial_character = b""
        self._partial_sequence = ""

    def split(self, data: bytes) -> list[str]:
        """Return text and sequences in turn, starting and ending with text that may be empty."""
        data = self._partial_character + data
        text, used = codecs.utf_8_decode(data, "replace", False)
        self._partial_character = data[used:]
        text, self._partial_sequence = self._partial_sequence + text, ""
        if "\x1b" not in text:
            return [text]
        parts = _split(text)
        if not parts[-1]:
            controls, last = separate_controls(parts[-2])
            if not is_finished(last):
                # One character over the limit is enough to have it refused when it ends.
                self._partial_sequence = last[: longest_string(last) + 1]
                parts[-3:] = [parts[-3] + controls]
        return parts


def longest_string(sequence: str) -> int:
    return LONGEST_COPY if sequence.startswith(COPY) else LONGEST_STRING


def separate_controls(sequence: str) -> tuple[str, str]:
    """Return the controls that interrupted a sequence, and the sequence without them."""
    rest = sequence[1:]
    if rest.isprintable():
        return "", sequence
    body = rest.lstrip(_EMBEDDED)
    if body.startswith(STRING_OPENERS):
        return rest[: len(rest) - len(body)], "\x1b" + body
    controls = "".join(character for character in rest if character in _EMBEDDED)
    return controls, "\x1b" + "".join(filter(str.isprintable, rest))


def is_finished(sequence: str) -> bool:
    """Whether a sequence, free of embedded controls, has its last character."""
    opener, last = sequence[1:2], sequence[-1]
    if opener == "[":
        return len(sequence) > 2 and last >= "@"
    if opener in STRING_OPENERS:
        return last in CANCELS or (last == "\a" and opener == "]")
    return last >= "0"


def without_payload(sequence: str) -> str:
    """Return what names a sequence. A string's text may be a secret, so it is left out."""
    if sequence[1:2] == "]":
        return sequence.removesuffix(sequence[2:].lstrip("0123456789"))
    return sequence[:3] if sequence[1:2] in STRING_OPENERS else sequence
