"""Keys in the kitty keyboard protocol."""

from termverify.screen.keys import (
    FUNCTION_KEYS,
    SHIFT,
    character_of,
    function_key,
    shifted,
    unshifted,
)
from termverify.screen.modes import KITTY_ALL_KEYS, KITTY_ALTERNATES, KITTY_EVENTS, KITTY_TEXT

_RELEASE = 3
_F3 = (13, "~")  # its usual final byte would make it a cursor position report
_TYPED_KEYS = {"\n": "\r", "\r": "\r", "\t": "\t", "\x7f": "\x7f"}


def encode_key(base: str, modifiers: int, flags: int) -> str:
    """Return a key's press, and its release if the program asked for those."""
    if base in FUNCTION_KEYS:
        number, final = _F3 if base == "F3" else FUNCTION_KEYS[base]
        press = function_key(number, str(modifiers + 1) if modifiers else "", final)
        release = function_key(number, f"{modifiers + 1}:{_RELEASE}", final)
        return press + release if flags & KITTY_EVENTS else press
    character = character_of(base)
    if not modifiers and character != "\x1b" and not flags & KITTY_ALL_KEYS:
        return character
    return _character_key(character, modifiers, flags)


def encode_text(text: str, flags: int) -> str:
    """Return text as one key for each character. Other controls stand for raw bytes, and stay."""
    return "".join(
        _character_key(_TYPED_KEYS.get(character, character), 0, flags)
        if character >= " " or character in _TYPED_KEYS
        else character
        for character in text.replace("\r\n", "\r")
    )


def _character_key(character: str, modifiers: int, flags: int) -> str:
    key = character
    # A capital is always Shift and its letter. A program can tell which sign Shift makes of a key
    # only if it is told that too; otherwise the sign is sent as a key of its own.
    told = flags & KITTY_ALTERNATES or (flags & KITTY_TEXT and not modifiers)
    if unshifted(character) != character and (character.isalpha() or told):
        key, modifiers = unshifted(character), modifiers | SHIFT
    typed = shifted(key) if modifiers & SHIFT else key
    code = str(ord(key))
    if flags & KITTY_ALTERNATES and typed != key:
        code += f":{ord(typed)}"
    fields = [code, str(modifiers + 1) if modifiers else ""]
    if flags & KITTY_TEXT and not modifiers & ~SHIFT and typed >= " " and typed != "\x7f":
        fields.append(str(ord(typed)))
    press = f"\x1b[{';'.join(fields).rstrip(';')}u"
    # Enter, Tab and Backspace have no release, unless every key is reported.
    if flags & KITTY_EVENTS and (flags & KITTY_ALL_KEYS or key not in _TYPED_KEYS):
        return press + f"\x1b[{code};{modifiers + 1}:{_RELEASE}u"
    return press
