"""Checks as JSON, which is how a transcript says what each epoch waited for."""

from collections.abc import Iterable
from typing import Any, cast

from termverify.checks.capture import CaptureCheck
from termverify.checks.check import Check
from termverify.checks.cursor import CursorCheck
from termverify.checks.process import ExitCheck, ExitChoiceCheck, ResponsiveCheck, TerminalCheck
from termverify.checks.structured import EventsCheck, StateCheck, UiCheck
from termverify.checks.styles import StyleCheck
from termverify.checks.text import ExistsCheck, TextCheck
from termverify.transcript.observation import Json

# Transcripts hold these names and the checks' fields, so neither may change. A snapshot is left
# out: a replay only needs to know that it waited for the program to settle.
_KINDS: dict[str, Any] = {
    "text": TextCheck,
    "exists": ExistsCheck,
    "capture": CaptureCheck,
    "cursor": CursorCheck,
    "style": StyleCheck,
    "exit": ExitCheck,
    "exit-choice": ExitChoiceCheck,
    "responsive": ResponsiveCheck,
    "terminal": TerminalCheck,
    "state": StateCheck,
    "events": EventsCheck,
    "ui": UiCheck,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def to_json(checks: Iterable[Check]) -> list[Json]:
    return [
        {"check": _NAMES[type(check)], **cast(Any, check)._asdict()}
        for check in checks
        if type(check) in _NAMES
    ]


def from_json(stored: Json) -> Check:
    """Raises KeyError or TypeError for what `to_json` did not write."""
    fields = dict(stored)
    check: Check = _KINDS[fields.pop("check")](**fields)
    return check
