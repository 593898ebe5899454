"""A pen is a cell's attributes packed into one integer, so that any SGR sequence is two bit masks.

From the lowest bit: the flags, the foreground, the background, and the bytes of a link's target.
"""

from collections.abc import Iterator
from functools import lru_cache

from termverify.transcript.observation import Color, Style

# By the SGR parameter that sets each: its name in a Style.
_NAMES = {
    1: "bold",
    2: "dim",
    3: "italic",
    4: "underline",
    5: "blink",
    7: "reverse",
    8: "hidden",
    9: "strike",
}
_FLAGS = {code: 1 << bit for bit, code in enumerate(_NAMES)}
HIDDEN, PROTECTED = _FLAGS[8], 1 << 8

# A colour is 0 for the default, or one of these tags over an index or 24 bits.
_INDEXED, _DIRECT = 1 << 8, 1 << 24
_COLOR = (1 << 25) - 1
_FG_SHIFT, _BG_SHIFT, _LINK_SHIFT = 9, 34, 59
_ALL_BUT_LINK = (1 << _LINK_SHIFT) - 1
_FOREGROUND, BACKGROUND = _COLOR << _FG_SHIFT, _COLOR << _BG_SHIFT
_SHIFTS = {38: _FG_SHIFT, 48: _BG_SHIFT}
_COLOR_CODES = (*_SHIFTS, 58)  # the colour of an underline is read, and not kept

# For each plain parameter, the bits that it clears and those that it sets.
_EFFECTS = {
    0: (_ALL_BUT_LINK & ~PROTECTED, 0),
    6: (0, _FLAGS[5]),
    21: (0, _FLAGS[4]),
    39: (_FOREGROUND, 0),
    49: (BACKGROUND, 0),
    **{code: (0, flag) for code, flag in _FLAGS.items()},
    **{20 + code: (flag, 0) for code, flag in _FLAGS.items() if code > 2},
    22: (_FLAGS[1] | _FLAGS[2], 0),
    **{
        first + hue: (_COLOR << shift, (_INDEXED | bright + hue) << shift)
        for shift, normal in ((_FG_SHIFT, 30), (_BG_SHIFT, 40))
        for first, bright in ((normal, 0), (normal + 60, 8))
        for hue in range(8)
    },
}
_NO_EFFECT = (0, 0)


class _Bytes(dict[str, int]):
    """Reads numbers from 0 to 255, several times faster than `int`."""

    def __missing__(self, field: str) -> int:
        number = int(field or 0)
        if number > 255:
            raise KeyError(field)
        if len(field) <= 3:
            self[field] = number
        return number


_BYTES = _Bytes()


def sgr_masks(parameters: str) -> tuple[int, int]:
    """Return `keep` and `add`, such that the sequence turns a pen into `pen & keep | add`."""
    keep, add = -1, 0
    fields = iter(parameters.split(";"))
    for field in fields:
        if ":" in field:
            cleared, added = _effect_with_details(*field.split(":"))
        elif (code := int(field or 0)) in _COLOR_CODES:
            cleared, added = _color_effect(code, fields)
        else:
            cleared, added = _EFFECTS.get(code, _NO_EFFECT)
        keep &= ~cleared
        add = add & ~cleared | added
    return keep, add


def link_masks(target: str) -> tuple[int, int]:
    """Return the masks that start a link, or end it if the target is empty."""
    return _ALL_BUT_LINK, int.from_bytes(target.encode()) << _LINK_SHIFT


def _effect_with_details(first: str, *details: str) -> tuple[int, int]:
    code = int(first or 0)
    if code in _COLOR_CODES:
        # The standard's spelling of a direct colour has a colour space before the channels.
        has_space = len(details) > 4 and details[0] == "2"
        return _color_effect(code, iter(("2", *details[2:]) if has_space else details))
    no_underline = code == 4 and details[0] == "0"
    return _EFFECTS.get(24 if no_underline else code, _NO_EFFECT)


def _color_effect(code: int, fields: Iterator[str]) -> tuple[int, int]:
    """Read a colour, taking from `fields` just those that belong to it."""
    try:
        kind = _BYTES[next(fields)]
        if kind == 5:
            color = _INDEXED | _BYTES[next(fields)]
        elif kind == 2:
            red, green, blue = next(fields), next(fields), next(fields)
            color = _DIRECT | _BYTES[red] << 16 | _BYTES[green] << 8 | _BYTES[blue]
        else:
            return _NO_EFFECT
        return _COLOR << _SHIFTS[code], color << _SHIFTS[code]
    except (StopIteration, KeyError, ValueError):
        return _NO_EFFECT


@lru_cache(maxsize=4096)
def style_of(pen: int) -> Style:
    flags = {_NAMES[code]: bool(pen & flag) for code, flag in _FLAGS.items()}
    link = pen >> _LINK_SHIFT
    target = link.to_bytes((link.bit_length() + 7) // 8).decode() or None
    return Style(_unpack(pen >> _FG_SHIFT), _unpack(pen >> _BG_SHIFT), link=target, **flags)


def _unpack(bits: int) -> Color:
    if bits & _DIRECT:
        return f"#{bits & 0xFFFFFF:06x}"
    return bits & 0xFF if bits & _INDEXED else None


def sgr_parameters(style: Style) -> str:
    """Return the parameters of an SGR sequence that selects a style."""
    fields = ["0", *(str(code) for code, name in _NAMES.items() if getattr(style, name))]
    for code, color in ((38, style.fg), (48, style.bg)):
        if isinstance(color, str):
            fields.append(f"{code};2;" + ";".join(map(str, bytes.fromhex(color[1:]))))
        elif color is not None and color < 16:
            fields.append(str(code - 8 + color % 8 + color // 8 * 60))
        elif color is not None:
            fields.append(f"{code};5;{color}")
    return ";".join(fields)
