import os
import random
import signal
import sys

import pytest
from support import posix_only, write

from termverify.errors import RunError
from termverify.launch import Constraints
from termverify.transcript.inputs import ENTER, NOTHING, Advance, Paste, Resize, Stop
from termverify.transcript.model import Finished
from termverify.transcript.observation import Event, Exit

PATIENT = 20


def app(handle="pass", view="View(state=self.state)"):
    body = handle.replace("\n", "\n        ")
    return f"""
import os, sys, time
class App:
    def __init__(self, ports):
        self.ports, self.state = ports, []
    def handle(self, sent):
        ports = self.ports
        {body}
    def view(self):
        ports = self.ports
        return {view}
"""


def after(adapter, *inputs, timeout=PATIENT):
    outcome = adapter.start(PATIENT)
    for sent in inputs:
        outcome = adapter.dispatch(sent, timeout)
    return outcome


def test_the_ports_carry_every_constraint(direct):
    asked = Constraints(
        7, 0, "de_DE.UTF-8", "Asia/Tokyo", network="allow-list", allowed=(("a", 1),)
    )
    state = (
        "[ports.random.random(), ports.now().isoformat(), ports.locale, ports.columns, "
        "ports.may_connect('a', 1), ports.may_connect('a', 2), ports.env, os.listdir(ports.root)]"
    )
    source = app("open('here', 'w').close()", f"View('one\\ntwo  ', {state})")
    adapter = direct(source, constraints=asked, env=(("A", "b"),))
    assert [receipt.tier for receipt in adapter.negotiate()] == ["constructive"] * 7
    seen = after(adapter, Advance(1000), Resize(9, 3)).observation
    rng = random.Random(7)
    third = [rng.random() for _ in range(3)][-1]
    now = "1970-01-01T09:00:01+09:00"
    assert seen.state == [third, now, "de-DE", 9, True, False, {"A": "b"}, ["here"]]
    assert seen.frame[:3] == (("one", "two", ""), 9, 3)


def test_an_unknown_zone_is_unsupported(direct):
    receipts = direct(app(), constraints=Constraints(timezone="Mars/Base")).negotiate()
    assert (receipts[-1].constraint, receipts[-1].tier) == ("timezone", None)


def test_an_observation_is_a_snapshot_and_another_look_disturbs_nothing(direct):
    adapter = direct(app("self.state.append(sent.kind); ports.emit('got', self.state)"))
    first = after(adapter, Paste("a")).observation
    assert adapter.dispatch(NOTHING, PATIENT).observation == first
    assert adapter.dispatch(ENTER, PATIENT).observation.events == (Event("got", ["text", "key"]),)
    assert (first.state, first.events) == (["text"], (Event("got", ["text"]),))
    assert adapter.close().forced


def test_lines_past_the_last_row_are_kept(direct):
    frame = after(direct(app(view="View(['a', 'b'])")), Resize(5, 1)).observation.frame
    assert (frame.lines, frame.rows) == (("a", "b"), 2)


@pytest.mark.parametrize(
    ("handle", "sent", "code"), [("ports.exit(3)", ENTER, 3), ("pass", Stop(), 0)]
)
def test_exits(direct, handle, sent, code):
    adapter = direct(app(handle))
    outcome = after(adapter, sent)
    assert outcome.observation.exit == Exit("code", code)
    assert outcome.end == adapter.close() == Finished(Exit("code", code))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (app("1 / 0"), "ZeroDivisionError"),
        (app("sys.exit(0)"), "ports.exit()"),
        (app("input()"), "EOFError"),
        (app("self.handle(sent)"), "RecursionError"),
        (app("self.state.append({1})"), "not JSON"),
        (app("self.state.append(float('nan'))"), "not JSON"),
        (app("self.state.append(self.state)"), "not JSON"),
        (app("self.state += [0] * 20_000"), "ceiling"),
        (app("ports.emit('')"), "type"),
        (app("ports.exit('bye')"), "exit code"),
        (app("yield"), "generator"),
        (app(view="None"), "must return a View"),
        (app(view="View(focus='nowhere')"), "focus"),
        (app(view="View(cursor=Cursor(-1))"), "cursor"),
        ("def App(ports): pass", "lacks handle"),
        ("import no_such_dependency", "ModuleNotFoundError"),
        ("def (", "SyntaxError"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_is_a_structured_failure(direct, source, words):
    adapter = direct(source)
    end = adapter.start(PATIENT).end or adapter.dispatch(ENTER, PATIENT).end
    assert end.code == "application-error"
    assert words in end.message


def test_a_traceback_shows_the_application_alone(direct):
    details = after(direct(app("print('so far'); 1 / 0")), ENTER).end.details
    assert details["traceback"].count('File "') == 1
    assert "in handle" in details["traceback"]
    assert details["printed"] == "so far"


@pytest.mark.parametrize("name", ["gone:App", "app:Gone", "app", ".app:App"])
def test_a_missing_factory_cannot_be_started(direct, name):
    with pytest.raises(RunError):
        direct(app(), app=name).start(PATIENT)


@posix_only
@pytest.mark.parametrize(
    "hang",
    [
        "while True: pass",
        "time.sleep(99)",
        "try: time.sleep(99)\nexcept BaseException: pass",
        "try: time.sleep(99)\nexcept BaseException: time.sleep(99)",
        "while True:\n try: time.sleep(99)\n except Exception:\n  self.state = 1",
    ],
)
def test_a_hang_ends_at_the_deadline(direct, hang):
    before = signal.getsignal(signal.SIGALRM)
    assert after(direct(app(hang)), ENTER, timeout=0.05).end.code == "epoch-timeout"
    assert signal.getsignal(signal.SIGALRM) == before
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_the_process_is_left_as_it_was(direct, capfd, tmp_path):
    before = os.getcwd(), list(sys.path), sys.stdout
    noise = "print(1); print(2, file=sys.stderr); sys.stdout.buffer.write(b'3'); os.write(1, b'4')"
    assert after(direct(app(noise)), ENTER).end is None
    assert capfd.readouterr() == ("", "")
    assert (os.getcwd(), sys.path, sys.stdout) == before
    assert "app" not in sys.modules
    assert os.listdir(tmp_path / "app") == ["app.py"]


def test_equally_named_modules_stay_apart_and_each_run_is_fresh(direct, tmp_path):
    source = app("import store; store.items.append(1); self.state = store.items")
    for folder in "ab":
        write(tmp_path / folder / "store.py", f"items = [{folder!r}]")
    a, b = direct(source, "a"), direct(source, "b")
    assert after(a, ENTER).observation.state == ["a", 1]
    assert after(b, ENTER).observation.state == ["b", 1]
    assert a.dispatch(ENTER, PATIENT).observation.state == ["a", 1, 1]
    assert after(direct(source, "a"), ENTER).observation.state == ["a", 1]


@posix_only
def test_setup_lines_run_first(direct):
    adapter = direct(app(view="View(state=os.listdir())"), setup=("touch made",))
    assert after(adapter).observation.state == ["made"]
