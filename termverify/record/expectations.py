"""Picks the expectation that best shows what a move changed."""

from collections.abc import Iterator
from typing import NamedTuple

from termverify.checks.text import TextCheck
from termverify.record.moments import View
from termverify.record.moves import Move
from termverify.record.phrases import Phrases, weight, words
from termverify.transcript.observation import Json, Style


class Claim(NamedTuple):
    written: dict[str, Json]
    """The members of an `expect`."""
    checks: tuple[TextCheck, ...] = ()
    """What a replay can wait for; empty if it has to settle instead."""


class Sighting(NamedTuple):
    """A move as it went in a replay."""

    before: View
    after: View
    seconds: float


def claim_for(move: Move, phrases: Phrases, again: Sighting | None = None) -> Claim | None:
    """With `again`, only what the replay showed as well is claimed."""
    if (move.secret and move.action == "type") or _is_only_echoed(move):
        return None
    again = again or Sighting(move.before, move.after, move.seconds)
    claim = next(_Change(move, phrases, again).claims(), None)
    if files := dict(_written(move.after, again.after, phrases)):
        shown = claim or Claim({})
        return shown._replace(written=shown.written | {"files": files})
    return claim


def _is_only_echoed(move: Move) -> bool:
    """Whether text just went on a command line, which says little of the program."""
    before, after = ("".join(view.text.split()) for view in (move.before, move.after))
    typing = move.action in ("type", "paste") and not move.after.alternate
    return typing and not move.after.exit and after == before + "".join(move.text.split())


def _written(first: View, second: View, phrases: Phrases) -> Iterator[tuple[str, str]]:
    """Yield each file that the program wrote, with the most telling of what it added."""
    written_again = dict(second.files)
    for path, added in first.files:
        again = written_again.get(path, "")
        unsteady = words(added) - words(again)
        found = [text for line in added.split("\n") for text in phrases.of(line, unsteady)]
        held = [text for text in found if text in again and weight(text) and text.isprintable()]
        if held and phrases.of(path) == [path]:
            yield path, max(held, key=weight)


class _Change:
    def __init__(self, move: Move, phrases: Phrases, again: Sighting) -> None:
        self._move = move
        self._phrases = phrases
        self._befores = (move.before, again.before)
        self._afters = (move.after, again.after)
        self._unsteady = words(move.after.text) - words(again.after.text)
        self._unsteady_output = words(move.after.output) - words(again.after.output)

    def claims(self) -> Iterator[Claim]:
        """Yield what holds, the most telling first."""
        move = self._move
        ended = move.after.exit is not None
        if (move.enters or ended) and not move.after.alternate:
            yield from self._printed()
        yield from self._appeared()
        # The way in which a program leaves the screen says little, and its exit says enough.
        if not ended and move.action != "start":
            yield from self._highlighted()
            yield from self._moved()
            yield from self._vanished()
            yield from self._cursor()

    def _printed(self) -> Iterator[Claim]:
        after = self._move.after
        *lines, prompt = after.output.split("\n")
        # What is no longer on the screen may be the debris of painting it.
        shown = "\n".join(after.frame.unwrapped())
        printed = [text for line in lines if (text := self._best_printed(line, shown))]
        found = [text for text in printed if weight(text)]
        asked = self._best_printed(prompt, shown)
        if asked and (not found or asked not in self._move.before.cursor_row):
            found.append(asked)
        if found := found or printed:
            texts = list(dict.fromkeys([found[0], found[-1]]))
            checks = tuple(TextCheck("output", "contains", text) for text in texts)
            yield Claim({"output": texts if len(texts) > 1 else texts[0]}, checks)

    def _best_printed(self, line: str, shown: str) -> str:
        phrases = self._phrases.of(line, self._unsteady_output)
        held = [text for text in phrases if text in shown and text in self._afters[1].output]
        return max(held, key=weight, default="")

    def _appeared(self) -> Iterator[Claim]:
        move, typed = self._move, self._move.text.strip()
        found = [text for _, text in self._on(move.after) if self._is_new(text)]
        # Before Enter, the echo of a submitted line was there already.
        if move.action == "submit":
            found = [text for text in found if typed not in text and text not in typed]
        if move.action == "start" and not move.after.alternate:
            found = [text for text in found if text in move.after.cursor_row] or found
        elif move.action != "start":
            found = [text for text in found if weight(text)]

        def merit(text: str) -> tuple[bool, int]:
            is_echo = move.action == "type" and text.endswith(typed)
            return weight(text) > 3 or not is_echo, weight(text)

        if found:
            text = max(found, key=merit)
            yield Claim({"screen": text}, (TextCheck("screen", "contains", text),))

    def _highlighted(self) -> Iterator[Claim]:
        old = [pair for view in self._befores for pair in _highlights(view)]
        now, again = map(_highlights, self._afters)
        # The selection has a look that the rest of the screen does not share.
        looks = [look for _, look in now]
        for text, look in sorted(now, key=lambda pair: (looks.count(pair[1]), -weight(pair[0]))):
            was = any(text in other and look == had for other, had in old)
            steady = (text, look) in again and self._phrases.of(text, self._unsteady) == [text]
            if steady and not was and weight(text) > 1:
                yield Claim({"styles": [{"text": text, **look}]})

    def _moved(self) -> Iterator[Claim]:
        for row, text in sorted(self._on(self._move.after), key=lambda pair: -weight(pair[1])):
            views = (*self._befores, *self._afters)
            held = [text in "".join(view.frame.lines[row : row + 1]) for view in views]
            if weight(text) and held == [False, False, True, True]:
                check = TextCheck("row", "contains", text, row + 1)
                yield Claim({"rows": {str(row + 1): text}}, (check,))

    def _vanished(self) -> Iterator[Claim]:
        for _, text in sorted(self._on(self._move.before), key=lambda pair: -weight(pair[1])):
            gone = not any(text in view.text for view in self._afters)
            if any(map(str.isalpha, text)) and gone and text in self._befores[1].text:
                yield Claim({"screen": {"absent": text}})

    def _cursor(self) -> Iterator[Claim]:
        cursor = self._move.after.cursor
        moved = all(view.cursor[:2] != cursor[:2] for view in self._befores)
        # After a prompt, the column depends on such things as the length of the host's name.
        steady = self._move.after.alternate and cursor == self._afters[1].cursor
        if moved and steady and cursor.visible:
            yield Claim({"cursor": {"row": cursor.row + 1, "column": cursor.column + 1}})

    def _on(self, view: View) -> Iterator[tuple[int, str]]:
        for row, line in enumerate(view.frame.lines):
            for text in self._phrases.of(line, self._unsteady):
                yield row, text

    def _is_new(self, text: str) -> bool:
        return text in self._afters[1].text and not any(text in old.text for old in self._befores)


def _highlights(view: View) -> list[tuple[str, dict[str, Json]]]:
    return [
        (line[start:end].strip(), look)
        for line, spans in zip(view.frame.lines, view.frame.spans or (), strict=False)
        for start, end, style in spans
        if (look := _look(style)) and line[start:end].strip()
    ]


def _look(style: Style) -> dict[str, Json]:
    if style.reverse:
        return {"reverse": True}
    return {} if style.bg is None else {"bg": style.bg}
