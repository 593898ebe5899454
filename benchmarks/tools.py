"""Installs TermVerify from a wheel beside its peers, and times them as whole processes."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from termverify.scenario.writing import to_yaml

HERE = Path(__file__).resolve().parent
BIN = HERE.parent / ".tools" / "bench" / "bin"
PEERS = ("tui-test==0.1.1", "pexpect==4.9.0", "pyte==0.8.2")
OURS, TUI_TEST, PEXPECT = TOOLS = ("TermVerify", "tui-test", "pexpect")
SCENARIOS_PER_FILE = 100


class Measured(NamedTuple):
    seconds: float
    passed: int


def install():
    if not BIN.exists():
        subprocess.run([sys.executable, "-m", "venv", BIN.parent], check=True)
    pip = [BIN / "python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, *PEERS, HERE.parent], check=True)


class Workload:
    """One list of scenarios, written out for each tool."""

    def __init__(self, scenarios):
        self.count = len(scenarios)
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        (self.folder / "work.json").write_text(json.dumps(scenarios))
        (self.folder / "specs").mkdir()
        for start in range(0, self.count, SCENARIOS_PER_FILE):
            part = enumerate(scenarios[start : start + SCENARIOS_PER_FILE], start)
            text = "---\n".join(to_yaml({"name": f"case {number}"} | data) for number, data in part)
            (self.folder / "specs" / f"{start:06}.yaml").write_text(text)

    def run(self, tool, jobs=1, careful=False, under=()):
        command = [BIN / "python", HERE / "peer.py", tool, "work.json", *["careful"] * careful]
        if tool == OURS:
            command = [BIN / "termverify", "run", "-j", str(jobs)]
        return measure([*under, *command], self.folder)

    def timed(self, tool, jobs=1, under=()):
        """Run work that must pass: the time of a run that failed would mean nothing."""
        measured = self.run(tool, jobs, under=under)
        if measured.passed != self.count:
            sys.exit(f"{tool} passed only {measured.passed} of {self.count} scenarios")
        return measured


def measure(command, folder):
    environment = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder),
    }
    began = time.perf_counter()
    printed = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE).stdout
    seconds = time.perf_counter() - began
    passed = re.search(rb"(\d+) passed[^\n]*\n$", printed.replace(b",", b""))
    return Measured(seconds, int(passed[1]) if passed else 0)


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    print(
        "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines),
        end="\n\n",
        flush=True,
    )
