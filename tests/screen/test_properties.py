"""Split reads, arbitrary bytes, endless streams, and caches that must never show."""

import tracemalloc

import campaign
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from termverify.adapters.terminal.echo import EchoFilter
from termverify.screen import output
from termverify.screen.terminal import Terminal
from termverify.screen.width import text_width
from termverify.system.process import LineMode
from termverify.transcript.inputs import ENTER, Key, Paste, Text
from termverify.transcript.observation import Cursor, Excerpt, Frame, Span, Style

TEXTS = (
    *("a", "word ", "0123456789", "界", "x界界", "e\u0301", "\u0301" * 20, "👩\u200d👧", "\xa0"),
    *("\r", "\n", "\r\n", "\b", "\t", "\x0e", "\x0f", "\a", "\x18", "\x85", "lq"),
)
ESCAPES = (
    *("", "7", "8", "D", "E", "H", "M", "N", "c", "#8", "(0", "(B", ")0", "*0", "[", "\\", "]"),
    *("]2;title\a", "]11;?\x1b\\", "P$qm\x1b\\", "_x", "[6n", "[c", "[!p", '[1"q', "[?2J", "[>3u"),
    *("[?u", "[m", "[1;31m", "[44m", "[38:2::1:2:3m", "[22t", "[23t", "[4h", "[4l", "[20h"),
    *("[8m", "]8;;url\a", "]8;;\a", "[ @", "[ A"),
)
NUMBERS = ("", "0", "1", "2", "3", "7", "300")
PRIVATE_MODES = (6, 7, 25, 45, 47, 69, 1049, 2004, 2026)

texts = st.one_of(
    st.sampled_from(TEXTS),
    st.sampled_from(["\x1b" + escape for escape in ESCAPES]),
    st.sampled_from([f"\x1b[{n}{final}" for n in NUMBERS for final in "@ABCDEFGIJKLMPSTXZbdg"]),
    st.sampled_from([f"\x1b[{n};{m}{end}" for n in NUMBERS for m in range(10) for end in "Hrs"]),
    st.sampled_from([f"\x1b[?{mode}{final}" for mode in PRIVATE_MODES for final in "hl"]),
    # Long enough to be a flood, of which a part is never drawn.
    st.builds(
        lambda parts, times: "".join(parts) * times,
        st.lists(st.sampled_from(TEXTS[:14]), min_size=1, max_size=5),
        st.sampled_from([1, 60]),
    ),
)
# What a program prints: often meaningful, and sometimes broken.
pieces = texts.map(str.encode) | st.binary(min_size=3, max_size=3)
streams = st.lists(pieces, min_size=1, max_size=8).map(b"".join)
sizes = st.tuples(st.integers(1, 14), st.integers(1, 6))


def cut(data, length):
    return [data[start : start + length] for start in range(0, len(data), length)]


def shown(terminal):
    """Return all that can be read of a terminal, but for its output."""
    return (
        *(terminal.frame(styles=True), terminal.frame(), terminal.cursor(), terminal.bells),
        *(terminal.title, terminal.cursor_line(), vars(terminal.modes)),
        *(terminal.alternate_screen, terminal.unknown_sequences, terminal.unknown_samples),
    )


def seen(terminal):
    return shown(terminal), terminal.output()[:2]


def fed(terminal, reads):
    """Look after every read, so that nothing is put off and no flood is skipped across them."""
    replies = b""
    for data in reads:
        replies += terminal.feed(data)
        terminal.cursor()
    return replies


class SplitReads(RuleBasedStateMachine):
    @initialize(size=sizes)
    def start(self, size):
        self.whole, self.bytewise, self.split = (Terminal(*size) for _ in range(3))

    @rule(data=streams, length=st.integers(2, 40))
    def print(self, data, length):
        replies = self.whole.feed(data)
        assert fed(self.bytewise, cut(data, 1)) == fed(self.split, cut(data, length)) == replies
        assert seen(self.bytewise) == seen(self.split) == seen(self.whole)


@campaign.seeds
def test_where_reads_split_makes_no_difference(seed):
    campaign.run(SplitReads, seed)


@pytest.mark.parametrize("opening", ["[", "[1\r", "]2;", "P+q", " "])
def test_the_limits_on_length_do_not_depend_on_reads(opening):
    for length in (*range(595, 602), *range(4089, 4099)):
        data = f"\x1b{opening}{'0' * length}m\a\x1b\\after".encode()
        whole, split = Terminal(9, 2), Terminal(9, 2)
        assert (fed(split, cut(data, 299)), seen(split)) == (whole.feed(data), seen(whole))


