"""The colours and attributes of text on the screen."""

from collections.abc import Iterator
from typing import NamedTuple

from termverify.checks import explaining
from termverify.checks.check import NO_SCREEN, Explanation, Needs
from termverify.checks.matching import occurrences
from termverify.screen.palette import COLOR_NAMES
from termverify.transcript.inputs import quote
from termverify.transcript.observation import Color, Frame, Observation, Style

# These leave no trace on a blank, so programs are free to skip them there.
_INVISIBLE_ON_BLANKS = ("fg", "bold", "dim", "italic")


class StyleCheck(NamedTuple):
    """Holds if the text, at one of the places where it stands, has this style throughout."""

    text: str
    style: dict[str, Color | bool]

    def needs(self) -> Needs:
        return Needs(styles=True)

    def holds(self, seen: Observation) -> bool:
        if seen.frame is None or seen.frame.spans is None:
            return False
        return any(
            next(self._departures(seen.frame, place), None) is None
            for place in occurrences(seen.frame, self.text)
        )

    def explain(self, seen: Observation) -> Explanation:
        if seen.frame is None:
            return NO_SCREEN
        if seen.frame.spans is None:
            return Explanation("styles were not recorded")
        for place in occurrences(seen.frame, self.text):
            actual = " / ".join(
                dict.fromkeys(map(style_words, self._departures(seen.frame, place)))
            )
            message = f"{quote(self.text)} at row {place[0][0] + 1} is {actual}"
            return Explanation(message, self.describe())
        near = explaining.closest(self.text, "\n".join(seen.frame.lines), "row")
        return Explanation(f"{quote(self.text)} is not on the screen{near}", self.describe())

    def describe(self) -> str:
        return f"{quote(self.text)} is " + ", ".join(map(_words, self.style.items()))

    def _departures(self, frame: Frame, place: list[tuple[int, int]]) -> Iterator[Style]:
        assert frame.spans is not None
        for row, offset in place:
            spans = frame.spans[row]
            style = next((span.style for span in spans if span.start <= offset < span.end), Style())
            blank = not frame.lines[row][offset : offset + 1].strip(" ")
            if any(
                getattr(style, name) != wanted and not (blank and name in _INVISIBLE_ON_BLANKS)
                for name, wanted in self.style.items()
            ):
                yield style


def style_words(style: Style) -> str:
    """Word a style. Snapshots hold these words, so they must never change."""
    changed = [
        item for item in style._asdict().items() if item[1] is not None and item[1] is not False
    ]
    return ", ".join(map(_words, changed)) or "plain"


def _words(attribute: tuple[str, Color | bool]) -> str:
    name, value = attribute
    if isinstance(value, bool):
        return name if value else f"not {name}"
    known = next((word for word, index in COLOR_NAMES.items() if index == value), value)
    return f"{name} {'default' if known is None else known}"
