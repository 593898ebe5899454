"""The seven constraints, applied to a subject that is a process."""

import os
import sys
from collections.abc import Iterable

from termverify.errors import RunError
from termverify.launch import CONSTRAINT_ORDER, SETUP_FAILED, Launch
from termverify.sandbox import cores, receipts
from termverify.sandbox.clock import Clock
from termverify.sandbox.confinement import Confinement
from termverify.sandbox.environment import (
    base_variables,
    scenario_variables,
    search_path,
    unpassable,
)
from termverify.sandbox.programs import named_programs, require_program
from termverify.sandbox.workspace import Workspace
from termverify.transcript.model import Diagnostic, Receipt

SHORTEST_SETUP_TIMEOUT = 60.0


class Sandbox:
    """Prepares everything in the parent. The order is: negotiate, run_setup, command, confine."""

    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self._launch = launch
        self._workspace = workspace
        own = scenario_variables(launch)
        self._clock = Clock(launch, workspace)
        self._confinement = Confinement(launch, workspace)
        offers = (
            receipts.seed_offer(launch.constraints.seed),
            self._clock.offer(),
            receipts.locale_offer(launch.constraints.locale),
            receipts.timezone_offer(launch.constraints.timezone),
            receipts.terminal_offer(launch),
            self._confinement.filesystem(),
            self._confinement.network(),
        )
        self.environment = base_variables(workspace)
        for offer in offers:
            self.environment.update(offer.variables)
        # A library that the scenario preloads joins the clock's, and does not displace it.
        preloaded = own.pop("LD_PRELOAD", "") if "LD_PRELOAD" in self.environment else ""
        if preloaded:
            self.environment["LD_PRELOAD"] = f"{preloaded}:{self.environment['LD_PRELOAD']}"
        self.environment.update(own)
        if sys.platform == "win32":
            from termverify.system.windows.job import Job

            self.job = Job()
            """Holds every process of the run, those of `setup` too."""
        self._receipts = tuple(
            receipts.settle(name, offer, own, workspace.root)
            for name, offer in zip(CONSTRAINT_ORDER, offers, strict=True)
        )

    def negotiate(self) -> tuple[Receipt, ...]:
        """Return the receipts, up to and including the first that is unsupported."""
        for count, receipt in enumerate(self._receipts, 1):
            if receipt.tier is None:
                return self._receipts[:count]
        return self._receipts

    def command(self) -> list[str]:
        """Return the program's arguments, the first as an absolute path."""
        launch = self._launch
        words = list(launch.command) if launch.shell is None else self._shell(launch.shell)
        if not words or not words[0]:
            raise RunError("cannot start the program: the command is empty")
        if flaw := unpassable("".join(words)):
            raise RunError(f"cannot start the program: its command holds {flaw}")
        return [require_program(words[0], self._path(), launch), *words[1:]]

    def command_line(self) -> str:
        """Return `command` as the one line that Windows takes."""
        from termverify.system.windows.command_line import program_line, shell_line

        words = self.command()
        if self._launch.shell is not None:
            return shell_line(self._launch.shell, words[0])
        return program_line(words, self._shell("")[0])

    def _path(self) -> str:
        return search_path(self.environment["PATH"], self._workspace.root)

    def _shell(self, line: str) -> list[str]:
        if sys.platform == "win32":
            return [self.environment.get("COMSPEC", "cmd.exe"), line]
        return ["/bin/sh", "-c", line]

    @property
    def inherited_fds(self) -> tuple[int, ...]:
        """The descriptors that `confine` needs. It closes them."""
        return self._confinement.descriptors

    def confine(self) -> None:
        """Call in the child, or the thread, that starts the program. If it raises, none may run."""
        self._confinement.enforce()
        cores.release()

    def run_setup(self) -> None:
        """Run the `setup` lines in the root, or raise RunError at the first that fails."""
        if not self._launch.setup:
            return
        from termverify.sandbox.remedies import hints
        from termverify.sandbox.setup_lines import Setting, run_line

        logs = os.path.join(self._workspace.base, "setup")
        try:
            os.makedirs(logs, exist_ok=True)
            # `echo > /dev/stderr` opens the log again by its name.
            self._confinement.allow_writes(logs)
        except OSError as error:
            raise RunError(f"cannot run `setup`: {error.strerror}") from None
        timeout = max(self._launch.timeout, SHORTEST_SETUP_TIMEOUT)
        setting = Setting(
            self._workspace.root, self.environment, self.confine, self.inherited_fds, timeout
        )
        if sys.platform == "win32":
            setting = setting._replace(job=self.job)
        for number, line in enumerate(self._launch.setup, 1):
            failure = run_line(self._shell(line), os.path.join(logs, f"{number}.log"), setting)
            if failure:
                advice = hints(self._launch.constraints, self._receipts, failure.tail)
                parts = (f"{SETUP_FAILED} `{line.strip()}` {failure.how}", failure.tail, *advice)
                raise RunError("\n".join(filter(None, parts)))

    @property
    def clock_ms(self) -> int:
        return self._clock.now_ms

    @property
    def can_advance(self) -> bool:
        return self._clock.can_advance

    def advance(self, delta_ms: int) -> None:
        """Move the clock, or raise InputError."""
        self._clock.advance(delta_ms)

    def diagnostics(self, pids: Iterable[int]) -> tuple[Diagnostic, ...]:
        """Return warnings about the program that has started, given its tree's live processes."""
        if not self._clock.is_faked:
            return ()
        # A program that has already exited can only be judged by its file.
        named = named_programs(self._launch, self._path(), self._workspace.root)
        return self._clock.diagnostics(named, pids)

    def close(self) -> None:
        if sys.platform == "win32":
            self.job.end()
        self._confinement.close()
