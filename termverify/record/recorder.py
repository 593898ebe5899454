"""`termverify record`: run a program for the user, save the scenario, and replay it."""

import contextlib
import os
import sys
from collections.abc import Sequence

from termverify.errors import RunError
from termverify.launch import Launch
from termverify.record.destination import Destination
from termverify.record.draft import Draft
from termverify.record.live import Handover
from termverify.record.mirror import Mirror
from termverify.record.replaying import is_clean, verify
from termverify.record.surroundings import added_lines, launch_keys, text_files
from termverify.record.user import UserTerminal
from termverify.report.console import Console
from termverify.report.escape import one_line
from termverify.report.wording import count
from termverify.runner.interrupts import interrupt_once
from termverify.session import Session
from termverify.system.host import shell_word, temporary_parent
from termverify.transcript.model import Aborted, Unsupported
from termverify.transcript.observation import Json
from termverify.verdict.results import NOT_MADE


def record(path: str, command: Sequence[str], copies: Sequence[str], replace: bool) -> int:
    """Return the exit status: 0 only if the scenario was written and passes."""
    destination = Destination(path, replace)
    user = UserTerminal("record")
    keys, launch = _opening(launch_keys(command, copies, destination.folder), destination, user)
    with user.signals_noted():
        draft = _record(keys, launch, user, destination)
    if user.interrupted:
        _say("The recording was interrupted, and has not been replayed.")
        return 130
    interrupt_once()
    return _check(draft, destination)


def _opening(
    keys: dict[str, Json], destination: Destination, user: UserTerminal
) -> tuple[dict[str, Json], Launch]:
    """Add the keys in which this recording differs from the folder's defaults."""
    inherited = destination.launch_of(keys)
    if inherited.adapter != "terminal":
        keys = keys | {"adapter": "terminal"}
    size = user.size()
    if size and size != (inherited.constraints.columns, inherited.constraints.rows):
        keys = keys | {"constraints": {"terminal": f"{size[0]}x{size[1]}"}}
    return keys, destination.launch_of(keys)


def _record(
    keys: dict[str, Json], launch: Launch, user: UserTerminal, destination: Destination
) -> Draft:
    """Hand the program to the user. Once it has started, the steps are saved whatever happens."""
    with Session(launch._replace(ready="auto"), "recording", temporary_parent()) as session:
        session.negotiate()
        if isinstance(session.end, Aborted | Unsupported):
            raise RunError(session.end.message)
        root, mirror = session.workspace.root, Mirror()
        files = text_files(root)
        session.begin()
        terminal = session.live()
        assert terminal is not None
        handover = Handover(terminal, user, mirror, launch.horizon)
        try:
            with user.raw_mode(), user.showing(mirror):
                user.say(_introduction(session.launch))
                handover.run(presses_to_leave=2)
        finally:
            *events, last = handover.events
            if last.after.exit:
                written = added_lines(files, text_files(root))
                last = last._replace(after=last.after._replace(files=written))
            folders = (session.workspace.base, os.getcwd(), destination.folder)
            draft = Draft(keys, [*events, last], [path for path in folders if path != os.sep])
            destination.save(draft.text())
            _tell_of(draft, destination)
    return draft


def _introduction(launch: Launch) -> str:
    copied = ", ".join(one_line(os.path.relpath(path)) for path in launch.copy)
    place = f"with a copy of `{copied}`" if copied else "(--copy . brings this one's files)"
    return (
        f"Recording in a fresh folder {place}.\nTo finish, leave the program or press Ctrl+] twice."
    )


def _tell_of(draft: Draft, destination: Destination) -> None:
    _say(f"Wrote {one_line(destination.path)}.")
    if draft.secrets:
        names = " and ".join(draft.secrets)
        _say(f"Hidden input was not written down. Set {names} to run the scenario.")


def _check(draft: Draft, destination: Destination) -> int:
    _say("Replaying it…")
    result = verify(draft, destination)
    for number, fate in zip(draft.changes(), ("weakened", "dropped"), strict=True):
        if number:
            _say(f"{count(number, 'expectation')} did not hold again: {fate}.")
    again = f"termverify run --strict {one_line(shell_word(destination.path))}"
    if is_clean(result):
        _say(f"It passes: {again}")
        return 0
    Console(sys.stdout, total=0, strict=True).add(result)
    sys.stdout.flush()
    _say(f"It does not pass as it stands. Edit it, then: {again}")
    return 3 if result.status in NOT_MADE else 1


def _say(text: str) -> None:
    # The terminal may have been closed.
    with contextlib.suppress(OSError):
        os.write(1, f"{text}\n".encode(sys.stdout.encoding, "replace"))
