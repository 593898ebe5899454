import subprocess
import sys
import textwrap

import pytest

from termverify.launch import Constraints, Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.sandbox.workspace import Workspace


class Box:
    """A populated workspace with its sandbox, and a way to run programs in them."""

    def __init__(self, parent, fields):
        constraints = {name: fields.pop(name) for name in Constraints._fields if name in fields}
        self.launch = Launch(constraints=Constraints(**constraints), **fields)
        self.workspace = Workspace(str(parent))
        self.workspace.populate(self.launch)
        self.sandbox = Sandbox(self.launch, self.workspace)
        self.receipts = {receipt.constraint: receipt for receipt in self.sandbox.negotiate()}

    def start(self, *command):
        return subprocess.Popen(
            command,
            cwd=self.workspace.root,
            env=self.sandbox.environment,
            pass_fds=self.sandbox.inherited_fds,
            preexec_fn=self.sandbox.confine,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, *command):
        with self.start(*command) as process:
            try:
                return process.communicate(timeout=60)[0].strip()
            finally:
                process.kill()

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
    for each in made:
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
