"""Tells which typing was a secret. A doubt is settled in favour of hiding it."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from termverify.record.handover import RecordedInput
from termverify.record.keyboard import LINE_FEED, TAB
from termverify.transcript.inputs import ENTER, ESCAPE, Key, Mouse, Paste

_WORDS = (
    r"pass ?(?:word|phrase|code|wd)|passwort|kennwort|mot de passe|contraseña|senha|пароль"
    r"|密码|密碼|パスワード|비밀번호|(?<![a-z])(?:pin|otp|secret|token|api[ _]?key)(?![a-z])"
)
_PROMPT = re.compile(rf"(?:{_WORDS})[^:$#]{{0,80}}[:：›»]\s*$", re.IGNORECASE)
_MASKS = "*•●∙·▪"
_ACCEPTS = (ENTER, LINE_FEED, TAB, Paste("\n"))
_ABANDONS = (ESCAPE, *(Key(("Control", key)) for key in "cd"))
_LEAVES = (Key(("ArrowUp",)), Key(("ArrowDown",)), Key(("Shift", "Tab")))
_ROWS_FROM_LABEL = 4


def marked(events: Sequence[RecordedInput]) -> list[RecordedInput]:
    """Mark each secret from its first character to the end of its entry."""
    found = []
    for entry in _entries(events):
        start = _start_of_secret(entry)
        found += entry[:start] + [event._replace(secret=True) for event in entry[start:]]
    return found


def _entries(events: Sequence[RecordedInput]) -> Iterator[list[RecordedInput]]:
    entry: list[RecordedInput] = []
    for event in events:
        entry.append(event)
        ends = event.sent in (*_ACCEPTS, *_ABANDONS, *_LEAVES) or isinstance(event.sent, Mouse)
        if ends or event.text.endswith("\n"):
            yield entry
            entry = []
    if entry:
        yield entry


def _start_of_secret(entry: list[RecordedInput]) -> int:
    accepted = entry[-1].sent in _ACCEPTS
    places = [index for index, event in enumerate(entry) if event.text.strip("\n")]
    typed = [entry[index] for index in places]
    for at, event in enumerate(typed):
        # A prompt that the user has just typed, into an editor for instance, is no prompt.
        prompted = not (at and typed[at - 1].echoed) and _PROMPT.search(event.before.prompt)
        rest = typed[at : at + 64]
        hidden = event.cooked and not event.echo
        if hidden or prompted or _masked(rest) or _unseen(rest, accepted) or _labelled(rest):
            return places[at]
    return len(entry)


def _masked(typed: list[RecordedInput]) -> bool:
    def adds_mask(event: RecordedInput) -> bool:
        return any(event.after.text.count(m) > event.before.text.count(m) for m in _MASKS)

    masked = list(takewhile(adds_mask, typed))
    text = "".join(event.text for event in masked)
    return len(text) > 1 and any(m.text.strip() and not _shows(m) for m in masked)


def _unseen(typed: list[RecordedInput], accepted: bool) -> bool:
    """Whether several characters in a row changed nothing, as commands seldom do."""
    silent = list(takewhile(_changed_nothing, typed))
    text = "".join(event.text for event in silent)
    varied = len(set(text)) > 1
    if accepted and len(silent) == len(typed) and len(text) > 1:
        return varied or typed[0].before.cursor.visible
    return varied and len(text) > 2


def _labelled(typed: list[RecordedInput]) -> bool:
    """Whether unshown text went into a field labelled as secret, on a changing screen."""
    before = typed[0].before
    row = before.cursor.row
    near = before.frame.lines[max(0, row - _ROWS_FROM_LABEL) : row + 1]
    if not re.search(_WORDS, "\n".join(near) if before.cursor.visible else before.text, re.I):
        return False
    unshown = takewhile(lambda m: not _shows(m) and m.after.cursor.row == row, typed)
    return len(set("".join(event.text for event in unshown))) > 2


def _shows(event: RecordedInput) -> bool:
    if len(event.text) == 1:
        return event.echoed
    words = event.text.split()
    return not words or words[-1][-8:] in event.after.text


def _changed_nothing(event: RecordedInput) -> bool:
    before, after = event.before, event.after
    return not event.echo and (before.frame, before.cursor) == (after.frame, after.cursor)
