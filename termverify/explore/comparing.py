"""How two observations differ, and the expectation that the right one meets."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from termverify.checks import explaining
from termverify.checks.matching import normalized
from termverify.checks.patterns import mask_text
from termverify.checks.structured import same_json
from termverify.scenario.variables import map_text, unbind
from termverify.transcript.observation import Json, Observation
from termverify.transcript.redaction import Redactor

_VARIES = re.compile(r"<(?:masked|root|home|run|here|secret:[^>]*)>")
_MOST_ROWS_EXPECTED = 3


class View(NamedTuple):
    """An observation, with what it takes to leave out the parts that may vary."""

    seen: Observation
    redactor: Redactor
    masks: Sequence[str]

    def rows(self) -> list[str]:
        lines = self.redactor.redact_frame(self.seen.frame).lines if self.seen.frame else ()
        return [mask_text(normalized(line), self.masks) for line in lines]

    def steady(self, value: Json) -> Json:
        return map_text(value, lambda text: mask_text(self.redactor.redact_text(text), self.masks))


class Difference(NamedTuple):
    aspect: str
    expected: dict[str, Json]
    detail: str = ""


def screen_difference(actual: View, right: View) -> Difference | None:
    if actual.seen.frame == right.seen.frame:
        return None
    shown, wanted = actual.rows(), right.rows()
    rows = {
        number: _row_expectation(row)
        for number, (other, row) in enumerate(zip_longest(shown, wanted, fillvalue=""), 1)
        if other != row
    }
    if not rows:
        return None
    detail = explaining.diff("\n".join(wanted).rstrip(), "\n".join(shown).rstrip())
    return Difference("screen", {"rows": dict(list(rows.items())[:_MOST_ROWS_EXPECTED])}, detail)


def behaviour_difference(actual: View, right: View) -> Difference | None:
    """Compare what two programs have to agree on."""
    if actual.seen.exit != right.seen.exit:
        return Difference("exit", {"exit": right.seen.exit.value if right.seen.exit else "running"})
    if found := screen_difference(actual, right):
        return found
    ours, theirs = _members(actual.seen.state), _members(right.seen.state)
    for name, value in theirs.items():
        if name not in ours or not _alike(actual, ours[name], right, value):
            return Difference("state", {"state": unbind({name: value})})
    return None


def any_difference(actual: View, right: View) -> Difference | None:
    """Compare what two runs of one program have to agree on."""
    if found := behaviour_difference(actual, right):
        return found
    # Masked text may vary in length, and so move the cursor.
    for aspect in ("state", "events", "title", "focus", "mode", *["cursor"] * (not actual.masks)):
        first, second = getattr(actual.seen, aspect), getattr(right.seen, aspect)
        if not _alike(actual, first, right, second):
            detail = explaining.diff(repr(right.steady(second)), repr(actual.steady(first)))
            return Difference(aspect, {}, detail)
    return None


def _alike(actual: View, first: Json, right: View, second: Json) -> bool:
    return same_json(first, second) or same_json(actual.steady(first), right.steady(second))


def _members(state: Json) -> dict[str, Json]:
    if isinstance(state, list):
        return {str(index): item for index, item in enumerate(state)}
    return state if isinstance(state, dict) else {}


def _row_expectation(row: str) -> Json:
    parts = _VARIES.split(row)
    if len(parts) == 1:
        return {"equals": unbind(row)}
    return {"matches": "^" + ".*".join(map(re.escape, parts)) + "$"}
