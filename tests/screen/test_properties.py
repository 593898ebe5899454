"""Split reads, arbitrary bytes, endless streams, and caches that must never show."""

import random
import tracemalloc

import campaign
import pytest

from termverify.screen import output
from termverify.screen.terminal import Terminal
from termverify.screen.width import text_width
from termverify.transcript.observation import Cursor, Excerpt, Frame, Span, Style

SEEDS = pytest.mark.parametrize("seed", campaign.SEEDS)
TEXTS = (
    *("a", "word ", "0123456789", "界", "x界界", "e\u0301", "\u0301" * 20, "👩\u200d👧", "\xa0"),
    *("\r", "\n", "\r\n", "\b", "\t", "\x0e", "\x0f", "\a", "\x18", "\x85", "lq"),
)
ESCAPES = (
    *("", "7", "8", "D", "E", "H", "M", "N", "c", "#8", "(0", "(B", ")0", "*0", "[", "\\", "]"),
    *("]2;title\a", "]11;?\x1b\\", "P$qm\x1b\\", "_x", "[6n", "[c", "[!p", '[1"q', "[?2J", "[>3u"),
    *("[?u", "[m", "[1;31m", "[44m", "[38:2::1:2:3m", "[22t", "[23t", "[4h", "[4l", "[20h"),
)


def piece(rng):
    """Return a fragment of a stream: often meaningful, and sometimes broken."""
    number = rng.choice(["", "0", "1", "2", "3", "7", "300"])
    text = rng.choice(
        [
            *rng.choices(TEXTS, k=8),
            *("\x1b" + escape for escape in rng.choices(ESCAPES, k=4)),
            *(f"\x1b[{number}{final}" for final in rng.choices("@ABCDEFGIJKLMPSTXZbdg", k=4)),
            f"\x1b[{number};{rng.randint(0, 9)}{rng.choice('Hr')}",
            f"\x1b[?{rng.choice([6, 7, 7, 25, 45, 47, 1049, 2004, 2026])}{rng.choice('hl')}",
            "".join(rng.choices(TEXTS[: rng.choice([3, 14])], k=rng.choice([4, 150]))),
        ]
    )
    return text.encode() if rng.random() < 0.95 else rng.randbytes(3)


def seen(terminal):
    """Return all that can be read of a terminal."""
    return (
        *(terminal.frame(styles=True), terminal.frame(), terminal.cursor(), terminal.output()[:2]),
        *(terminal.title, terminal.cursor_line(), vars(terminal.modes)),
        *(terminal.alternate_screen, terminal.unknown_sequences, terminal.unknown_samples),
    )


def played(size, pieces):
    """Look after every piece, so that nothing is put off and no flood is skipped across them."""
    terminal, replies = Terminal(*size), b""
    for data in pieces:
        replies += terminal.feed(data)
        terminal.cursor()
    return seen(terminal), replies


def cut(rng, data, longest):
    while data:
        length = rng.randint(1, longest)
        yield data[:length]
        data = data[length:]


@SEEDS
def test_where_reads_split_makes_no_difference(seed):
    for rng, length in campaign.sequences(seed):
        for _ in range(4):
            size = rng.randint(1, 12), rng.randint(1, 5)
            data = b"".join(piece(rng) for _ in range(length))
            whole = played(size, [data])
            assert played(size, cut(rng, data, 1)) == whole, data
            assert played(size, cut(rng, data, 40)) == whole, data


@pytest.mark.parametrize("opening", ["[", "[1\r", "]2;", "P+q", " "])
def test_the_limits_on_length_do_not_depend_on_reads(opening):
    rng = random.Random(0)
    for length in (*range(595, 602), *range(4089, 4099)):
        data = f"\x1b{opening}{'0' * length}m\a\x1b\\after".encode()
        assert played((9, 2), cut(rng, data, 300)) == played((9, 2), [data])


@SEEDS
def test_any_bytes_leave_a_well_formed_screen(seed):
    alphabet = [*range(256), *b"\x1b\x1b[[[;;:?0123456789" * 12]
    for rng, length in campaign.sequences(seed):
        terminal = Terminal(rng.randint(1, 12), rng.randint(1, 5))
        for _ in range(length):
            terminal.feed(bytes(rng.choices(alphabet, k=100)) + piece(rng))
            if rng.random() < 0.2:
                terminal.resize(rng.randint(1, 12), rng.randint(1, 5))
            frame, cursor = terminal.frame(styles=True), terminal.cursor()
            assert len(frame.lines) == len(frame.spans) == terminal.rows
            assert max(map(text_width, frame.lines)) <= terminal.columns
            assert min("".join(frame.lines), default=" ") >= " "
            assert 0 <= cursor.column < terminal.columns
            assert 0 <= cursor.row < terminal.rows


