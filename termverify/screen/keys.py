"""The keyboard that every encoding describes: a US layout."""

from termverify.errors import InputError

SHIFT, ALT, CONTROL, META = 1, 2, 4, 8
_MODIFIER_BITS = {"Shift": SHIFT, "Alt": ALT, "Control": CONTROL, "Meta": META}

CHARACTER_KEYS = {"Enter": "\r", "Tab": "\t", "Escape": "\x1b", "Backspace": "\x7f", "Space": " "}
# The number and the final byte of each key's control sequence.
FUNCTION_KEYS = {
    "ArrowUp": (1, "A"),
    "ArrowDown": (1, "B"),
    "ArrowRight": (1, "C"),
    "ArrowLeft": (1, "D"),
    "End": (1, "F"),
    "Home": (1, "H"),
    "Insert": (2, "~"),
    "Delete": (3, "~"),
    "PageUp": (5, "~"),
    "PageDown": (6, "~"),
    **{f"F{key}": (1, final) for key, final in enumerate("PQRS", 1)},
    **{f"F{key}": (number, "~") for key, number in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)},
}
_LOWER = "abcdefghijklmnopqrstuvwxyz`1234567890-=[]\\;',./"
_UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ~!@#$%^&*()_+{}|:"<>?'
_SHIFTED, _UNSHIFTED = str.maketrans(_LOWER, _UPPER), str.maketrans(_UPPER, _LOWER)


def modifier_bits(names: tuple[str, ...]) -> int:
    return sum(_MODIFIER_BITS[name] for name in names)


def character_of(base: str) -> str:
    character = CHARACTER_KEYS.get(base, base)
    if len(character) != 1:
        raise InputError(f"there is no key named {base!r}")
    return character


def shifted(character: str) -> str:
    return character.translate(_SHIFTED)


def unshifted(character: str) -> str:
    return character.translate(_UNSHIFTED)


def function_key(number: int, modifiers: str, final: str) -> str:
    """Return a key's control sequence, leaving out what has its default value."""
    if modifiers:
        return f"\x1b[{number};{modifiers}{final}"
    return f"\x1b[{'' if number == 1 else number}{final}"
