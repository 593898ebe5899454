"""The seven constraints, applied to a subject that is a process."""

import os
from collections.abc import Iterable

from termverify.errors import RunError
from termverify.launch import CONSTRAINT_ORDER, Command, Launch
from termverify.sandbox import receipts
from termverify.sandbox.clock import Clock
from termverify.sandbox.confinement import Confinement
from termverify.sandbox.environment import (
    base_variables,
    command_variables,
    scenario_variables,
    search_path,
    unpassable,
)
from termverify.sandbox.programs import named_programs, require_program
from termverify.sandbox.setup_lines import SetupError, finish_line, tail
from termverify.sandbox.workspace import Workspace
from termverify.system import host
from termverify.system.process import Invocation, Process, Streams, ToFile
from termverify.transcript.model import Diagnostic, Receipt

SHORTEST_SETUP_TIMEOUT = 60.0


class Sandbox:
    """The surroundings of one run. The order is: negotiate, run_setup, any starts, close."""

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
        self.processes = host.new_process_tree()
        self.processes.hooks.append(self._confinement)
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

    def start(self, command: Command, streams: Streams) -> Process:
        """Start a program under the constraints, or raise RunError."""
        environment = self.environment | command_variables(command)
        folder = self._workspace.root
        words = command.words if command.shell is None else (host.shell(environment),)
        if not words or not words[0]:
            raise RunError("cannot start the program: the command is empty")
        if flaw := unpassable("".join(words) + (command.shell or "")):
            raise RunError(f"cannot start the program: its command holds {flaw}")
        program = require_program(words[0], search_path(environment["PATH"], folder), self._launch)
        stdin = None if command.stdin is None else command.stdin.encode("utf-8", "surrogateescape")
        invocation = Invocation((program, *words[1:]), command.shell, environment, folder, stdin)
        return self.processes.start(invocation, streams)

    def _path(self) -> str:
        return search_path(self.environment["PATH"], self._workspace.root)

    def run_setup(self) -> None:
        """Run the `setup` lines in the root, or raise SetupError at the first that fails."""
        if not self._launch.setup:
            return
        from termverify.sandbox.remedies import hints

        logs = os.path.join(self._workspace.base, "setup")
        try:
            os.makedirs(logs, exist_ok=True)
            # `echo > /dev/stderr` opens the log again by its name.
            self._confinement.allow_writes(logs)
        except OSError as error:
            raise RunError(f"cannot run `setup`: {error.strerror}") from None
        timeout = max(self._launch.timeout, SHORTEST_SETUP_TIMEOUT)
        for index, line in enumerate(self._launch.setup):
            log = os.path.join(logs, f"{index + 1}.log")
            process = self.start(Command(shell=line), ToFile(log))
            if failure := finish_line(self.processes, process, log, timeout):
                printed = tail(log)
                advice = hints(self._launch.constraints, self._receipts, printed)
                parts = (f"the setup line `{line.strip()}` {failure}", printed, *advice)
                raise SetupError("\n".join(filter(None, parts)), index)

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
        """End every process of the run."""
        self.processes.close()