ENDLESS = {
    "title": ("\x1b]2;", "x"),
    "device control string": ("\x1bP", "x"),
    "parameter": ("\x1b[", "9"),
    "parameters": ("\x1b[", "1;"),
    "intermediates": ("\x1b", " "),
    "combining marks": ("e", "\u0301"),
    "line": ("", "x"),
    "lines": ("", "y\r\n"),
    "repeats": ("x", "\x1b[999999999b" + "\0" * 2000 + "x"),
    "stacks": ("", "\x1b[>1u\x1b]2;" + "t" * 2000 + "\a\x1b[22t"),
}


@pytest.mark.parametrize(("opening", "unit"), ENDLESS.values(), ids=ENDLESS)
def test_an_endless_stream_takes_bounded_memory(opening, unit, monkeypatch):
    monkeypatch.setattr(output, "LIMIT", 10_000)
    monkeypatch.setattr("termverify.screen.terminal._LONGEST_BACKLOG", 10_000)
    terminal = Terminal(80, 24)
    terminal.feed(opening.encode())
    data = (unit * (10_000 // len(unit))).encode()
    tracemalloc.start()
    try:
        for _ in range(40):
            terminal.feed(data)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 200_000
    terminal.feed(b"\x18\x1bcafter")
    assert terminal.frame().lines[0] == "after"


PREFIX = [
    ("feed", b"\x1b]2;title\a\x1b[22t\x1b[>1u\x1b[?2004h\x1b[9zgone\r\n"),
    ("look",),
    ("feed", "\x1b[31mwrapped 界 line\x1b[m\r\n\x1b)0\x0eq\x0fe\u0301\x1bH\x1b7".encode()),
    ("look",),
    ("feed", b"\x1b[?1049h\x1b[2;3r\x1b[?6halt"),
    ("resize", 12, 3),
    ("look",),
    ("feed", b"\x1b[?1049l\x1b[?25l"),
    ("clear",),
    ("feed", b"1\r2\xe7\x95"),
]
RED = Style(fg=1)
AFTER_PREFIX = Frame(
    ("wrapped 界", " line", "2e\u03011"),
    columns=12,
    rows=3,
    wraps=((0, 0),),
    spans=((Span(0, 9, RED),), (Span(0, 5, RED),), ()),
)


def operation(rng):
    return rng.choice(
        [
            *(("feed", piece(rng) + piece(rng)) for _ in range(6)),
            ("resize", rng.randint(1, 14), rng.randint(1, 6)),
            ("clear",),
            ("frame", rng.random() < 0.5),
            ("output",),
            ("look",),
        ]
    )


def apply(terminal, name, *arguments):
    methods = {"clear": terminal.clear_output, "look": lambda: seen(terminal)}
    return (methods.get(name) or getattr(terminal, name))(*arguments)


def fresh(history):
    """Return a terminal that has had the same changes, in the fewest feeds, and no reads."""
    terminal, waiting = Terminal(10, 4), b""
    for name, *arguments in history:
        if name == "feed":
            waiting += arguments[0]
        elif name in ("resize", "clear"):
            terminal.feed(waiting)
            waiting = b""
            apply(terminal, name, *arguments)
    terminal.feed(waiting)
    return terminal


@SEEDS
def test_a_terminal_that_is_read_along_the_way_equals_a_fresh_one(seed):
    for rng, length in campaign.sequences(seed):
        terminal, history = Terminal(10, 4), list(PREFIX)
        for step in PREFIX:
            apply(terminal, *step)
        assert terminal.frame(styles=True) == AFTER_PREFIX
        assert (terminal.cursor(), terminal.output()) == (Cursor(1, 2, False), Excerpt("1\n2"))
        assert (terminal.title, terminal.unknown_sequences) == ("title", 1)

        for _ in range(length):
            step = operation(rng)
            history.append(step)
            result = apply(terminal, *step)
            if step[0] in ("frame", "output", "look"):
                assert result == apply(fresh(history), *step), history
        assert seen(terminal) == seen(fresh(history)), history

        terminal.resize(4, 2)
        terminal.feed(b"\x18\x1bc")
        terminal.clear_output()
        terminal.feed(b"ab\x1b[31mcde")
        spans = (Span(2, 4, RED),), (Span(0, 1, RED),)
        assert terminal.frame(styles=True) == Frame(("abcd", "e"), 4, 2, ((0, 0),), spans)
        assert (terminal.cursor(), terminal.output()) == (Cursor(1, 1), Excerpt("abcde"))
