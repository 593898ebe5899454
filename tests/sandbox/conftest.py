import subprocess
import sys
import textwrap
import time

import pytest

from termverify.launch import Command, Constraints, Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.sandbox.workspace import Workspace
from termverify.system.process import OnPipes


class Box:
    """A populated workspace with its sandbox, and a way to run programs in them."""

    def __init__(self, parent, fields):
        constraints = {name: fields.pop(name) for name in Constraints._fields if name in fields}
        self.launch = Launch(constraints=Constraints(**constraints), **fields)
        self.workspace = Workspace(str(parent))
        self.workspace.populate(self.launch)
        self.sandbox = Sandbox(self.launch, self.workspace)
        self.receipts = {receipt.constraint: receipt for receipt in self.sandbox.negotiate()}

    def start(self, *words):
        return self.sandbox.start(
            Command(tuple(map(str, words))), OnPipes(merged=True, keep_stdin=True)
        )

    def read(self, process, until=None):
        """Return what a process prints up to its exit, or until that ends with `until`."""
        printed, deadline = b"", time.monotonic() + 60
        while time.monotonic() < deadline:
            ended = process.exit()
            printed += (more := process.stdout.read())
            if (ended and not more) or (until and printed.endswith(until)):
                return printed.decode().strip()
            if not ended:
                self.sandbox.processes.wait(1)
        raise TimeoutError(printed)

    def run(self, *words):
        return self.read(self.sandbox.start(Command(tuple(map(str, words))), OnPipes(merged=True)))

    def shell(self, line):
        return self.run("/bin/sh", "-c", line)

    def python(self, code):
        return self.run(sys.executable, "-c", textwrap.dedent(code))


@pytest.fixture
def box(tmp_path):
    """Make a Box from fields of Launch and of Constraints."""
    made = []

    def make(parent=tmp_path, **fields):
        made.append(Box(parent, fields))
        return made[-1]

    yield make
    for each in reversed(made):
        each.sandbox.close()
        each.workspace.remove()


@pytest.fixture
def compile_c(tmp_path):
    def build(name, source, *flags):
        program = tmp_path / name
        command = ["gcc", "-x", "c", "-", "-o", program, *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return str(program)

    return build
