"""Keys, text and pastes as the bytes that a terminal sends for them."""

from termverify.errors import InputError
from termverify.screen import kitty
from termverify.screen.keys import (
    ALT,
    CONTROL,
    FUNCTION_KEYS,
    META,
    SHIFT,
    character_of,
    function_key,
    modifier_bits,
    shifted,
)
from termverify.screen.modes import (
    APPLICATION_CURSOR,
    BACKSPACE_SENDS_BS,
    BRACKETED_PASTE,
    KITTY_ALL_KEYS,
    KITTY_DISAMBIGUATE,
    KITTY_EVENTS,
    NEWLINE,
    Modes,
)
from termverify.transcript.inputs import chord_name

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
# Only the chords by which these characters are known: Ctrl+3 would be Escape, and Ctrl+8 Backspace.
_CONTROL_CHARACTERS = {
    **{key: chr(ord(key) & 0x1F) for key in "abcdefghijklmnopqrstuvwxyz@[\\]^_ "},
    "/": "\x1f",
    "?": "\x7f",
}


def encode_key(keys: tuple[str, ...], modes: Modes) -> bytes:
    """Return the bytes of a chord. It is refused if they would be those of another key."""
    modifiers, base = modifier_bits(keys[:-1]), keys[-1]
    if modes.kitty_flags & (KITTY_DISAMBIGUATE | KITTY_EVENTS | KITTY_ALL_KEYS):
        return kitty.encode_key(base, modifiers, modes.kitty_flags).encode()
    if base in FUNCTION_KEYS:
        return _function_key(base, modifiers, modes).encode()
    character = character_of(base)
    plain = _traditional(character, modifiers, modes)
    if _is_modified_other_key(character, modifiers, modes.modify_other_keys, plain):
        code = ord(shifted(character) if modifiers & SHIFT else character)
        return f"\x1b[27;{modifiers + 1};{code}~".encode()
    if plain is None:
        raise InputError(
            f"{chord_name(keys)} cannot be sent: a terminal has no bytes that tell it from "
            "another key, unless the program turns on the kitty keyboard protocol or "
            "modifyOtherKeys, and this one has not"
        )
    return plain.encode()


def _function_key(base: str, modifiers: int, modes: Modes) -> str:
    number, final = FUNCTION_KEYS[base]
    if modifiers:
        return function_key(number, str(modifiers + 1), final)
    if final in "PQRS" or (final != "~" and APPLICATION_CURSOR in modes.private):
        return "\x1bO" + final
    return function_key(number, "", final)


def _is_modified_other_key(character: str, modifiers: int, level: int, plain: str | None) -> bool:
    if not level or not modifiers or (character, modifiers) == ("\t", SHIFT):
        return False
    return plain is None or level >= 2


def _traditional(character: str, modifiers: int, modes: Modes) -> str | None:
    """Return what a chord sends with no keyboard protocol, or None if it has nothing of its own."""
    if modifiers & META:
        return None
    if modifiers & ALT:
        rest = _traditional(character, modifiers & ~ALT, modes)
        return rest and "\x1b" + rest
    if character == "\x7f":
        usual, other = ("\b", "\x7f") if BACKSPACE_SENDS_BS in modes.private else ("\x7f", "\b")
        return {0: usual, CONTROL: other}.get(modifiers)
    if modifiers & SHIFT:
        if (character, modifiers) == ("\t", SHIFT):
            return "\x1b[Z"
        upper = shifted(character)
        if upper == character or (modifiers & CONTROL and character.isalpha()):
            return None
        character = upper
    if modifiers & CONTROL:
        return _CONTROL_CHARACTERS.get(character)
    return "\r\n" if character == "\r" and NEWLINE in modes.ansi else character


def encode_text(text: str, modes: Modes) -> bytes:
    if modes.kitty_flags & KITTY_ALL_KEYS:
        return _utf8(kitty.encode_text(text, modes.kitty_flags))
    return _utf8(text)


def encode_paste(text: str, modes: Modes) -> bytes:
    text = text.replace("\r\n", "\r").replace("\n", "\r")
    if BRACKETED_PASTE not in modes.private:
        return _utf8(text)
    if _PASTE_END in text:
        raise InputError(
            "the text cannot be pasted: it holds ESC [201~, which would end the paste early "
            "and have the rest taken as typed keys; use `type` to send those very bytes"
        )
    return _utf8(_PASTE_START + text + _PASTE_END)


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        code = ord(text[error.start])
        raise InputError(f"U+{code:04X} cannot be sent: it is half of a surrogate pair") from None