class AnyBytes(RuleBasedStateMachine):
    # Half of all bytes become those of which control sequences are made.
    SEQUENCE_LIKE = bytes(range(128)) + (b"\x1b\x1b[[[;;:?0123456789" * 7)[:128]

    def __init__(self):
        super().__init__()
        self.terminal = Terminal(10, 4)

    @rule(noise=st.binary(max_size=100), like_sequences=st.booleans(), piece=pieces)
    def print(self, noise, like_sequences, piece):
        self.terminal.feed(noise.translate(self.SEQUENCE_LIKE if like_sequences else None) + piece)

    @rule(size=sizes, data=streams)
    def resize(self, size, data):
        self.terminal.resize(*size)
        self.terminal.feed(data)

    @invariant()
    def is_well_formed(self):
        terminal = self.terminal
        frame, cursor = terminal.frame(styles=True), terminal.cursor()
        assert len(frame.lines) == len(frame.spans) == terminal.rows
        assert max(map(text_width, frame.lines)) <= terminal.columns
        assert min("".join(frame.lines), default=" ") >= " "
        assert 0 <= cursor.column < terminal.columns
        assert 0 <= cursor.row < terminal.rows


@campaign.seeds
def test_any_bytes_leave_a_well_formed_screen(seed):
    campaign.run(AnyBytes, seed)


class Filtered(RuleBasedStateMachine):
    """The echo filter decides what is `output`. It must leave all else as it is."""

    LINES = st.sampled_from(["", "a", "word a", "0123456789界"])
    MODES = st.sampled_from([None, LineMode(True, True, 4095), LineMode(False, False, 4095)])

    @initialize(size=sizes)
    def start(self, size):
        self.plain, self.filtered = Terminal(*size), Terminal(*size)
        self.filter = EchoFilter(self.filtered)

    @rule(
        sent=st.sampled_from([ENTER, Key(("Tab",)), Paste("a\nword"), Text("a\nword\n")]),
        mode=MODES,
        reads=st.booleans(),
    )
    def send(self, sent, mode, reads):
        self.filter.before_input(sent, mode, reads)

    @rule(line=LINES, mode=MODES, reads=st.booleans(), late=st.booleans(), answer=streams)
    def submit(self, line, mode, reads, late, answer):
        self.filter.before_input(Text(line), mode, reads)
        self.print(b"" if late else line.encode())
        self.filter.before_input(ENTER, mode, reads)
        self.print(line.encode() * late + b"\r\n" + answer)

    @rule(data=streams)
    def print(self, data):
        assert self.filter.feed(data) == self.plain.feed(data)
        assert shown(self.filtered) == shown(self.plain)
        self.filter.output()


@campaign.seeds
def test_the_screen_is_the_same_through_the_echo_filter(seed):
    campaign.run(Filtered, seed)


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


class ReadAlongTheWay(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.terminal, self.history = Terminal(10, 4), []
        for step in PREFIX:
            self.take(*step)
        terminal = self.terminal
        assert terminal.frame(styles=True) == AFTER_PREFIX
        assert (terminal.cursor(), terminal.output().text) == (Cursor(1, 2, False), "1\n2")
        assert (terminal.title, terminal.unknown_sequences) == ("title", 1)

    def take(self, *step):
        self.history.append(step)
        return apply(self.terminal, *step)

    @rule(data=streams)
    def print(self, data):
        self.take("feed", data)

    @rule(size=sizes)
    def resize(self, size):
        self.take("resize", *size)

    @rule()
    def clear(self):
        self.take("clear")

    @rule(step=st.sampled_from([("frame", False), ("frame", True), ("look",)]))
    def read(self, step):
        assert self.take(*step) == apply(fresh(self.history), *step)

    def teardown(self):
        terminal = self.terminal
        assert seen(terminal) == seen(fresh(self.history))
        terminal.resize(4, 2)
        terminal.feed(b"\x18\x1bc")
        terminal.clear_output()
        terminal.feed(b"ab\x1b[31mcde")
        spans = (Span(2, 4, RED),), (Span(0, 1, RED),)
        assert terminal.frame(styles=True) == Frame(("abcd", "e"), 4, 2, ((0, 0),), spans)
        assert (terminal.cursor(), terminal.output()) == (Cursor(1, 1), Excerpt("abcde"))


@campaign.seeds
def test_a_terminal_that_is_read_along_the_way_equals_a_fresh_one(seed):
    campaign.run(ReadAlongTheWay, seed)
