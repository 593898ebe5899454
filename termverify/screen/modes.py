"""The switches that a program sets, which the screen and the input encoders follow."""

INSERT, NEWLINE = 4, 20
ANSI_MODES = frozenset((INSERT, NEWLINE))

APPLICATION_CURSOR = 1
COLUMNS_132 = 3
ORIGIN = 6
AUTOWRAP = 7
CURSOR_VISIBLE = 25
REVERSE_WRAP = 45
APPLICATION_KEYPAD = 66
BACKSPACE_SENDS_BS = 67
SIDE_MARGINS = 69
FOCUS_REPORTS = 1004
SAVE_CURSOR = 1048
ALTERNATE_WITH_CURSOR = 1049
ALTERNATE_SCREENS = frozenset((47, 1047, ALTERNATE_WITH_CURSOR))
BRACKETED_PASTE = 2004
SYNCHRONIZED = 2026

MOUSE_X10, MOUSE_NORMAL, MOUSE_BUTTON, MOUSE_ANY = 9, 1000, 1002, 1003
MOUSE_TRACKING = frozenset((MOUSE_X10, MOUSE_NORMAL, MOUSE_BUTTON, MOUSE_ANY))
MOUSE_UTF8, MOUSE_SGR, MOUSE_URXVT = 1005, 1006, 1015
MOUSE_ENCODINGS = frozenset((MOUSE_UTF8, MOUSE_SGR, MOUSE_URXVT))

# Smooth scroll, reverse video, key repeat and cursor blink change nothing that can be observed
# here, so remembering them is all that they need.
_INERT = (4, 5, 8, 12)
PRIVATE_MODES = frozenset(
    (
        *(APPLICATION_CURSOR, COLUMNS_132, ORIGIN, AUTOWRAP, CURSOR_VISIBLE, REVERSE_WRAP),
        *(APPLICATION_KEYPAD, BACKSPACE_SENDS_BS, SAVE_CURSOR, BRACKETED_PASTE, SYNCHRONIZED),
        *(
            SIDE_MARGINS,
            FOCUS_REPORTS,
            *ALTERNATE_SCREENS,
            *MOUSE_TRACKING,
            *MOUSE_ENCODINGS,
            *_INERT,
        ),
    )
)

KITTY_DISAMBIGUATE, KITTY_EVENTS, KITTY_ALTERNATES, KITTY_ALL_KEYS, KITTY_TEXT = 1, 2, 4, 8, 16
_KITTY_FLAGS = 31
_KITTY_DEPTH = 64


class Modes:
    """One object lasts as long as its terminal, through every reset."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.ansi: set[int] = set()
        self.private = {AUTOWRAP, CURSOR_VISIBLE}
        self.modify_other_keys = 0
        self._kitty = [0]
        self._other_kitty = [0]

    def soft_reset(self) -> None:
        self.ansi.discard(INSERT)
        self.private -= {APPLICATION_CURSOR, ORIGIN, REVERSE_WRAP, APPLICATION_KEYPAD, SIDE_MARGINS}
        self.private |= {AUTOWRAP, CURSOR_VISIBLE}
        self.modify_other_keys = 0

    def set_private(self, mode: int, on: bool) -> None:
        # As in xterm, turning off any kind of tracking turns off whichever is on.
        if mode in MOUSE_TRACKING:
            self.private -= MOUSE_TRACKING
        elif on and mode in MOUSE_ENCODINGS:
            self.private -= MOUSE_ENCODINGS
        if on:
            self.private.add(mode)
        else:
            self.private.discard(mode)

    @property
    def kitty_flags(self) -> int:
        return self._kitty[-1]

    def push_kitty(self, flags: int) -> None:
        self._kitty.append(flags & _KITTY_FLAGS)
        del self._kitty[:-_KITTY_DEPTH]

    def pop_kitty(self, count: int) -> None:
        self._kitty = self._kitty[:-count] or [0]

    def set_kitty(self, flags: int, how: int) -> None:
        old = self.kitty_flags
        self._kitty[-1] = {1: flags, 2: old | flags, 3: old & ~flags}.get(how, old) & _KITTY_FLAGS

    def switch_screen(self) -> None:
        """Each screen has its own stack of keyboard flags."""
        self._kitty, self._other_kitty = self._other_kitty, self._kitty
