"""The bytes from the user's terminal, read as inputs."""

import codecs
import re
from itertools import combinations

from termverify.screen.keyboard import FUNCTION_KEYS, PASTE_END, PASTE_START, encode_key
from termverify.screen.modes import Modes
from termverify.transcript.inputs import (
    ENTER,
    ESCAPE,
    MODIFIERS,
    Input,
    Key,
    Mouse,
    MouseButton,
    Paste,
    Text,
)

LINE_FEED = Key(("Control", "j"))
BACKSPACE = Key(("Backspace",))
TAB = Key(("Tab",))

_SEQUENCE = re.compile(r"\x1b(?:\[\[[A-E]|\[[0-?]*[ -/]*[@-~]|O[A-DFHPQRS])")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*|O)?\Z")
_MOUSE = re.compile(r"\x1b\[<(\d{1,4});(\d{1,4});(\d{1,4})([Mm])")
_BUTTONS: dict[int, MouseButton] = {0: "left", 1: "middle", 2: "right"}
_MOUSE_MODIFIERS = {"Control": 16, "Alt": 8, "Shift": 4}
_MOTION = 32
_WHEEL = {64: -1, 65: 1}


def _known_keys() -> dict[str, Key]:
    chords: list[tuple[str, ...]] = [("Control", key) for key in "abcdefghijklmnopqrstuvwxyz\\]^_"]
    # These come later, so that Tab is not named Ctrl+I.
    chords += [("Control", "Space"), ("Shift", "Tab"), TAB.keys, ENTER.keys, BACKSPACE.keys]
    held = [held for count in range(5) for held in combinations(MODIFIERS, count)]
    chords += [(*modifiers, base) for modifiers in held for base in FUNCTION_KEYS]
    keys = {encode_key(chord, Modes()).decode(): Key(chord) for chord in chords}
    # What tmux, rxvt and the Linux console send in place of xterm's sequences.
    others = {"[1~": "Home", "[7~": "Home", "[4~": "End", "[8~": "End"}
    others |= {f"[{10 + number}~": f"F{number}" for number in range(1, 5)}
    others |= {f"[[{final}": f"F{number}" for number, final in enumerate("ABCDE", 1)}
    others |= {f"O{final}": base for base, (_, final) in FUNCTION_KEYS.items() if final != "~"}
    return keys | {"\x1b" + tail: Key((base,)) for tail, base in others.items()}


_KEYS = _known_keys()


class KeyDecoder:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""

    def feed(self, data: bytes) -> list[Input]:
        """Take what one read gave. No data means a pause, which makes a held ESC the Escape key."""
        text, self._held = self._held + self._decoder.decode(data), ""
        found: list[Input] = []
        at = 0
        while at < len(text):
            if text.startswith(PASTE_START, at):
                end = text.find(PASTE_END, at)
                if end < 0:
                    break
                pasted = re.sub("\r\n?", "\n", text[at + len(PASTE_START) : end])
                found += [Paste(pasted)] if pasted else []
                at = end + len(PASTE_END)
            elif data and _UNFINISHED.match(text, at):
                break
            else:
                inputs, at = _next_inputs(text, at)
                found += inputs
        self._held = text[at:]
        return found


def _next_inputs(text: str, at: int) -> tuple[list[Input], int]:
    if match := _SEQUENCE.match(text, at):
        return [_KEYS[match[0]]] if match[0] in _KEYS else _mouse(match[0]), match.end()
    if text[at] == "\x1b":
        # A person's Alt chord arrives alone. Within a burst, Escape and a key are likelier.
        alone = text[at + 2 : at + 3] in ("", "\x1b")
        chord = _with_alt(text[at + 1 : at + 2]) if alone else None
        return ([chord], at + 2) if chord else ([ESCAPE], at + 1)
    if text.startswith("\r\n", at):
        return [ENTER], at + 2
    if text[at] == "\n" and text.strip("\n"):
        # Nobody presses Ctrl+J in the same instant as another key: this is text with line ends.
        return [ENTER], at + 1
    return [_KEYS.get(text[at], Text(text[at]))], at + 1


def _with_alt(character: str) -> Key | None:
    if character in _KEYS:
        *held, base = _KEYS[character].keys
        return Key((*held, "Alt", base))
    if not " " <= character <= "~":
        return None
    if character.isupper():
        return Key(("Alt", "Shift", character.lower()))
    return Key(("Alt", "Space" if character == " " else character))


def _mouse(sequence: str) -> list[Input]:
    """Other sequences, and motion with no button down, are left out."""
    if not (match := _MOUSE.fullmatch(sequence)):
        return []
    code, column, row = int(match[1]), int(match[2]) - 1, int(match[3]) - 1
    held = tuple(name for name, bit in _MOUSE_MODIFIERS.items() if code & bit)
    code &= ~sum(_MOUSE_MODIFIERS.values())
    if code in _WHEEL:
        return [Mouse("scroll", column, row, delta=_WHEEL[code])]
    if not (button := _BUTTONS.get(code & ~_MOTION)):
        return []
    press = Mouse("press", column, row, button, modifiers=held)
    if code & _MOTION:
        return [press._replace(action="move")]
    return [press if match[4] == "M" else press._replace(action="release")]
