"""Random editing, beside Ghostty's emulator.

The generator stays clear of the chosen differences, which docs/terminal.md lists.
"""

import campaign
import pytest

from termverify.screen.terminal import Terminal
from termverify.screen.width import clusters
from termverify.transcript.observation import Style

pyghostty = pytest.importorskip("pyghostty", reason="missing: pyghostty")

COLUMNS, ROWS = 12, 6
TEXTS = ("a", "bc", "some words", "0123456789ab", "界", "x字y", "e\u0301", "q\x1b[3b")
STYLES = ("", "1", "2", "3", "4", "7", "9", "22", "24", "31", "92", "44", "39;49", "4:3")
COLORS = ("38;5;99", "48;2;1;2;3", "38:2::4:5:6", "48:5:17")


def edit(rng, terminal):
    count = rng.choice(["", "1", "2", "3", "20"])
    place = f"\x1b[{rng.randint(0, ROWS + 1)};{rng.randint(0, COLUMNS + 1)}"
    # Terminals disagree on what some sequences do to a pending wrap, so it is ended before those.
    settle = "\x1b[C" if terminal.cursor().column == COLUMNS - 1 else ""
    return rng.choice(
        [
            *rng.choices(TEXTS, k=6),
            rng.choice(["\r", "\n", "\r\n", "\b", "\t", "\x1b(0lqk\x1b(B"]),
            *(f"\x1b[{count}{final}" for final in rng.choices("@ABCDEFGIPSTX`d", k=4)),
            f"{settle}\x1b[{count}{rng.choice('LMZ')}",
            place + rng.choice("HHr"),
            f"{settle}\x1b[{rng.choice(['', '?'])}{rng.randint(0, 2)}{rng.choice('JK')}",
            f"\x1b[{rng.choice(STYLES + COLORS)}m",
            "\x1b" + rng.choice(["7", "8", "D", "E", "H", "[0g", '[1"q', '[0"q']),
            f"{settle}\x1bM",
            f"{settle}\x1b[?1049{'l' if terminal.alternate_screen else 'h'}",
            # Ghostty parts from both xterm.js and us at the edges of these three modes.
            f"\x1b[{rng.randint(1, 6)}G\x1b[4h{rng.choice(['a', 'x字y'])}\x1b[4l",
            f"\x1b[?6h{place}H{rng.choice(TEXTS)}\x1b[?6l",
            f"{settle}\x1b[?7l{rng.choice(TEXTS[:4])}\x1b[?7h\r",
        ]
    )


def our_styles(terminal):
    """Yield the place and style of each character that is not a blank."""
    frame = terminal.frame(styles=True)
    for y, line in enumerate(frame.lines):
        x = offset = 0
        for text, width in clusters(line):
            styles = (span.style for span in frame.spans[y] if span.start <= offset < span.end)
            if text != " ":
                yield x, y, next(styles, Style())
            x, offset = x + width, offset + len(text)


def their_style(ghostty, x, y):
    def color(given):
        return given and (given[1] if given[0] == "palette" else "#" + bytes(given[1]).hex())

    style = ghostty.style(x, y)
    flags = ("bold", "faint", "italic", "underline", "inverse", "strikethrough")
    return Style(color(style["fg"]), color(style["bg"]), *(bool(style[flag]) for flag in flags))


def assert_same_editing(rng, length):
    terminal, stream = Terminal(COLUMNS, ROWS), []
    with pyghostty.Terminal(COLUMNS, ROWS) as ghostty:
        for _ in range(length):
            stream.append(edit(rng, terminal))
            terminal.feed(stream[-1].encode())
            ghostty.feed(stream[-1])
            theirs = [line.rstrip(" ") for line in ghostty.text().split("\n")]
            theirs += [""] * (ROWS - len(theirs))
            assert list(terminal.frame().lines) == theirs, stream
            assert terminal.cursor()[:2] == ghostty.cursor, stream
        for x, y, style in our_styles(terminal):
            assert style == their_style(ghostty, x, y), stream


@pytest.mark.parametrize("seed", campaign.SEEDS)
def test_editing_gives_the_same_text_cursor_and_styles(seed):
    for rng, length in campaign.sequences(seed):
        for _ in range(8):
            assert_same_editing(rng, length)
