"""How many cells text takes. Widths go by code point, as in xterm and the C library."""

LONGEST_CELL = 32
"""Code points that one cell keeps; further combining marks are dropped."""

_REMEMBERED = 50_000
# Ranges whose Unicode category or East Asian width misleads.
_EXCEPTIONS = (
    (0x0600, 0x0605, 1),  # format characters that are drawn
    (0x06DD, 0x06DD, 1),
    (0x070F, 0x070F, 1),
    (0x0890, 0x0891, 1),
    (0x08E2, 0x08E2, 1),
    (0x110BD, 0x110BD, 1),
    (0x110CD, 0x110CD, 1),
    (0x1160, 0x11FF, 0),  # Hangul vowels and finals, which join their syllable
    (0xD7B0, 0xD7FF, 0),
    (0x2630, 0x2637, 1),  # widened by Unicode 16: they must not depend on Python's version
    (0x268A, 0x268F, 1),
    (0x4DC0, 0x4DFF, 1),
    (0x1D300, 0x1D376, 1),
)


def _measure(character: str) -> int:
    code = ord(character)
    if code < 0x300:
        return 0 if code < 0x20 or 0x7F <= code < 0xA0 else 1
    if 0x2500 <= code < 0x25A0:
        return 1
    for first, last, width in _EXCEPTIONS:
        if first <= code <= last:
            return width
    import unicodedata

    category = unicodedata.category(character)
    if category == "Cn":
        # Newer than this Python. Only these are worth wcwidth's slow import.
        from wcwidth import wcwidth

        return max(0, wcwidth(character))
    if category in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


class _Widths(dict[str, int]):
    def __missing__(self, character: str) -> int:
        if len(self) >= _REMEMBERED:
            self.clear()
            _narrow.clear()
        width = self[character] = _measure(character)
        if width == 1:
            _narrow.add(character)
        return width


_widths = _Widths()
_narrow: set[str] = set()
known_narrow = _narrow.issuperset
"""Whether each character is already known to take one cell: a shortcut past `to_cells`."""


def to_cells(text: str) -> tuple[str, list[str]]:
    """Return the marks that lead the text, and its cells. A wide cell is followed by ""."""
    cells = [""]
    base = 0
    for character in text:
        width = _widths[character]
        if width:
            base = len(cells)
            cells.append(character)
            if width == 2:
                cells.append("")
        elif len(cells[base]) < LONGEST_CELL:
            cells[base] += character
    return cells.pop(0), cells


def clusters(text: str) -> list[tuple[str, int]]:
    """Return the text and width of each cell. Marks with nothing before them have width 0."""
    marks, cells = to_cells(text)
    found = [(cell, _widths[cell[0]]) for cell in cells if cell]
    return [(marks, 0), *found] if marks else found


def text_width(text: str) -> int:
    """Return the number of cells that a line takes."""
    return sum(map(_widths.__getitem__, text))
