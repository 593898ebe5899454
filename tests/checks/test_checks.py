"""Each check against observations on which it must hold, and ones on which it must not."""

import json

import pytest

from termverify.checks import registry
from termverify.checks.capture import CaptureCheck
from termverify.checks.cursor import CursorCheck
from termverify.checks.files import ExistsCheck
from termverify.checks.process import ExitCheck, ExitChoiceCheck, TerminalCheck
from termverify.checks.structured import EventsCheck, StateCheck, UiCheck
from termverify.checks.styles import StyleCheck
from termverify.checks.text import TextCheck
from termverify.screen.terminal import Terminal
from termverify.transcript.observation import Event, Excerpt, Exit, FileState, Observation


def shown(text):
    terminal = Terminal(10, 4)
    terminal.feed(text.replace("\n", "\r\n").encode())
    return Observation(terminal.frame(styles=True), terminal.cursor())


def screen(matcher, text):
    return TextCheck("screen", matcher, text)


def file(matcher, text):
    return TextCheck("file", matcher, text, path="f")


def holding(text, cut=False):
    return Observation(files={"f": FileState(True, Excerpt(text, cut))})


MISSING = Observation(files={"f": FileState(False)})
STATE = Observation(state={"a": {"b": [1, True]}, "x.y": None}, events=(Event("a"), Event("b", 2)))
CASES = [
    (screen("contains", "$ "), shown("$ "), True),
    (screen("contains", "$ "), shown("$x"), False),
    (screen("absent", "$ "), shown("$ "), False),
    (screen("contains", "a \nb"), shown("a\nb"), True),
    (screen("contains", "the count 10"), shown("the count 10"), True),
    (screen("absent", "count 10"), shown("the count 10"), False),
    (screen("contains", "count 1 "), shown("my count 10"), False),
    (screen("contains", "0123456789ab"), shown("0123456789\nab"), False),
    (screen("matches", r"^\d{12}$"), shown("012345678901"), True),
    (screen("matches", "^b$"), shown("a\nb"), True),
    (screen("contains", "e\u0301"), shown("é"), True),
    (screen("absent", "é"), shown("e\u0301"), False),
    (screen("equals", "a \nb\n\n"), shown("a\nb"), True),
    (screen("equals", "b"), shown("\nb"), False),
    (screen("absent", "a"), Observation(), False),
    (TextCheck("row", "equals", "b", -3), shown("a\nb"), True),
    (TextCheck("row", "absent", "b", 5), shown("a"), False),
    (TextCheck("output", "absent", "a"), Observation(), False),
    (file("equals", "a"), holding("a\n"), True),
    (file("equals", "a"), holding("a \n"), False),
    (file("equals", "a"), holding("a", cut=True), False),
    (file("contains", "a"), holding("a", cut=True), True),
    (file("absent", "b"), holding("a", cut=True), False),
    (file("absent", "b"), MISSING, False),
    (ExistsCheck("f", False), MISSING, True),
    (ExistsCheck("f", False), Observation(), False),
    (CursorCheck(-3, 2, True), shown("a\nb"), True),
    (CursorCheck(column=1), shown("a\nb"), False),
    (ExitCheck("code", 0), Observation(), False),
    (ExitCheck("signal", "SIGINT"), Observation(exit=Exit("signal", "SIGINT")), True),
    (ExitCheck("running"), Observation(exit=Exit("code", 0)), False),
    (ExitChoiceCheck([0, 2], may_run=False), Observation(exit=Exit("code", 2)), True),
    (ExitChoiceCheck([0, 2], may_run=False), Observation(), False),
    (ExitChoiceCheck([0], may_run=True), Observation(), True),
    (ExitChoiceCheck([0], may_run=True), Observation(exit=Exit("signal", "SIGHUP")), False),
    (TerminalCheck("raw", False), Observation(), False),
    (StyleCheck("ab", {"fg": 1}), shown("ab \x1b[31mab"), True),
    (StyleCheck("ab", {"fg": 1}), shown("\x1b[31ma\x1b[mb"), False),
    (StyleCheck("a b", {"bold": True}), shown("\x1b[1ma\x1b[Cb"), True),
    (StyleCheck("a b", {"reverse": True}), shown("\x1b[7ma\x1b[Cb"), False),
    (StyleCheck("界x", {"bg": "#010203"}), shown("123456789\x1b[48;2;1;2;3m界x"), True),
    (StyleCheck("a", {"fg": None}), shown("\x1b[30ma"), False),
    (StyleCheck("z", {"bold": False}), shown("a"), False),
    (CaptureCheck("n", r"id (\d*)"), shown("id x"), False),
    (CaptureCheck("n", r"id (\d*)"), shown("id x\nid 7"), True),
    (StateCheck("a.b.0", 1.0), STATE, True),
    (StateCheck("a.b.1", 1), STATE, False),
    (StateCheck("x.y", None), STATE, True),
    (StateCheck("a.c", None), STATE, False),
    (EventsCheck([{"type": "a"}, {"type": "b", "data": 2}]), STATE, True),
    (EventsCheck([{"type": "b"}, {"type": "a"}]), STATE, False),
    (EventsCheck([{"type": "b", "data": None}]), STATE, False),
    (UiCheck("mode", "insert"), STATE, False),
]


@pytest.mark.parametrize(("check", "seen", "holds"), CASES)
def test_a_check_and_its_stored_form(check, seen, holds):
    (revived,) = map(registry.from_json, json.loads(json.dumps(registry.to_json([check]))))
    assert check.holds(seen) == revived.holds(seen) == holds
    assert holds or check.explain(seen).message


@pytest.mark.parametrize(
    ("check", "text", "message"),
    [
        (
            screen("contains", "Bananna"),
            "\n> banana",
            'not on the screen; closest is "banana" at row 2',
        ),
        (screen("contains", "zebra"), "> banana", "not on the screen"),
        (screen("absent", "b"), "a\nb", "is on the screen, at row 2"),
        (StyleCheck("ok", {"fg": 1}), "\x1b[1;32mok", '"ok" at row 1 is fg green, bold'),
        (CursorCheck(row=2), "ab", "the cursor is at row 1, column 3 and visible"),
    ],
)
def test_explanations(check, text, message):
    assert check.explain(shown(text)).message == message
