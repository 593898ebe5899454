"""False passes on programs that react late, and flakes beside busy loops. Ours must be 0 and 0."""

import contextlib
import subprocess
import sys

import workloads
from tools import OURS, TOOLS, Workload, install, table

RUNS = 1000
BUSY_LOOPS = 4


@contextlib.contextmanager
def busy_loops():
    # Each stops by itself if this script is killed.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    loops = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(BUSY_LOOPS)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def main():
    late, sound = Workload(workloads.late_reactions()), Workload(workloads.race_prone(RUNS))
    false_passes = {tool: late.run(tool, careful=True).passed for tool in TOOLS}
    with busy_loops():
        flakes = {tool: RUNS - sound.run(tool, careful=True).passed for tool in TOOLS}
    table(
        ["", *TOOLS],
        [
            [f"False passes of {late.count} late reactions", *false_passes.values()],
            [f"Flakes in {RUNS:,} runs beside {BUSY_LOOPS} busy loops", *flakes.values()],
        ],
    )
    return false_passes[OURS] == flakes[OURS] == 0


if __name__ == "__main__":
    install()
    sys.exit(0 if main() else 1)
