"""The parts of a program's text that are likely to be the same in the next run, anywhere."""

import getpass
import re
import socket
from collections.abc import Collection, Iterable
from itertools import takewhile

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_VARYING = (
    r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm]\b)?(?: ?(?:UTC|GMT|Z)\b)?(?: 20\d\d)?",
    r"\d{4}[-/]\d\d[-/]\d\dT?|\d\d?[/.]\d\d?[/.]\d{2,4}",
    rf"\b(?:\d\d? )?{_MONTH},? +\d{{1,4}}\b(?:,? \d{{4}})?",
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b",
    r"\b\d+(?:\.\d+)? ?(?:[mnµu]?s|secs?|seconds?|minutes?)\b",
    r"(?i:(?<=pid)|(?<=process))[ :=#]*\d+|^\[\d+\] \d+|\b1\d{9}(?:\d{3})?(?:\.\d+)?\b",
    r"\b0x[0-9a-f]{6,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"v?\d+(?:\.\d+){2,}\S*|(?<=[a-z])-\d+\.\d+|(?<=ersion )\d\S*",
    r"\S*(?:\btv-?[0-9a-f]{8}|/dev/(?:pts|tty))[^\s#$>]*",
)
_GAP = r"\s{2,}|[\t\0\u2500-\u259f\u2800-\u28ff]"
_LONGEST = 60
_SHORTEST_NAME = 3


class Phrases:
    def __init__(self, private: Iterable[str]) -> None:
        """`private` is text that no phrase may hold: secrets, and the paths of this machine."""
        self._private = sorted(filter(None, private), key=len, reverse=True)
        names = [name for name in _own_names() if len(name) >= _SHORTEST_NAME]
        own = [rf"(?<!\w){re.escape(name)}(?!\w)" for name in names]
        self._varying = re.compile("|".join([*_VARYING, *own]))
        self._stems: set[str] = set()

    def compare(self, first: str, second: str) -> None:
        """Learn from two runs' output after which words a line varies.

        Elsewhere such a line may come out the same twice by chance, as throws of a die do.
        """
        for one, other in zip(first.split("\n"), second.split("\n"), strict=False):
            pairs = zip(one.split(" "), other.split(" "), strict=False)
            stem = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            if stem not in (one, other) and weight(stem) >= _SHORTEST_NAME:
                self._stems.add(stem)

    def of(self, line: str, unsteady: Collection[str] = ()) -> list[str]:
        """Cut a line at its gaps, at what looks as if it varies, and at the `unsteady` words."""
        stems = [stem for stem in self._stems if line.startswith(f"{stem} ")]
        line = min(stems, key=len, default=line)
        for text in self._private:
            # A secret that wraps leaves a part of itself at the edge of each row.
            line = "\0" if len(line.strip()) > 3 and line.strip() in text else line
            line = _without_edge(line.replace(text, "\0"), text)
        line = self._varying.sub("\0", line)
        line = re.sub(r"\w+", lambda word: "\0" if word[0] in unsteady else word[0], line)
        return [_shortened(part.strip()) for part in re.split(_GAP, line) if part.strip()]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def weight(phrase: str) -> int:
    """Say how much a phrase tells a reader."""
    return min(30, sum(map(str.isalnum, phrase)))


def _without_edge(line: str, text: str) -> str:
    for size in range(len(text) - 1, 3, -1):
        if line.endswith(text[:size]):
            return line[:-size]
        if line.startswith(text[-size:]):
            return line[size:]
    return line


def _shortened(phrase: str) -> str:
    if len(phrase) <= _LONGEST:
        return phrase
    return (phrase[: _LONGEST + 1].rpartition(" ")[0] or phrase[:_LONGEST]).rstrip()


def _own_names() -> list[str]:
    host = socket.gethostname()
    try:
        return [host, host.partition(".")[0], getpass.getuser()]
    except (KeyError, OSError):
        return [host]
