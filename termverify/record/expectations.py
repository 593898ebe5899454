"""Picks the expectation that best shows what a step changed."""

from collections.abc import Iterator
from typing import NamedTuple

from termverify.checks.text import TextCheck
from termverify.record.phrases import Phrases, weight, words
from termverify.record.recorded import ScreenState
from termverify.record.steps import RecordedStep
from termverify.transcript.observation import Json, Style


class Expectation(NamedTuple):
    written: dict[str, Json]
    """The members of an `expect`."""
    checks: tuple[TextCheck, ...] = ()
    """What a replay can wait for; empty if it has to settle instead."""


class ReplayedStep(NamedTuple):
    """What a recorded step led to when it was sent again."""

    before: ScreenState
    after: ScreenState
    seconds: float


def expectation_for(
    step: RecordedStep, phrases: Phrases, again: ReplayedStep | None = None
) -> Expectation | None:
    """With `again`, only what the replay showed as well is expected."""
    if (step.secret and step.action == "type") or _is_only_echoed(step):
        return None
    again = again or ReplayedStep(step.before, step.after, step.seconds)
    expectation = next(_Change(step, phrases, again).candidates(), None)
    if files := dict(_written(step.after, again.after, phrases)):
        shown = expectation or Expectation({})
        return shown._replace(written=shown.written | {"files": files})
    return expectation


def _is_only_echoed(step: RecordedStep) -> bool:
    """Whether text just went on a command line, which says little of the program."""
    before, after = ("".join(state.text.split()) for state in (step.before, step.after))
    typing = step.action in ("type", "paste") and not step.after.alternate
    return typing and not step.after.exit and after == before + "".join(step.text.split())


def _written(
    first: ScreenState, second: ScreenState, phrases: Phrases
) -> Iterator[tuple[str, str]]:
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
    def __init__(self, step: RecordedStep, phrases: Phrases, again: ReplayedStep) -> None:
        self._step = step
        self._phrases = phrases
        self._befores = (step.before, again.before)
        self._afters = (step.after, again.after)
        self._unsteady = words(step.after.text) - words(again.after.text)
        self._unsteady_output = words(step.after.output) - words(again.after.output)

    def candidates(self) -> Iterator[Expectation]:
        """Yield the expectations that hold, the most informative first."""
        step = self._step
        ended = step.after.exit is not None
        if (step.enters or ended) and not step.after.alternate:
            yield from self._printed()
        yield from self._appeared()
        # The way in which a program leaves the screen says little, and its exit says enough.
        if not ended and step.action != "start":
            yield from self._highlighted()
            yield from self._moved()
            yield from self._vanished()
            yield from self._cursor()

    def _printed(self) -> Iterator[Expectation]:
        after = self._step.after
        *lines, prompt = after.output.split("\n")
        # What is no longer on the screen may be the debris of painting it.
        shown = "\n".join(after.frame.unwrapped())
        printed = [text for line in lines if (text := self._best_printed(line, shown))]
        found = [text for text in printed if weight(text)]
        asked = self._best_printed(prompt, shown)
        if asked and (not found or asked not in self._step.before.cursor_row):
            found.append(asked)
        if found := found or printed:
            texts = list(dict.fromkeys([found[0], found[-1]]))
            checks = tuple(TextCheck("output", "contains", text) for text in texts)
            yield Expectation({"output": texts if len(texts) > 1 else texts[0]}, checks)

    def _best_printed(self, line: str, shown: str) -> str:
        phrases = self._phrases.of(line, self._unsteady_output)
        held = [text for text in phrases if text in shown and text in self._afters[1].output]
        return max(held, key=weight, default="")

    def _appeared(self) -> Iterator[Expectation]:
        step, typed = self._step, self._step.text.strip()
        found = [text for _, text in self._on(step.after) if self._is_new(text)]
        # Before Enter, the echo of a submitted line was there already.
        if step.action == "submit":
            found = [text for text in found if typed not in text and text not in typed]
        if step.action == "start" and not step.after.alternate:
            found = [text for text in found if text in step.after.cursor_row] or found
        elif step.action != "start":
            found = [text for text in found if weight(text)]

        def merit(text: str) -> tuple[bool, int]:
            is_echo = step.action == "type" and text.endswith(typed)
            return weight(text) > 3 or not is_echo, weight(text)

        if found:
            text = max(found, key=merit)
            yield Expectation({"screen": text}, (TextCheck("screen", "contains", text),))

    def _highlighted(self) -> Iterator[Expectation]:
        old = [pair for state in self._befores for pair in _highlights(state)]
        now, again = map(_highlights, self._afters)
        # The selection has a look that the rest of the screen does not share.
        looks = [look for _, look in now]
        for text, look in sorted(now, key=lambda pair: (looks.count(pair[1]), -weight(pair[0]))):
            was = any(text in other and look == had for other, had in old)
            steady = (text, look) in again and self._phrases.of(text, self._unsteady) == [text]
            if steady and not was and weight(text) > 1:
                yield Expectation({"styles": [{"text": text, **look}]})

    def _moved(self) -> Iterator[Expectation]:
        for row, text in sorted(self._on(self._step.after), key=lambda pair: -weight(pair[1])):
            views = (*self._befores, *self._afters)
            held = [text in "".join(state.frame.lines[row : row + 1]) for state in views]
            if weight(text) and held == [False, False, True, True]:
                check = TextCheck("row", "contains", text, row + 1)
                yield Expectation({"rows": {str(row + 1): text}}, (check,))

    def _vanished(self) -> Iterator[Expectation]:
        for _, text in sorted(self._on(self._step.before), key=lambda pair: -weight(pair[1])):
            gone = not any(text in state.text for state in self._afters)
            if any(map(str.isalpha, text)) and gone and text in self._befores[1].text:
                yield Expectation({"screen": {"absent": text}})

    def _cursor(self) -> Iterator[Expectation]:
        cursor = self._step.after.cursor
        moved = all(state.cursor[:2] != cursor[:2] for state in self._befores)
        # After a prompt, the column depends on such things as the length of the host's name.
        steady = self._step.after.alternate and cursor == self._afters[1].cursor
        if moved and steady and cursor.visible:
            yield Expectation({"cursor": {"row": cursor.row + 1, "column": cursor.column + 1}})

    def _on(self, state: ScreenState) -> Iterator[tuple[int, str]]:
        for row, line in enumerate(state.frame.lines):
            for text in self._phrases.of(line, self._unsteady):
                yield row, text

    def _is_new(self, text: str) -> bool:
        return text in self._afters[1].text and not any(text in old.text for old in self._befores)


def _highlights(state: ScreenState) -> list[tuple[str, dict[str, Json]]]:
    return [
        (line[start:end].strip(), look)
        for line, spans in zip(state.frame.lines, state.frame.spans or (), strict=False)
        for start, end, style in spans
        if (look := _look(style)) and line[start:end].strip()
    ]


def _look(style: Style) -> dict[str, Json]:
    if style.reverse:
        return {"reverse": True}
    return {} if style.bg is None else {"bg": style.bg}
