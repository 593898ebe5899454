"""Single inputs gathered into the steps that a person would write."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from termverify.record.keyboard import BACKSPACE, LINE_FEED
from termverify.record.moments import Moment, View
from termverify.transcript.inputs import ENTER, Input, Key, Mouse, Paste, Resize, Text, chord_name
from termverify.transcript.observation import Json

_ERASERS = (BACKSPACE, Key(("Control", "h")))
_ERASE_LINE = Key(("Control", "u"))
Action = Literal["start", "type", "submit", "press", "paste", "resize", "click", "scroll"]


class Move(NamedTuple):
    action: Action
    inputs: tuple[Input, ...]
    before: View
    after: View
    seconds: float
    secret: bool = False

    @property
    def text(self) -> str:
        return "".join(sent.text for sent in self.inputs if isinstance(sent, Text | Paste))

    @property
    def enters(self) -> bool:
        return self.inputs[-1:] in ((ENTER,), (LINE_FEED,)) or self.text.endswith("\n")

    def step(self) -> dict[str, Json]:
        """Return it as data for a scenario file."""
        first, count = self.inputs[0], len(self.inputs)
        if isinstance(first, Resize):
            return {"resize": f"{first.columns}x{first.rows}"}
        if isinstance(first, Mouse):
            cell: dict[str, Json] = {"row": first.row + 1, "column": first.column + 1}
            if first.action == "scroll":
                return {"scroll": cell | {"lines": first.delta * count}}
            return {"click": cell | ({} if first.button == "left" else {"button": first.button})}
        if self.action != "press":
            return {self.action: self.text}
        name = chord_name(first.keys) if isinstance(first, Key) else self.text[0]
        name = "Space" if name == " " else name
        if isinstance(first, Key) and len(first.keys[-1]) == 1 and first.keys[0] == "Control":
            name = name[:-1] + name[-1].upper()
        return {"press": name} | ({"times": count} if count > 1 else {})


def gathered(moments: Sequence[Moment]) -> list[Move]:
    moves: list[Move] = []
    for moment in _corrected(moments):
        for move in _moves_of(moment, moves[-1] if moves else None):
            joined = _joined(moves[-1], move) if moves else None
            moves[len(moves) - bool(joined) :] = [joined or move]
    return moves


def _corrected(moments: Sequence[Moment]) -> list[Moment]:
    """Leave out what was typed and then erased, together with the key that erased it."""
    kept: list[Moment] = []
    for moment in moments:
        erased = _erased(kept, moment)
        if erased:
            del kept[-erased:]
            kept[-1] = kept[-1]._replace(after=moment.after._replace(output=kept[-1].after.output))
        else:
            kept.append(moment)
    return kept


def _erased(kept: list[Moment], eraser: Moment) -> int:
    """Count the characters that a key took back, going by the line being as it was before them."""
    if eraser.sent not in (*_ERASERS, _ERASE_LINE):
        return 0
    count = 0
    for typed in reversed(kept):
        if not isinstance(typed.sent, Text) or not (typed.secret or typed.echoed):
            break
        count += 1
        was, now = typed.before, eraser.after
        if not typed.secret and (was.cursor, was.cursor_row) == (now.cursor, now.cursor_row):
            return count
        if eraser.sent != _ERASE_LINE:
            break
    return count if eraser.secret and kept[-1].secret else 0


def _moves_of(moment: Moment, last: Move | None) -> list[Move]:
    sent = moment.sent
    move = Move("press", (sent,) if sent else (), moment.before, moment.after, moment.seconds)
    if moment.secret and moment.text:
        line = moment.text.removesuffix("\n")
        typed = [move._replace(action="type", inputs=(Text(line),), secret=True)] if line else []
        return typed + ([] if line == moment.text else [move._replace(inputs=(ENTER,))])
    if isinstance(sent, Text):
        # Where the cursor is drawn by the program, a typed space may show no sign of itself.
        goes_on = sent.text == " " and last is not None and last.action == "type"
        return [move._replace(action="type") if moment.echoed or goes_on else move]
    if isinstance(sent, Mouse):
        return [move._replace(action="scroll" if sent.action == "scroll" else "click")]
    if isinstance(sent, Paste | Resize):
        return [move._replace(action=sent.kind)]
    return [move if sent else move._replace(action="start")]


def _joined(first: Move, second: Move) -> Move | None:
    both = first._replace(
        inputs=first.inputs + second.inputs, after=second.after, seconds=second.seconds
    )
    sent = second.inputs[0]
    if first.action == "type" and sent == ENTER:
        return both._replace(action="submit")
    if first.action == "press" and second.action == "type" and _shown_whole(first, second):
        return both._replace(action="type", inputs=(Text(both.text),))
    if first.action != second.action or first.secret != second.secret:
        return None
    if first.action in ("type", "paste"):
        return both._replace(inputs=((Text if first.action == "type" else Paste)(both.text),))
    if isinstance(sent, Resize):
        return both._replace(inputs=(sent,))
    if isinstance(sent, Mouse) and first.action == "click":
        return both if sent.action == "release" else None
    # Each Enter may answer a question of its own.
    answered = first.enters and first.after.output.strip() != second.after.output.strip()
    return both if sent == first.inputs[0] and not answered else None


def _shown_whole(key: Move, typing: Move) -> bool:
    """Whether a key was typing after all, as the first is that replaces a field's placeholder."""
    whole = key.text + typing.text
    shown = whole in typing.after.text and whole not in key.before.text
    return bool(key.text.strip()) and shown and not typing.secret
