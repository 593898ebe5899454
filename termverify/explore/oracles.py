"""The faults that one observation can show."""

import os
import re
from collections.abc import Mapping

from termverify.explore.faults import Fault, Subject
from termverify.scenario.variables import bind
from termverify.transcript import inputs
from termverify.transcript.model import Aborted, End, Unsupported
from termverify.transcript.observation import Json, Observation

_BROKEN = "\ufffd"
_PYTHON_PLACE = re.compile(r'File "([^"\n]+)", line (\d+)')
_OTHER_PLACE = re.compile(r"([\w-]+\.(?:rs|go|c|cc|cpp|[cm]?js|ts|rb|java|kt|lua|zig)):(\d+)")


def fault_of_end(subject: Subject, end: End | None, cause: str) -> Fault | None:
    """Judge a run that the adapter gave up."""
    if not isinstance(end, Aborted | Unsupported):
        return None
    if isinstance(end, Unsupported) or not end.blames_subject:
        return Fault("error", end.message)
    if end.code == "epoch-timeout":
        return _hang(subject, cause)
    details = end.details if isinstance(end.details, dict) else {}
    printed = "\n".join(str(details.get(name, "")) for name in ("traceback", "stderr"))
    return _crash(subject, "crash", printed, cause)


def fault_of_process(subject: Subject, seen: Observation, cause: str) -> Fault | None:
    if seen.exit is None:
        stuck = seen.ended in ("busy", "deadline") or (seen.stalled and subject.reads)
        return _hang(subject, cause) if stuck else None
    if seen.exit.kind == "signal" or seen.exit.value not in subject.exploration.allow_exit:
        printed = seen.output.text if seen.output else ""
        return _crash(subject, f"unexpected end with {seen.exit}", printed, cause)
    if seen.terminal is None or not any(seen.terminal):
        return None
    modes = {"raw": "in raw mode", "alternate_screen": "on the alternate screen"}
    left = [mode for mode in modes if getattr(seen.terminal, mode)]
    expected = {"exit": seen.exit.value, "terminal": dict.fromkeys(left, False)}
    title = "the terminal is left " + " and ".join(modes[mode] for mode in left)
    return Fault("terminal", title, ({"expect": expected},))


def fault_of_screen(
    subject: Subject, seen: Observation, variables: Mapping[str, str]
) -> Fault | None:
    exploration = subject.exploration
    broken = seen.frame is not None and _BROKEN in "".join(seen.frame.lines)
    if broken and _BROKEN not in (exploration.alphabet or ""):
        return Fault("utf8", "broken UTF-8", closing(subject, {"screen": {"absent": _BROKEN}}))
    for number, invariant in enumerate(exploration.invariants, 1):
        checks = [bind(item.check, variables) for item in invariant.steps[0].checks]
        # After an exit nothing needs to show any more, but what is ruled out still must not.
        applies = seen.exit is None or all(check.needs().settled for check in checks)
        if applies and not all(check.holds(seen) for check in checks):
            steps = closing(subject, invariant.written[0]["expect"])
            return Fault("invariant", f"invariant {number} is broken", steps)
    return None


def closing(subject: Subject, expected: Json) -> tuple[Json, ...]:
    """Return a last step. Its `exit` makes it wait until the program has settled."""
    targets = expected if isinstance(expected, dict) else {"screen": expected}
    return ({"expect": targets | {"exit": targets.get("exit", subject.ending())}},)


def cause_of(sent: inputs.Input) -> str:
    if sent == inputs.NOTHING:
        return ""
    if isinstance(sent, inputs.Key):
        return inputs.chord_name(sent.keys)
    if isinstance(sent, inputs.Text) and len(sent.text) == 1 and sent.text.isascii():
        return inputs.quote(sent.text)
    return sent.kind


def _hang(subject: Subject, cause: str) -> Fault:
    expected = {"responsive": True} if subject.reads else {}
    return Fault("hang", "hang", closing(subject, expected), cause)


def _crash(subject: Subject, title: str, printed: str, cause: str) -> Fault:
    # Python prints the innermost frame last, and most others print it first.
    places = _PYTHON_PLACE.findall(printed)[-1:] or _OTHER_PLACE.findall(printed)[:1]
    for file, line in places:
        title, cause = f"crash at {os.path.basename(file)}:{line}", ""
    return Fault("crash", title, closing(subject, {}), cause)
