"""The emulator's speed beside stock pyte's, in one run. Exits with 1 if a target is missed."""

import random
import sys
import time
from functools import partial

import pyte

from termverify.screen.sequences import ACTIONS
from termverify.screen.terminal import Terminal

COLUMNS, ROWS = 80, 24
READ = 4096
WORDS = ("a", "line", "of", "ordinary", "output", "from", "some", "program", "0.25", "/usr/lib")


def sentence(rng, length):
    return " ".join(rng.choices(WORDS, k=length))[:length].strip()


def plain_text(rng):
    return "".join(sentence(rng, rng.randint(10, 100)) + "\r\n" for _ in range(4000))


def full_redraws(rng):
    """Every row addressed, coloured, written and cleared to its end, as an editor does."""
    return "".join(
        f"\x1b[{row};1H\x1b[33m{frame + row:4} \x1b[m{sentence(rng, 72)}\x1b[K"
        for frame in range(120)
        for row in range(1, ROWS + 1)
    )


def heavy_sgr(rng):
    """New colours for every word: named, indexed, and 24-bit ones that never repeat."""

    def word():
        red, green, blue = rng.randbytes(3)
        named = f"1;{31 + red % 7};{40 + blue % 8}"
        style = rng.choice((named, f"38;5;{red}", f"48;2;{red};{green};{blue}"))
        return f"\x1b[{style}m{rng.choice(WORDS)}\x1b[0m "

    return "".join("".join(word() for _ in range(8)) + "\r\n" for _ in range(1500))


def ours(data, read=READ, look=True):
    """Feed a stream and return its screen. With `look`, a frame is also taken after each read."""
    terminal = Terminal(COLUMNS, ROWS)
    for start in range(0, len(data), read):
        terminal.feed(data[start : start + read])
        if look:
            terminal.frame()
    return list(terminal.frame().lines)


def ours_from_cold(data):
    ACTIONS.clear()
    return ours(data)


def stock_pyte(data):
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    for start in range(0, len(data), READ):
        stream.feed(data[start : start + READ])
    return [line.rstrip() for line in screen.display]


def best_seconds(*works, repeats=5):
    """Return each work's least CPU time. They take turns, so that load hits them alike."""
    times = [[] for _ in works]
    for _ in range(repeats):
        for work, own in zip(works, times, strict=True):
            started = time.process_time()
            work()
            own.append(time.process_time() - started)
    return [min(own) for own in times]


def compare_with_pyte():
    met = True
    print(f"{'stream':14}{'MB/s':>8}{'pyte MB/s':>11}{'ratio':>8}{'target':>8}")
    for make, target in ((plain_text, 15), (full_redraws, 10), (heavy_sgr, 5)):
        data = make(random.Random(0)).encode()
        if ours(data) != stock_pyte(data):
            sys.exit(f"{make.__name__}: the two screens differ")
        own, theirs = best_seconds(partial(ours_from_cold, data), partial(stock_pyte, data))
        megabytes = len(data) / 1e6
        speeds = f"{megabytes / own:8.1f}{megabytes / theirs:11.2f}"
        print(f"{make.__name__:14}{speeds}{theirs / own:8.1f}{target:8}")
        met &= theirs / own >= target
    return met


def show_latencies():
    flood = "".join(f"{number}\r\n" for number in range(1, 1_000_001)).encode()
    page = "\x1b[?1049h\x1b[?1h\x1b=\r" + "a line of a file\r\n" * 23 + "\x1b[7mfile\x1b[27m\x1b[K"
    terminal = Terminal(COLUMNS, ROWS)

    def echo():
        terminal.feed(b"\rx")
        return terminal.frame(), terminal.cursor()

    for name, work, times in (
        ("seq 1000000 in 4 KiB reads", partial(ours, flood, look=False), 1),
        ("seq 1000000 in 64 KiB reads", partial(ours, flood, 65536, look=False), 1),
        ("a new terminal and a pager's first screen", partial(ours, page.encode()), 500),
        ("an echoed key, a frame and the cursor", echo, 5000),
    ):
        (seconds,) = best_seconds(lambda work=work, times=times: [work() for _ in range(times)])
        print(f"{name:44}{seconds / times * 1000:9.3f} ms")


if __name__ == "__main__":
    targets_met = compare_with_pyte()
    show_latencies()
    sys.exit(0 if targets_met else 1)
