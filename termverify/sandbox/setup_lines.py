"""Runs the shell lines that prepare a root."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from termverify.errors import RunError
from termverify.storage import decode_text

MOST_OUTPUT_BYTES = 256 * 2**20
_TAIL_BYTES = 4096
_TAIL_LINES = 12
_LOOK_EVERY = 0.05


class Setting(NamedTuple):
    """Where and how a line runs."""

    root: str
    environment: Mapping[str, str]
    confine: Callable[[], None]
    inherited_fds: tuple[int, ...]
    timeout: float
    job: Any = None
    """On Windows, the run's job."""


class Failure(NamedTuple):
    how: str
    tail: str


def run_line(command: Sequence[str], log: str, setting: Setting) -> Failure | None:
    """Run a shell to its end, with its output in `log`: a daemon would hold a pipe open."""
    try:
        with open(log, "a+b", buffering=0) as output:
            process = _start(command, output.fileno(), setting)
            try:
                how = _wait(process, output.fileno(), setting.timeout)
            finally:
                _end(process)
            if not how:
                return None
            output.seek(max(0, os.fstat(output.fileno()).st_size - _TAIL_BYTES))
            lines = decode_text(output.read(_TAIL_BYTES), "replace").rstrip().split("\n")
            return Failure(how, "\n".join(lines[-_TAIL_LINES:]))
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise RunError(f"cannot run `setup` under the constraints: {error}") from None


def _start(command: Sequence[str], output: int, setting: Setting) -> "subprocess.Popen[bytes]":
    options: dict[str, Any] = {"cwd": setting.root, "env": setting.environment}
    options |= {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    if sys.platform == "win32":
        from termverify.system.windows.command_line import shell_line

        shell, line = command
        process: subprocess.Popen[bytes] = setting.job.start(
            shell_line(line, shell), subprocess.CREATE_NO_WINDOW, **options
        )
        return process
    from termverify.system.posix.signals import ignored_signals, restore_default_signals

    def prepare() -> None:
        restore_default_signals(ignored_signals())
        setting.confine()

    return subprocess.Popen(
        command,
        start_new_session=True,
        pass_fds=setting.inherited_fds,
        preexec_fn=prepare,
        **options,
    )


def _wait(process: "subprocess.Popen[bytes]", output: int, timeout: float) -> str:
    """Return what went wrong, or an empty string."""
    deadline = time.monotonic() + timeout
    while process.returncode is None:
        if time.monotonic() > deadline:
            return f"did not end within {timeout:g} s"
        if os.fstat(output).st_size > MOST_OUTPUT_BYTES:
            return f"printed more than the limit of {MOST_OUTPUT_BYTES:,} bytes"
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_LOOK_EVERY)
    if process.returncode < 0:
        return f"was ended by signal {-process.returncode}"
    return f"failed with exit code {process.returncode}" if process.returncode else ""


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is not None:
        return
    if sys.platform != "win32":
        # The shell leads a session and has not been reaped, so the group is still its own.
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
